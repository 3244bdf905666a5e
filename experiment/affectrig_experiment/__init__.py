"""Plans a session and runs it."""
