"""Decodes only the frames that are asked for."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

import av
import numpy as np

from affectrig.data.recording import Samples, Times
from affectrig.io.media.conversion import FrameConverter
from affectrig.io.media.orientation import orientation_of
from affectrig.io.media.streams import open_video, timed_frames

LONGEST_SIDE = 1280
"""More pixels than this add time, and nothing that networks of 256 can see."""


def pictures_at(path: Path, seconds: Times) -> Iterator[Samples | None]:
    """The RGB frames with these rising times on the file's own clock. None for one that cannot be decoded."""
    place = 0
    converter: FrameConverter | None = None
    with suppress(av.FFmpegError):
        for time, frame in _frames_from(path, float(seconds[0])) if len(seconds) else ():
            if converter is None:
                converter = FrameConverter(orientation_of(frame, allow_slant=True), guess_bt709=False)
            while place < len(seconds) and seconds[place] < time + 1e-4:
                yield _upright(frame, converter) if seconds[place] > time - 1e-4 else None
                place += 1
            if place == len(seconds):
                break
    yield from [None] * (len(seconds) - place)


def _frames_from(path: Path, start: float) -> Iterator[tuple[float, av.VideoFrame]]:
    """In some formats a seek lands after its key frame, so it is tried from further and further back."""
    for lead in (0.5, 4, 30, np.inf):
        with open_video(path) as container:
            stream = container.streams.video[0]
            stream.codec_context.thread_count = 1
            assert stream.time_base
            if has_sought := start - lead > (stream.start_time or 0) * stream.time_base:
                container.seek(int((start - lead) / stream.time_base), stream=stream)
            frames = ((time, frame) for time, frame in timed_frames(container, stream) if time is not None)
            first = next(frames, None)
            if not has_sought or (first and first[0] < start + 1e-4):
                yield from chain([first] if first else [], frames)
                return


def _upright(frame: av.VideoFrame, converter: FrameConverter) -> Samples:
    scale = min(LONGEST_SIDE / max(frame.width, frame.height), 1)
    width, height = round(frame.width * scale), round(frame.height * scale)
    if converter.orientation.swaps_sides:
        width, height = height, width
    return np.ascontiguousarray(converter.pixels(frame, width, height, "rgb24"))
