"""Checks a study and a rig, and starts or resumes a session."""
