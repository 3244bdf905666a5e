"""Simulated participants and sessions, and the demo."""
