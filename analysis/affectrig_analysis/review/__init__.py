"""`affectrig review`: a local page on which trials are inspected by eye, and rejected or kept."""
