"""How scoring is carried out: the worker processes, the cache and the writing of result files."""
