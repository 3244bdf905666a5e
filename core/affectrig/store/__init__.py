"""What a session's folder holds: the plan, the journal, imports, corrections and checksums."""
