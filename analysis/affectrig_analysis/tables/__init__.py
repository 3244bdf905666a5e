"""Builds the data tables of results/."""
