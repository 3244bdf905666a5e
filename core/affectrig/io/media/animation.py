"""Plays an animated GIF, WebP or PNG with the timing and repeats that a web browser gives it."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

import av
from PIL import Image

from affectrig.io.media.conversion import FrameConverter
from affectrig.io.media.pictures import displayed, open_picture
from affectrig.io.suffixes import PICTURE_SUFFIXES

_SHORTEST_DELAY_MS = 10
_DEFAULT_DELAY_MS = 100
"""Browsers show a frame for this long if its own delay is _SHORTEST_DELAY_MS or less."""


def is_animation(path: Path) -> bool:
    """Whether this is a picture that moves. The pages of a TIFF and the previews in a JPEG do not count."""
    if path.suffix.lower() not in PICTURE_SUFFIXES:
        return False
    with open_picture(path) as picture:
        return picture.format in ("GIF", "WEBP", "PNG") and bool(getattr(picture, "is_animated", False))


class Animation:
    """An open animation, which is read like a `Clip`. Transparent parts show the `background`."""

    start = 0.0

    def __init__(self, path: Path, background: tuple[int, int, int] = (0, 0, 0)):
        self._picture = open_picture(path)
        self._background = background
        self.size: tuple[float, float] = displayed(self._picture).size
        self.interval = self._delay()
        self.converter = FrameConverter()

    def frames(self, repeat: bool = True) -> Iterator[tuple[float, av.VideoFrame]]:
        """Yield each frame with its time in seconds, for as many loops as the file asks, which may be endless."""
        # A PNG may begin with a still for programs that cannot animate it.
        first = 1 if self._picture.info.get("default_image") else 0
        loops = self._loop_count() if repeat else 1
        time = 0.0
        for _ in range(loops) if loops else count():
            for number in range(first, getattr(self._picture, "n_frames", 1)):
                self._picture.seek(number)
                picture = displayed(self._picture)
                opaque = Image.new("RGB", picture.size, self._background)
                opaque.paste(picture, mask=picture)
                yield time, av.VideoFrame.from_image(opaque)  # type: ignore[no-untyped-call]
                time += self._delay()

    def close(self) -> None:
        self._picture.close()

    def _delay(self) -> float:
        milliseconds = float(self._picture.info.get("duration") or 0)
        return (milliseconds if milliseconds > _SHORTEST_DELAY_MS else _DEFAULT_DELAY_MS) / 1000

    def _loop_count(self) -> int:
        """Return how often it plays, where 0 means forever. A GIF states only the repeats after the first."""
        loops = self._picture.info.get("loop")
        if loops is None:
            return 1
        return int(loops + 1 if loops and self._picture.format == "GIF" else loops)
