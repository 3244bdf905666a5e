"""Decodes clips away from the drawing thread."""
