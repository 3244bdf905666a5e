"""Our own drawings for pictorial scales: a face from a frown to a smile, and a figure from asleep to wide awake."""

from functools import lru_cache

import numpy as np
from PIL import Image, ImageDraw

from affectrig_experiment.presentation.display.geometry import RGB

SIDE, STROKE = 400, 13


@lru_cache(maxsize=64)
def manikin(dimension: str, level: float, ink: RGB) -> Image.Image:
    """`level` runs from 0 to 1."""
    image = Image.new("RGBA", (SIDE, SIDE), (*ink, 0))
    (_valence if dimension == "valence" else _arousal)(ImageDraw.Draw(image), level, ink)
    return image


def _stroke(draw: ImageDraw.ImageDraw, points: list[tuple[float, float]], ink: RGB) -> None:
    draw.line(points, ink, STROKE, joint="curve")
    for end in (points[0], points[-1]):
        draw.circle(end, STROKE / 2, ink)


def _valence(draw: ImageDraw.ImageDraw, level: float, ink: RGB) -> None:
    mood = 2 * level - 1
    draw.circle((200, 200), 185, outline=ink, width=STROKE)
    for side in (-1, 1):
        draw.circle((200 + 66 * side, 165), 19, ink)
        inner, outer = 112 + 24 * min(mood, 0) - 12 * max(mood, 0), 112 - 14 * min(mood, 0) - 10 * max(mood, 0)
        _stroke(draw, [(200 + 36 * side, inner), (200 + 98 * side, outer)], ink)
    half = 70 + 34 * abs(mood)
    _stroke(draw, [(200 + half * x, 276 + 68 * mood * (0.5 - x * x)) for x in np.linspace(-1, 1, 30)], ink)


def _arousal(draw: ImageDraw.ImageDraw, level: float, ink: RGB) -> None:
    """The mouth stays level, so that arousal does not look pleasant or unpleasant."""
    draw.circle((200, 200), 128, outline=ink, width=STROKE)
    for side in (-1, 1):
        x, opening = 200 + 48 * side, 6 + 30 * level
        if level:
            draw.ellipse((x - 30, 175 - opening, x + 30, 175 + opening), outline=ink, width=8)
            draw.circle((x, 175), min(opening - 3, 11), ink)
        else:
            _stroke(draw, [(x + 26 * t, 184 - 12 * t * t) for t in np.linspace(-1, 1, 12)], ink)
    _stroke(draw, [(165, 262), (235, 262)], ink)
    rays = 2 * round(8 * level)
    for angle in np.arange(rays) * 2 * np.pi / max(rays, 1):
        ends = (147, 156 + 36 * level)
        _stroke(draw, [(200 + r * float(np.cos(angle)), 200 + r * float(np.sin(angle))) for r in ends], ink)
