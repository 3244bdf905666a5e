"""Facial EMG: filtering, rectified amplitude and movement artifacts."""
