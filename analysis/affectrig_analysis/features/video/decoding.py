"""Decodes chosen frames of a video file, and tracks the participant in them."""

from collections.abc import Generator, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

import av
import numpy as np

from affectrig.data.recording import Samples, Times
from affectrig.io.media.conversion import FrameConverter
from affectrig.io.media.orientation import orientation_of
from affectrig.io.media.streams import open_video, picture_track, timed_frames
from affectrig_analysis.features.video.tracks import Trackers, Tracks

MAX_PICTURE_SIDE = 1280
"""Larger pictures are scaled down. They would take longer, and the networks see only 256 pixels of the face."""
TOLERANCE_SECONDS = 1e-4


def track_video(path: Path, trackers: Trackers, seconds: Times) -> Tracks:
    """Tracks the face and the body in the frames with these increasing times, on the file's own clock."""
    return trackers.track(pictures_at(path, seconds), seconds)


def pictures_at(path: Path, seconds: Times) -> Iterator[Samples | None]:
    """Yields the upright RGB frame for each of these increasing times, or None if it cannot be decoded."""
    index = 0
    converter: FrameConverter | None = None
    with suppress(av.FFmpegError):
        for time, frame in frames_from(path, float(seconds[0])) if len(seconds) else ():
            if converter is None:
                converter = FrameConverter(orientation_of(frame, allow_slant=True), guess_bt709=False)
            while index < len(seconds) and seconds[index] < time + TOLERANCE_SECONDS:
                yield _upright(frame, converter) if seconds[index] > time - TOLERANCE_SECONDS else None
                index += 1
            if index == len(seconds):
                break
    for _ in seconds[index:]:
        yield None


def frames_from(path: Path, start: float) -> Generator[tuple[float, av.VideoFrame]]:
    """Yields the frames with their times, beginning at or before `start`.

    In some formats a seek lands after the wanted key frame, so it is repeated from further and further back.
    """
    for lead in (0.5, 4, 30, np.inf):
        with open_video(path) as container:
            stream = picture_track(container)
            stream.codec_context.thread_count = 1
            assert stream.time_base
            if must_seek := start - lead > (stream.start_time or 0) * stream.time_base:
                container.seek(int((start - lead) / stream.time_base), stream=stream)
            frames = ((time, frame) for time, frame in timed_frames(container, stream) if time is not None)
            first = next(frames, None)
            if not must_seek or (first and first[0] < start + TOLERANCE_SECONDS):
                yield from chain([first] if first else [], frames)
                return


def _upright(frame: av.VideoFrame, converter: FrameConverter) -> Samples:
    scale = min(MAX_PICTURE_SIDE / max(frame.width, frame.height), 1)
    width, height = round(frame.width * scale), round(frame.height * scale)
    if converter.orientation.swaps_sides:
        width, height = height, width
    return np.ascontiguousarray(converter.pixels(frame, width, height, "rgb24"))
