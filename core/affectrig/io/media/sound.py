"""Decodes a clip's sound track to stereo."""

from collections.abc import Generator, Iterator
from itertools import groupby
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from affectrig.io.media.streams import open_video, sound_track

HOLE_SECONDS = 0.02


def stereo_chunks(path: Path, start: float, rate: int) -> Generator[tuple[int, NDArray[np.int16]], None, None]:
    """Yield the sound in chunks of samples × 2, each with its first sample's number. Sample 0 is at `start`."""
    position: int | None = None
    with open_video(path) as container:
        track = sound_track(container)
        if track is None:
            return
        # A resampler takes one layout, rate and format, and a broadcast changes them between programmes.
        for _, frames in groupby(container.decode(track), key=_sound_layout):
            for time, converted in _resampled(frames, rate):
                stamped = None if time is None else round((time - start) * rate)
                # Stamps are rounded, so follow them only at the start and across a hole in the track.
                if position is None or (stamped is not None and abs(stamped - position) > HOLE_SECONDS * rate):
                    position = stamped or 0
                for frame in converted:
                    yield position, np.asarray(frame.to_ndarray(), np.int16).reshape(-1, 2)
                    position += frame.samples


def _sound_layout(frame: av.AudioFrame) -> tuple[str, str, int]:
    return frame.format.name, frame.layout.name, frame.sample_rate


def _resampled(frames: Iterator[av.AudioFrame], rate: int) -> Iterator[tuple[float | None, list[av.AudioFrame]]]:
    resampler = av.AudioResampler("s16", "stereo", rate, threads=1)  # more would outlive it, as in FilterChain
    for frame in frames:
        yield frame.time, resampler.resample(frame)
    yield None, resampler.resample(None)
