"""fNIRS."""
