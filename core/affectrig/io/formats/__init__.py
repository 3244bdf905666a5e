"""One module for each type of file."""
