"""Decides which trials of a plan are shown, given what happened earlier and what the operator asks for."""
