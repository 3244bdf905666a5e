"""Tests whether the conditions differ on each variable: mixed models, ANOVAs, contrasts and power."""
