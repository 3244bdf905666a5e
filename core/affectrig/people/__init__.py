"""A study's participants: the roster, exclusions, merging, relabelling and withdrawal."""
