"""A methods text, from what really ran."""
