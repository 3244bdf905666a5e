"""The texts on the participant's screen in each language, and the fonts that can draw them."""
