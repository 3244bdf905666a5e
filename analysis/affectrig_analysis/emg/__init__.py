"""Facial EMG."""
