"""Scores fNIRS trial by trial. The signal processing is in `affectrig_signals.fnirs`."""
