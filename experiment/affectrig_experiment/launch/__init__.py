"""Checks a study and a rig, and starts, resumes or previews a session."""
