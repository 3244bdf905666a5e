"""A module for each kind of step, with a function `build`, and what they share."""
