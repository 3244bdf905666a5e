"""Writes synthetic clips."""
