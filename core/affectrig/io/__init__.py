"""Reading and writing files: recordings, tables and media."""
