"""Hands a study out as a BIDS data set."""
