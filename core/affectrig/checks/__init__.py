"""Checks of a whole study: copied, lost and damaged folders, and protocols that changed between sessions."""
