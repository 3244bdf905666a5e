"""Scores the facial EMG of each trial, and describes how."""
