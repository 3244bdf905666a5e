"""Draws text and shapes into pixels ahead of time, so that a flip only has to copy them.

Positions are in pixels from the top left corner of the screen.
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops, ImageDraw

from affectrig_experiment.languages.fonts import Fonts, Typeface
from affectrig_experiment.languages.right_to_left import reads_right_to_left

RGB = tuple[int, int, int]
LINE_HEIGHT = 1.4
CAPITAL_HEIGHT = 0.71
# A line may break after a space, or after a CJK character unless closing punctuation follows.
_PIECES = re.compile(r"[\u2e80-\u9fff\uff00-\uffef][、。，．！？）」』ー]*\s*|[^\s\u2e80-\u9fff\uff00-\uffef]+\s*|\s+")


class Box(NamedTuple):
    """A rectangle on the screen. Its right and bottom edges are exclusive."""

    left: int
    top: int
    width: int
    height: int

    @classmethod
    def around(cls, x: float, y: float, width: float, height: float) -> "Box":
        return cls(round(x - width / 2), round(y - height / 2), max(round(width), 1), max(round(height), 1))

    @property
    def right(self) -> int:
        return self.left + self.width

    @property
    def bottom(self) -> int:
        return self.top + self.height

    @property
    def centre(self) -> tuple[float, float]:
        return self.left + self.width / 2, self.top + self.height / 2

    def contains(self, x: float, y: float) -> bool:
        return self.left <= x < self.right and self.top <= y < self.bottom

    def inset(self, pixels: float) -> "Box":
        by = round(pixels)
        return Box(self.left + by, self.top + by, self.width - 2 * by, self.height - 2 * by)

    def fitted(self, aspect: float) -> "Box":
        """Return the largest box with this ratio of width to height, centred in this one."""
        width = min(self.width, self.height * aspect)
        return Box.around(*self.centre, width, width / aspect)


class Layer(NamedTuple):
    """An opaque image (rows × columns × BGRA) and its place on the screen."""

    pixels: NDArray[np.uint8]
    box: Box


@dataclass(frozen=True)
class Theme:
    """A background colour, with text and accent colours that contrast with it."""

    background: RGB

    @property
    def _light(self) -> bool:
        return float(np.dot(self.background, (0.299, 0.587, 0.114))) > 140

    @property
    def ink(self) -> RGB:
        return (20, 22, 26) if self._light else (240, 240, 238)

    @property
    def accent(self) -> RGB:
        return (30, 100, 200) if self._light else (120, 185, 255)

    def tint(self, share: float) -> RGB:
        """Mix a colour between the background (0) and the text colour (1)."""
        red, green, blue = (round(b + share * (i - b)) for b, i in zip(self.background, self.ink, strict=True))
        return red, green, blue


class Sheet:
    """A canvas for one part of the screen, addressed in screen coordinates."""

    def __init__(self, area: Box, background: RGB, fonts: Fonts):
        self._area = area
        self._fonts = fonts
        self._background = background
        self._image = Image.new("RGB", (area.width, area.height), background)

    def rounded(self, box: Box, colour: RGB, radius: float = 0) -> None:
        """Fill a rectangle, whose corners are rounded by `radius`."""
        self._image.paste(colour, self._corner(box), _rounded_mask(box.width, box.height, round(radius)))

    def picture(self, image: Image.Image, box: Box) -> None:
        scaled = image.resize((box.width, box.height), Image.Resampling.LANCZOS)
        self._image.paste(scaled, self._corner(box), scaled)

    def text(self, text: str, box: Box, pixels: float, colour: RGB, align: str = "mm") -> None:
        """Draw a text, wrapped and shrunk from a size of `pixels` until it fits the box.

        `align` is two letters: l, m or r for left, middle or right, then t, m or b for top, middle or bottom.
        """
        size = max(round(pixels), 6)
        while True:
            font = self._fonts.typeface(text, size)
            # Only break inside a word once the text has shrunk by a third.
            lines = _wrap(text, font, box.width, split_words=size <= max(pixels * 0.66, 6))
            height = len(lines) * size * LINE_HEIGHT
            if size <= 6 or (height <= box.height and all(font.width(line) <= box.width for line, _ in lines)):
                break
            size = min(size - 1, round(size * 0.93))
        left, top = self._corner(box)
        y = top + (box.height - height) * "tmb".index(align[1]) / 2
        draw = ImageDraw.Draw(self._image)
        for number, (line, right_to_left) in enumerate(lines):
            x = left + (box.width - font.width(line)) * "lmr".index(align[0]) / 2
            baseline = y + ((number + 0.5) * LINE_HEIGHT + CAPITAL_HEIGHT / 2) * size
            for run, run_font in font.runs(line, right_to_left):
                draw.text((x, baseline), run, colour, run_font, anchor="ls", direction=font.direction(right_to_left))
                x += run_font.getlength(run)

    def layer(self) -> Layer:
        pixels = np.frombuffer(self._image.tobytes("raw", "BGRX"), np.uint8)
        return Layer(pixels.reshape(self._area.height, self._area.width, 4), self._area)

    def trimmed_layer(self) -> Layer:
        """Return only the part that has been drawn on, which is quicker to show."""
        empty = Image.new("RGB", self._image.size, self._background)
        left, top, right, bottom = ImageChops.difference(self._image, empty).getbbox() or (0, 0, 1, 1)
        box = Box(self._area.left + left, self._area.top + top, right - left, bottom - top)
        return Layer(self.layer().pixels[top:bottom, left:right].copy(), box)

    def _corner(self, box: Box) -> tuple[int, int]:
        return box.left - self._area.left, box.top - self._area.top


def _wrap(text: str, font: Typeface, width: int, split_words: bool) -> list[tuple[str, bool]]:
    """Break a text into lines, each with whether its paragraph reads from right to left."""
    lines = []
    for paragraph in text.strip("\n").split("\n"):
        right_to_left = reads_right_to_left(paragraph)
        line = ""
        for word in _PIECES.findall(paragraph):
            for piece in word if split_words and font.width(word.rstrip()) > width else [word]:
                if line and font.width((line + piece).rstrip()) > width:
                    lines.append((line.rstrip(), right_to_left))
                    line = ""
                line += piece
        lines.append((line.rstrip(), right_to_left))
    return lines


@lru_cache(maxsize=64)
def _rounded_mask(width: int, height: int, radius: int) -> Image.Image:
    fine = 3 if radius else 1  # Pillow does not smooth edges, so draw larger and reduce
    mask = Image.new("L", (width * fine, height * fine))
    ImageDraw.Draw(mask).rounded_rectangle((0, 0, width * fine - 1, height * fine - 1), radius * fine, 255)
    return mask.reduce(fine)
