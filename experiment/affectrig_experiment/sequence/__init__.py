"""Decides which trials of a plan are shown, given the answers, earlier runs and what the operator asks for."""
