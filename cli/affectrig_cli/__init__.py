"""The affectrig command: one thin module for each subcommand."""
