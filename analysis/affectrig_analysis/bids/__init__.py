"""Exports a study as a BIDS data set. docs/bids.md describes what it holds."""
