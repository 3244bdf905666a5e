"""Puts another system's recording on a run's clock, by the markers that both have."""
