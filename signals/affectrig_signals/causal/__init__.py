"""Causal features and the saved models that use them. `train`, `predict` and the live estimate all share this code.

A feature is computed at every tick, ten times a second, from earlier samples only. Any division of the samples into
chunks gives the same numbers.
"""

TICKS_A_SECOND = 10
"""Tick number n is the time n / 10 on the run's clock."""
