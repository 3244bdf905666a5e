"""The PsychoPy window and its input, and the drawing and decoding of what it shows."""
