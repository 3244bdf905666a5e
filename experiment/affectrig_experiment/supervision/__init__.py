"""The process that owns a run: its lock, journal, devices, alarms and terminal."""
