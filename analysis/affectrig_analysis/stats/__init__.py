"""Descriptive statistics and tests over participants."""
