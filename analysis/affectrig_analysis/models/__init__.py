"""Cross-validated classification of trials, and regression of continuous ratings."""
