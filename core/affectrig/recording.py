"""The one type for signals, whatever they were read from."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from affectrig.channels import VOLTAGES, Channel
from affectrig.errors import UserError, suggest

Times = NDArray[np.float64]
Samples = NDArray[Any]

_ROUNDING = 1e-7
"""A time that falls on a sample counts as that sample's, whichever way it was rounded."""
_MNE_TYPES = {
    "eeg": "eeg",
    "emg": "emg",
    "emg-envelope": "emg",
    "ecg": "ecg",
    "eog": "eog",
    "trigger": "stim",
}


class Event(NamedTuple):
    time: float
    value: str


@dataclass(frozen=True, eq=False)
class Recording:
    name: str
    times: Times
    """Seconds, one for each sample."""
    samples: Samples
    """Samples × channels, in each channel's own unit."""
    channels: list[Channel]
    rate: float
    """Samples a second, as measured."""
    segments: list[slice]
    """The unbroken stretches. Nothing may be filtered or windowed across two."""
    events: list[Event] = field(default_factory=list)
    device: str = ""
    """Its name in rig.yaml, if affectrig recorded it."""
    videos: tuple[tuple[Path, int], ...] = ()
    """If its samples are frames: each file, and the sample with which it begins."""

    def channel(self, name: str) -> Samples:
        names = [channel.name for channel in self.channels]
        if name not in names:
            raise UserError(f"{self.name} has no channel '{name}'.", suggest(name, names))
        return self.samples[:, names.index(name)]

    def segment_over(self, start: float, end: float) -> slice | None:
        """The unbroken stretch that holds all of this time, if there is one."""
        slack = 1.5 / self.rate if self.rate else 0.0
        for segment in self.segments:
            if self.times[segment.start] - slack <= start and end <= self.times[segment.stop - 1] + slack:
                return segment
        return None

    def between(self, start: float, end: float, segment: slice) -> slice:
        """The samples of a segment from `start` up to, but without, `end`."""
        first, last = np.searchsorted(self.times[segment], (start - _ROUNDING, end - _ROUNDING))
        return slice(segment.start + int(first), segment.start + int(last))

    def shifted(self, seconds: float) -> "Recording":
        return replace(self, times=self.times + seconds)

    def to_mne(self, segment: int | None = None) -> Any:
        """An MNE Raw in volts, with the events as annotations. Segments are joined at boundaries."""
        import mne

        parts = self.segments if segment is None else [self.segments[segment]]
        if not parts:
            raise UserError(f"{self.name} has no samples.")
        in_volts = [c.microvolts if c.kind in VOLTAGES else None for c in self.channels]
        types = [
            _MNE_TYPES[channel.kind] if factor or channel.kind == "trigger" else "misc"
            for channel, factor in zip(self.channels, in_volts, strict=True)
        ]
        scale = np.array([factor * 1e-6 if factor else 1.0 for factor in in_volts])
        info = mne.create_info([channel.name for channel in self.channels], self.rate, types)
        raws = []
        for part in parts:
            times = self.times[part]
            raw = mne.io.RawArray((self.samples[part] * scale).T, info, verbose="error")
            inside = [event for event in self.events if times[0] <= event.time <= times[-1]]
            onsets = np.interp([event.time for event in inside], times, raw.times)
            raws.append(raw.set_annotations(mne.Annotations(onsets, 0.0, [e.value for e in inside])))
        return mne.concatenate_raws(raws, verbose="error")


@dataclass(frozen=True, eq=False)
class Contents:
    """All that a file or a run holds. Index it by number or by name."""

    streams: list[Recording]
    events: list[Event] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Damage and loss, in words."""
    files: list[Path] = field(default_factory=list)
    """The file, and the companions without which it cannot be read."""
    clocks: list[tuple[float, float]] = field(default_factory=list)
    """If the recording was paused for unknown times, the stretches in which its clock ran on."""

    def broken_at(self, pauses: list[float]) -> "Contents":
        """With a new segment and a new clock from each of these times."""
        end = max((float(stream.times[-1]) for stream in self.streams if len(stream.times)), default=0.0)
        inside = sorted({pause - _ROUNDING for pause in pauses if 0 < pause <= end})
        streams = []
        for stream in self.streams:
            starts = {*np.searchsorted(stream.times, inside).tolist(), *(s.start for s in stream.segments)}
            segments = [slice(*pair) for pair in pairwise(sorted({*starts, len(stream.times)}))]
            streams.append(replace(stream, segments=segments))
        return replace(self, streams=streams, clocks=list(pairwise([0.0, *inside, end])) if inside else [])

    def __iter__(self) -> Iterator[Recording]:
        return iter(self.streams)

    def __len__(self) -> int:
        return len(self.streams)

    def __getitem__(self, key: int | str) -> Recording:
        if isinstance(key, int):
            return self.streams[key]
        found = [stream for stream in self.streams if key in (stream.name, stream.device)]
        if len(found) > 1:
            raise UserError(f"{len(found)} streams are called '{key}'.", "Choose one by its number.")
        if not found:
            raise UserError(f"there is no stream '{key}'.", suggest(key, (s.name for s in self.streams)))
        return found[0]
