"""`affectrig train` and `affectrig predict`, which use the same causal transforms as the live estimate."""
