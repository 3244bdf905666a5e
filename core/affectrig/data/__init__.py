"""Recordings and their channels: timing, quality and plausible values."""
