"""What all models share: cross-validation splits, permutation tests and confidence intervals."""
