"""Scoring's machinery: the cache, and the workers."""
