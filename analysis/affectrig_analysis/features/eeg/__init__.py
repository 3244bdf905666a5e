"""Scores the EEG of each trial, and describes how."""
