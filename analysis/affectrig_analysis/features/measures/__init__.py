"""Scores the named measures of study.yaml, and the changes in skin conductance and heart rate."""
