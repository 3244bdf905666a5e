"""Everything that the participant sees and hears, and the input that they give."""
