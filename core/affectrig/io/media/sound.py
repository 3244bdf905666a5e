"""Decodes a sound file, or a clip's sound track, to stereo."""

from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import groupby
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from affectrig.io.media.errors import naming_failures
from affectrig.io.media.streams import open_video, sound_track

HOLE_SECONDS = 0.02


def stereo_chunks(path: Path, start: float | None, rate: int) -> Generator[tuple[int, NDArray[np.int16]], None, None]:
    """Yield the sound in chunks of samples × 2, each with its first sample's number.

    Sample 0 is at `start` on the file's clock. With None, it is the sound's first sample.
    """
    position: int | None = None
    with open_video(path) as container:
        track = sound_track(container)
        if track is None:
            return
        # A resampler takes one layout, rate and format, and a broadcast changes them between programmes.
        for _, frames in groupby(container.decode(track), key=_sound_layout):
            for time, converted in _resampled(frames, rate):
                stamped = None if time is None or start is None else round((time - start) * rate)
                # Stamps are rounded, so follow them only at the start and across a hole in the track.
                if position is None or (stamped is not None and abs(stamped - position) > HOLE_SECONDS * rate):
                    position = stamped or 0
                for frame in converted:
                    yield position, np.asarray(frame.to_ndarray(), np.int16).reshape(-1, 2)
                    position += frame.samples


def load_sound(path: Path, start: float | None, seconds: float, rate: int, gain_db: float = 0) -> NDArray[np.int16]:
    """Decode `seconds` of a sound as samples × 2, of which the first is at `start` as in `stereo_chunks`."""
    sound = np.zeros((round(seconds * rate), 2), np.int16)
    with naming_failures(path), closing(stereo_chunks(path, start, rate)) as chunks:
        for position, samples in chunks:
            if position >= len(sound):
                break
            part = samples[max(-position, 0) : len(sound) - position]
            if gain_db:
                part = np.clip(np.rint(part * 10 ** (gain_db / 20)), -32768, 32767).astype(np.int16)
            sound[max(position, 0) :][: len(part)] = part
    return sound


def _sound_layout(frame: av.AudioFrame) -> tuple[str, str, int]:
    return frame.format.name, frame.layout.name, frame.sample_rate


def _resampled(frames: Iterator[av.AudioFrame], rate: int) -> Iterator[tuple[float | None, list[av.AudioFrame]]]:
    resampler = av.AudioResampler("s16", "stereo", rate, threads=1)  # more would outlive it, as in FilterChain
    for frame in frames:
        yield frame.time, resampler.resample(frame)
    yield None, resampler.resample(None)
