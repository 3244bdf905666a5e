"""Places on the screen, in pixels from its top left corner."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

RGB = tuple[int, int, int]


class Box(NamedTuple):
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

    def holds(self, x: float, y: float) -> bool:
        return self.left <= x < self.right and self.top <= y < self.bottom

    def inset(self, pixels: float) -> "Box":
        by = round(pixels)
        return Box(self.left + by, self.top + by, self.width - 2 * by, self.height - 2 * by)

    def fitted(self, aspect: float) -> "Box":
        """The largest box of this width-to-height ratio in the middle of this one."""
        width = min(self.width, self.height * aspect)
        return Box.around(*self.centre, width, width / aspect)


class Layer(NamedTuple):
    """Opaque pixels, rows × columns × BGRA, and where they go."""

    pixels: NDArray[np.uint8]
    box: Box
