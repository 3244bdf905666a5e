"""The PsychoPy window, and the drawing of text and shapes for it."""
