"""Decodes only the frames that are asked for."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import av
import numpy as np

from affectrig.recording import Samples, Times

LONGEST_SIDE = 1280
"""More pixels than this add time, and nothing that networks of 256 can see."""


def pictures_at(path: Path, seconds: Times) -> Iterator[Samples | None]:
    """The RGB frames with these rising times on the file's own clock. None for one that cannot be decoded."""
    place = 0
    with suppress(av.FFmpegError), av.open(str(path)) as container:
        stream = container.streams.video[0]
        stream.codec_context.thread_count = 1
        assert stream.time_base
        if len(seconds) and seconds[0] > 1 + (stream.start_time or 0) * stream.time_base:
            container.seek(int((seconds[0] - 0.5) / stream.time_base), stream=stream)
        for frame in container.decode(stream):
            while place < len(seconds) and frame.time is not None and seconds[place] < frame.time + 1e-4:
                yield _upright(frame) if seconds[place] > frame.time - 1e-4 else None
                place += 1
            if place == len(seconds):
                break
    yield from [None] * (len(seconds) - place)


def _upright(frame: av.VideoFrame) -> Samples:
    """Phones store the picture as the sensor lay, with a note of how to turn it."""
    scale = min(LONGEST_SIDE / max(frame.width, frame.height), 1)
    picture = frame.to_ndarray(format="rgb24", width=round(frame.width * scale), height=round(frame.height * scale))
    return np.ascontiguousarray(np.rot90(picture, round(frame.rotation / 90)))
