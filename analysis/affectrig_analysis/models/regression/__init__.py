"""Predicts continuous ratings from physiological signals and the face, second by second."""
