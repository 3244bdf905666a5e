"""Reads how a video must be rotated and mirrored. Phones store frames as the sensor lay, with a display matrix."""

from dataclasses import dataclass

import av
import numpy as np

from affectrig.io.media.errors import UnsupportedMedia
from affectrig.io.media.filters import Filter
from affectrig.io.media.streams import side_data

# By the signs of the display matrix's upper left 2 × 2 entries, row by row.
_FILTERS: dict[tuple[int, ...], tuple[Filter, ...]] = {
    (1, 0, 0, 1): (),
    (-1, 0, 0, 1): (("hflip", {}),),
    (1, 0, 0, -1): (("vflip", {}),),
    (-1, 0, 0, -1): (("hflip", {}), ("vflip", {})),
    (0, 1, -1, 0): (("transpose", {"dir": "clock"}),),
    (0, -1, 1, 0): (("transpose", {"dir": "cclock"}),),
    (0, 1, 1, 0): (("transpose", {"dir": "cclock_flip"}),),
    (0, -1, -1, 0): (("transpose", {"dir": "clock_flip"}),),
}


@dataclass(frozen=True)
class Orientation:
    """The filters that set a frame upright."""

    filters: tuple[Filter, ...] = ()

    @property
    def swaps_sides(self) -> bool:
        return any(name == "transpose" for name, _ in self.filters)


def orientation_of(frame: av.VideoFrame, allow_slant: bool = False) -> Orientation:
    """Read a frame's orientation from its display matrix.

    `frame.rotation` is not used, since it reports a mirror image as a half turn. An angle that is no multiple of 90° is
    refused, or rounded if `allow_slant` is set.
    """
    stored = side_data(frame).get("DISPLAYMATRIX")
    if stored is None:
        return Orientation()
    matrix = np.frombuffer(bytes(stored), np.int32)[[0, 1, 3, 4]].astype(float)
    diagonal, off_diagonal = matrix * (1, 0, 0, 1), matrix * (0, 1, 1, 0)
    slant, nearest = sorted((diagonal, off_diagonal), key=lambda part: np.abs(part).sum())
    if not allow_slant and np.abs(slant).sum() > 0.02 * np.abs(nearest).sum():  # about a degree
        cause = f"it is marked to be turned by {frame.rotation}°, and only quarter turns can be shown"
        raise UnsupportedMedia(cause, "Export it again from a video editor, which applies the turn.")
    return Orientation(_FILTERS.get(tuple(int(sign) for sign in np.sign(nearest)), ()))
