"""Functional near-infrared spectroscopy (fNIRS), from light intensity to haemoglobin responses.

`quality` finds bad optodes, `haemoglobin` converts light to concentrations, `cleaning` runs the whole pipeline on a
recording, and `response` models and measures the haemodynamic response. An optode here is one source–detector pair.
"""
