"""Builds and writes the tables of results/."""
