"""Signal processing. Arrays go in and come out; nothing here knows of sessions, trials or the report."""
