"""Reads a sound file as a Recording of its level. affectrig's own voice files carry their start time in a tag."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import av
import numpy as np

from affectrig.data import timeline
from affectrig.data.channels import Channel
from affectrig.data.recording import Contents, Recording, Samples
from affectrig.errors import UserError
from affectrig.io.files import require_file
from affectrig.io.media.streams import open_video, sound_track

SOUND_RATE = 16_000
"""Every voice is analysed at this rate, which covers the frequencies of speech."""
LEVEL_RATE = 100
LONGEST_HOURS = 6
LONGEST_BRIDGED_GAP = 0.25
"""A shorter gap between two files does not end a segment."""
DEAD_CHANNEL_DB = 20
"""A channel this far below the loudest has no microphone. Averaging it in would lower the level and hide clipping."""
VOICE_FILES = "voice_*.wav"


def read_sound(path: Path, rate: float | None = None) -> Contents:
    """Read the level of any sound file, in seconds from its first sample."""
    return Contents([_as_recording(path.stem, [(path, 0.0, decode_mono(path))])])


def read_microphones(paths: list[Path]) -> list[Recording]:
    """Read affectrig's own voice files on their run's clock. Those of one microphone are joined."""
    starts: dict[str, list[tuple[float, Path]]] = {}
    for path in paths:
        # A file that was killed in its first moment has no tag yet.
        with suppress(av.FFmpegError, KeyError, ValueError), open_video(path) as container:
            tag = json.loads(container.metadata["comment"])
            starts.setdefault(tag["device"], []).append((tag["start"], path))
    return [
        _as_recording(device, ((path, start, _samples(path)) for start, path in sorted(files)))
        for device, files in starts.items()
    ]


def decode_mono(path: Path) -> Samples:
    """Return the mean of a sound's live channels at SOUND_RATE, with 1 as full scale. The file may be a video."""
    require_file(path)
    try:
        sound = _samples(path)
    except av.FFmpegError as error:
        raise UserError(f"it cannot be read as sound ({error.strerror}).", "Check the file.", file=path) from None
    if not len(sound) or not np.isfinite(sound).all():
        raise UserError("it holds no sound that can be read.", "Check the file.", file=path)
    return sound


def _samples(path: Path) -> Samples:
    parts, count = [], 0
    with open_video(path) as container:
        for frame in _resampled_frames(container):
            parts.append(frame.to_ndarray())
            if (count := count + frame.samples) > LONGEST_HOURS * 3600 * SOUND_RATE:
                raise UserError(f"it is over the limit of {LONGEST_HOURS} hours.", "Cut it into parts.", file=path)
    if not parts:
        return np.zeros(0, np.float32)
    centred = (part - part.mean(axis=1, keepdims=True) for part in parts)
    products = np.sum([part @ part.T for part in centred], axis=0)
    power = products.diagonal()
    is_dead = power < power.max() * 10 ** (-DEAD_CHANNEL_DB / 10)
    # A channel in opposite phase to the loudest, as from a balanced microphone on a stereo input, would cancel it.
    signs = np.where(products[power.argmax(), ~is_dead, None] < 0, -1, 1).astype(np.float32)
    return np.concatenate([(signs * part[~is_dead]).mean(axis=0) for part in parts])


def _resampled_frames(container: av.container.InputContainer) -> Iterator[av.AudioFrame]:
    if track := sound_track(container):
        resampler = av.AudioResampler("fltp", rate=SOUND_RATE, threads=1)
        for frame in container.decode(track):
            yield from resampler.resample(frame)
        yield from resampler.resample(None)


def _as_recording(name: str, files: Iterable[tuple[Path, float, Samples]]) -> Recording:
    """Join the levels of files, each with its start and its sound. Where two overlap, the earlier one counts."""
    tables, sounds, end, count = [], [], -np.inf, 0
    for path, start, sound in files:
        firsts = np.arange(0, len(sound), SOUND_RATE // LEVEL_RATE)
        power = np.add.reduceat(sound**2, firsts) / np.diff(firsts, append=len(sound))
        table = np.column_stack([start + firsts / SOUND_RATE, 10 * np.log10(power.clip(1e-10)), firsts / SOUND_RATE])
        tables.append(table := table[table[:, 0] > end])
        if len(table):
            sounds.append((path, count))
            end, count = table[-1, 0], count + len(table)
    times, samples = np.vstack(tables)[:, 0], np.vstack(tables)[:, 1:]
    channels = [Channel("level", "voice", "dBFS"), Channel("sound_time", unit="s", auxiliary=True)]
    segments = timeline.slices(np.flatnonzero(np.diff(times) > LONGEST_BRIDGED_GAP) + 1, len(times))
    return Recording(name, times, samples, channels, LEVEL_RATE, segments, device=name, sounds=tuple(sounds))


class SoundReader:
    """Cuts the sound of a voice Recording by the recording's times. It keeps the last file that it decoded."""

    def __init__(self, recording: Recording):
        self._recording = recording
        self._firsts = [*(first for _, first in recording.sounds), len(recording.times)]
        self._decode = lru_cache(1)(_samples)

    def between(self, start: float, end: float) -> Samples:
        """Return the sound at SOUND_RATE. It is NaN wherever nothing was recorded."""
        times, sound = self._recording.times, np.full(round((end - start) * SOUND_RATE), np.nan, np.float32)
        rows = np.arange(*np.searchsorted(times, (start - 1 / LEVEL_RATE, end)))
        files, places = np.unique(np.searchsorted(self._firsts, rows, "right") - 1, return_index=True)
        for file, row in zip(files, rows[places], strict=True):
            samples = self._decode(self._recording.sounds[file][0])
            shift = round((times[row] - self._recording.channel("sound_time")[row] - start) * SOUND_RATE)
            part = samples[max(-shift, 0) : max(len(sound) - shift, 0)]
            sound[max(shift, 0) :][: len(part)] = part
        return sound
