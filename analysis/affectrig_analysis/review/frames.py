"""Decodes single frames of stimuli and face videos for the page. None is ever written to disk."""

import io
import time
from contextlib import closing
from pathlib import Path
from threading import Lock

import av
from PIL import Image

from affectrig.io.media.clip import Clip
from affectrig.io.media.pictures import load_picture
from affectrig_analysis.features.video.decoding import TOLERANCE_SECONDS, frames_from

LONGEST_SIDE = 960
SEEK_BEYOND_SECONDS = 2.0
"""A frame that lies less far ahead than this is reached by decoding on."""
IDLE_SECONDS = 3.0
"""A video is closed after so long, because Windows cannot delete an open file when its participant withdraws."""


class VideoReader:
    """Finds the frame that is showing at any time."""

    def __init__(self, path: Path):
        with closing(Clip(path)) as clip:
            self.start, self.interval, self._converter = clip.start, clip.interval, clip.converter
            scale = min(LONGEST_SIDE / max(clip.size), 1)
            self._size = [max(round(side * scale), 1) for side in clip.size]
        self._path = path
        self._shown: tuple[float, av.VideoFrame] | None = None
        self._following: tuple[float, av.VideoFrame] | None = None
        self._frames = frames_from(path, 0)
        self.last_used = time.monotonic()

    def picture(self, seconds: float) -> Image.Image:
        """`seconds` is on the file's clock."""
        self.last_used, seconds = time.monotonic(), seconds + TOLERANCE_SECONDS
        if not (self._shown and self._shown[0] <= seconds < self._shown[0] + SEEK_BEYOND_SECONDS):
            self._frames.close()
            self._frames = frames_from(self._path, seconds - TOLERANCE_SECONDS)
            self._shown, self._following = None, next(self._frames, None)
        while self._following and (self._following[0] <= seconds or not self._shown):
            self._shown, self._following = self._following, next(self._frames, None)
        if not self._shown:
            raise ValueError("no frame can be decoded")
        return Image.fromarray(self._converter.pixels(self._shown[1], self._size[0], self._size[1], "rgb24"))

    def close(self) -> None:
        self._frames.close()


class Frames:
    """The videos that are being watched."""

    def __init__(self) -> None:
        self._readers: dict[Path, VideoReader] = {}
        self._lock = Lock()

    def of_video(self, path: Path, seconds: float, from_start: bool = False) -> bytes:
        """Return a frame as JPEG. With `from_start`, `seconds` counts from the clip's beginning."""
        with self._lock:
            if path not in self._readers:
                self._readers[path] = VideoReader(path)
            reader = self._readers[path]
            return _jpeg(reader.picture(seconds + (reader.start if from_start else 0)))

    def close_idle(self, seconds: float = IDLE_SECONDS) -> None:
        with self._lock:
            for path in [path for path, each in self._readers.items() if time.monotonic() - each.last_used >= seconds]:
                self._readers.pop(path).close()


def still_picture(path: Path) -> bytes:
    picture = load_picture(path, draft=LONGEST_SIDE)
    picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    return _jpeg(Image.alpha_composite(Image.new("RGBA", picture.size, "black"), picture).convert("RGB"))


def _jpeg(picture: Image.Image) -> bytes:
    picture.save(file := io.BytesIO(), "JPEG", quality=88)
    return file.getvalue()
