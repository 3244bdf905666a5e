"""From a study's files to each participant's plan."""
