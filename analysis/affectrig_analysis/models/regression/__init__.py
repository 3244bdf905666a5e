"""Continuous ratings predicted from signals, second by second."""
