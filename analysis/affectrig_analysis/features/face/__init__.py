"""Scores the face trial by trial, and tracks the video for it. The processing is in `affectrig_signals.face`."""
