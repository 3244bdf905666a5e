"""The main process of a run, which writes the journal, watches the devices and talks to the operator."""
