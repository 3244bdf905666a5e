"""`affectrig import`: adds other programs' recordings to sessions, or makes sessions from them.

`batch` expands file patterns, `importer` imports one recording, and `ratings_only` imports ratings that have no
recording. The other modules read the tables of trials and ratings, check the channels, and align the clocks.
"""
