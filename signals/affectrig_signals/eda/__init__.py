"""Skin conductance: cleaning, electrode faults, and the scoring of responses."""
