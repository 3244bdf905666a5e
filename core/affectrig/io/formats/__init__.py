"""Readers of recordings, with one module for each file format. `reading.read` chooses among them."""
