"""Measurements of speed and timing. docs/timing.md has the method and the figures."""
