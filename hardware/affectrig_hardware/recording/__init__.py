"""Writes the streams and the video to disk, and monitors them."""
