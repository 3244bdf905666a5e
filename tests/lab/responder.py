"""A participant who knows only the screen. A picture's green gives its norm, to which they respond strongly."""

import numpy as np

GAIN = 1.7


def colour_of(norm):
    return 0, round(25 * norm), 0


def feeling(pixels):
    """The valence that the participant feels, from 1 to 9. Without a picture it is 5."""
    green = int(pixels[pixels.shape[0] // 2 + 40, pixels.shape[1] // 2 + 40, 1])
    return felt(green / 25) if green > 20 else 5


def felt(norm):
    return float(np.clip(5 + GAIN * (norm - 5), 1, 9))


def muscle_tone(valence):
    """The factors on the corrugator's and the zygomaticus's amplitude."""
    return np.exp(np.multiply.outer(np.subtract(valence, 5), (-0.25, 0.25)))
