"""From each session's signals and ratings to a row for each trial."""
