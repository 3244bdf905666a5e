"""The Likert scale, with or without a picture for each point, and the built-in drawings for pictorial scales."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from affectrig.config.steps import LikertStep
from affectrig.io.media.pictures import load_picture
from affectrig.store.plan import Trial
from affectrig_experiment.presentation.display.drawing import RGB
from affectrig_experiment.presentation.display.inputs import Input
from affectrig_experiment.presentation.screens.base import Equipment, Page, Screen, SelectionScreen

SIDE, STROKE = 400, 13
"""The size of a drawing and the width of its lines, in pixels."""


def build(page: Page, step: LikertStep, trial: Trial, equipment: Equipment) -> Screen:
    if step.drawings:
        pictures = [manikin(step.drawings, point / (step.points - 1), page.theme.ink) for point in range(step.points)]
    else:
        pictures = [load_picture(equipment.scale_pictures[name], draft=512) for name in step.pictures]
    return LikertScreen(page, step, pictures)


class LikertScreen(SelectionScreen):
    def __init__(self, page: Page, step: LikertStep, pictures: Sequence[Image.Image] = ()):
        pitch = min(24 if step.labels or pictures else 14, (126 if pictures else 120) / step.points)
        side = min(pitch, 14) * 0.86
        half = pitch * step.points / 2
        targets = [page.box((i + 0.5) * pitch - half, 2, side, side) for i in range(step.points)]
        sheet, above = page.sheet(), pitch if pictures else 0
        prompt = page.box(0, -28 - above * 0.4, 116, 34 - above * 0.8)
        sheet.text(step.text or page.words["likert"], prompt, 4.8 * page.unit, page.theme.ink, "mb")
        frames = [
            page.box((i + 0.5) * pitch - half, 1 - side / 2 - above / 2, pitch * 0.9, pitch * 0.9)
            for i in range(len(pictures))
        ]
        for picture, frame in zip(pictures, frames, strict=True):
            sheet.picture(picture, frame.fitted(picture.width / picture.height))
        for i, label in enumerate(step.labels):
            box = page.box((i + 0.5) * pitch - half, 16, pitch * 0.94, 12)
            sheet.text(label, box, 3 * page.unit, page.theme.tint(0.85), "mt")
        room = max(half * 0.8, 24)
        for text, end, align in ((step.low, -1, "lt"), (step.high, 1, "rt")):
            box = page.box(
                end * (max(half, 26) - room / 2 - pitch * 0.07), *((25, room, 5) if step.labels else (16, room, 12))
            )
            sheet.text(text, box, 3.3 * page.unit, page.theme.tint(0.85), align)
        page.hint(sheet, "select")
        plain, marks = ([page.button(b, str(i), chosen) for i, b in enumerate(targets, 1)] for chosen in (False, True))
        super().__init__(page, [sheet.layer(), *plain], targets, marks, page.box(0, 32, 26, 8))
        self.pointer_to = page.box(0, 20, 1, 1).centre
        self._last_digit, self._frames = "", frames

    def _by_click(self, action: Input) -> int | None:
        pictured = (i for i, box in enumerate(self._frames) if box.contains(action.x, action.y))
        return next(pictured, super()._by_click(action))

    def _by_key(self, action: Input) -> int | None:
        points = len(self.targets)
        if digit := action.digit:
            # Typing 1 and then 0 means ten, and so does 0 alone.
            options = (int(self._last_digit + digit), int(digit) or 10)
            self._last_digit = digit if digit == "1" and self._last_digit != "1" else ""
            return next((point - 1 for point in options if 1 <= point <= points), None)
        if action.kind == "key" and action.value in ("left", "right"):
            rightwards = action.value == "right"
            if self._selected is None:
                return points // 2 if rightwards else (points - 1) // 2
            return min(max(self._selected + (1 if rightwards else -1), 0), points - 1)
        return None

    def _values(self, selected: int) -> list[Any]:
        return [selected + 1]


@lru_cache(maxsize=64)
def manikin(dimension: str, level: float, ink: RGB) -> Image.Image:
    """Draw one point of a pictorial scale of valence or arousal. `level` runs from 0 to 1."""
    image = Image.new("RGBA", (SIDE, SIDE), (*ink, 0))
    (_valence if dimension == "valence" else _arousal)(ImageDraw.Draw(image), level, ink)
    return image


def _stroke(draw: ImageDraw.ImageDraw, points: list[tuple[float, float]], ink: RGB) -> None:
    draw.line(points, ink, STROKE, joint="curve")
    for end in (points[0], points[-1]):
        draw.circle(end, STROKE / 2, ink)


def _valence(draw: ImageDraw.ImageDraw, level: float, ink: RGB) -> None:
    """Draw a face between a frown and a smile."""
    mood = 2 * level - 1
    draw.circle((200, 200), 185, outline=ink, width=STROKE)
    for side in (-1, 1):
        draw.circle((200 + 66 * side, 165), 19, ink)
        inner, outer = 112 + 24 * min(mood, 0) - 12 * max(mood, 0), 112 - 14 * min(mood, 0) - 10 * max(mood, 0)
        _stroke(draw, [(200 + 36 * side, inner), (200 + 98 * side, outer)], ink)
    half = 70 + 34 * abs(mood)
    _stroke(draw, [(200 + half * x, 276 + 68 * mood * (0.5 - x * x)) for x in np.linspace(-1, 1, 30)], ink)


def _arousal(draw: ImageDraw.ImageDraw, level: float, ink: RGB) -> None:
    """Draw a face between asleep and wide awake. Its mouth stays level, so that it suggests no valence."""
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
