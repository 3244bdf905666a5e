"""Decodes the frames of each session's video that scoring needs, and tracks the face and the body in them."""
