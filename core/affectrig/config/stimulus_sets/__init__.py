"""Writes manifests from a lab's own copy of a stimulus set."""
