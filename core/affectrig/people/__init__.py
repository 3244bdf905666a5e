"""The commands that manage a study's participants: listing, merging, relabelling and withdrawal."""
