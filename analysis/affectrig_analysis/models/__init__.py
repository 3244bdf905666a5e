"""Cross-validated classification and regression."""
