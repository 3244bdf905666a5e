"""How every model is judged: what is held out, intervals, permutation tests and models.csv."""
