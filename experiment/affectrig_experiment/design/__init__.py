"""Turns a study's files into each participant's plan."""
