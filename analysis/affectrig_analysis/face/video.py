"""Decodes only the frames that are asked for."""

from collections.abc import Iterator
from contextlib import suppress
from heapq import heappop, heappush
from itertools import chain
from pathlib import Path
from typing import Any

import av
import numpy as np

from affectrig.recording import Samples, Times

LONGEST_SIDE = 1280
"""More pixels than this add time, and nothing that networks of 256 can see."""


def pictures_at(path: Path, seconds: Times) -> Iterator[Samples | None]:
    """The RGB frames with these rising times on the file's own clock. None for one that cannot be decoded."""
    place = 0
    with suppress(av.FFmpegError):
        for time, frame in _frames_from(path, float(seconds[0])) if len(seconds) else ():
            while place < len(seconds) and seconds[place] < time + 1e-4:
                yield _upright(frame) if seconds[place] > time - 1e-4 else None
                place += 1
            if place == len(seconds):
                break
    yield from [None] * (len(seconds) - place)


def _frames_from(path: Path, start: float) -> Iterator[tuple[float, av.VideoFrame]]:
    """In some formats a seek lands after its key frame, so it is tried from further and further back."""
    for lead in (0.5, 4, 30, np.inf):
        with av.open(str(path)) as container:
            stream = container.streams.video[0]
            stream.codec_context.thread_count = 1
            assert stream.time_base
            if has_sought := start - lead > (stream.start_time or 0) * stream.time_base:
                container.seek(int((start - lead) / stream.time_base), stream=stream)
            frames = _timed(container, stream)
            first = next(frames, None)
            if not has_sought or (first and first[0] < start + 1e-4):
                yield from chain([first] if first else [], frames)
                return


def _timed(container: Any, stream: Any) -> Iterator[tuple[float, av.VideoFrame]]:
    """H.264 and H.265 in AVI are stamped in the order of decoding, so there a frame takes the earliest stamp left."""
    stamps: list[float] = []
    is_reordered = container.format.name == "avi" and stream.codec_context.name in ("h264", "hevc")
    for packet in container.demux(stream):
        if is_reordered and (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
            heappush(stamps, float(stamp * packet.time_base))
        for frame in packet.decode():
            if stamps or frame.time is not None:
                yield heappop(stamps) if stamps else frame.time, frame


def _upright(frame: av.VideoFrame) -> Samples:
    """Phones store the picture as the sensor lay, with a note of how to turn it."""
    scale = min(LONGEST_SIDE / max(frame.width, frame.height), 1)
    picture = frame.to_ndarray(format="rgb24", width=round(frame.width * scale), height=round(frame.height * scale))
    return np.ascontiguousarray(np.rot90(picture, round(frame.rotation / 90)))
