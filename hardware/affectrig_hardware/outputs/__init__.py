"""Sends each event's code to other systems."""
