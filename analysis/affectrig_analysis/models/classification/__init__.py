"""Decodes the class of each trial from its features."""
