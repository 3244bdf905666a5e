"""Recordings: the one type for signals, whichever device or file they came from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from affectrig.data.channels import Channel
from affectrig.errors import UserError, suggest

Times = NDArray[np.float64]
Samples = NDArray[Any]

_ROUNDING = 1e-7
"""A time that falls on a sample counts as that sample's, whichever way it was rounded."""


class Event(NamedTuple):
    """A marker: its time in seconds, and its code or text."""

    time: float
    value: str


class BadSpan(NamedTuple):
    """A stretch that the file itself marks as bad."""

    start: float
    end: float
    description: str
    channels: tuple[str, ...] = ()
    """The channels that it applies to. Empty means all."""

    def overlaps(self, start: float, end: float) -> bool:
        return self.start < end and (self.end > start or self.start >= start)

    def covers(self, channel: Channel) -> bool:
        return not self.channels or channel.name in self.channels


@dataclass(frozen=True, eq=False)
class Recording:
    """The samples of one stream, with their times and channels.

    Attributes
    ----------
    name : str
        The stream's name.
    times : numpy.ndarray, shape (n_samples,)
        The time of each sample, in seconds.
    samples : numpy.ndarray, shape (n_samples, n_channels)
        The values, each in its channel's unit.
    channels : list of Channel
        The name, kind and unit of each column.
    rate : float
        The measured sampling rate, in Hz.
    segments : list of slice
        The continuous stretches between gaps. Never filter or cut a window across two.
    events : list of Event
        The markers, each with a ``time`` and a ``value``.
    device : str
        The device's name in rig.yaml, if affectrig recorded it.
    videos : tuple of (Path, int)
        For a camera, each video file with the index of its first frame.
    sounds : tuple of (Path, int)
        For a microphone, each sound file with the index of its first sample. The samples are the sound's level.
    bad_spans : tuple of BadSpan
        The stretches that the file marks as bad.
    """

    name: str
    times: Times
    samples: Samples
    channels: list[Channel]
    rate: float
    segments: list[slice]
    events: list[Event] = field(default_factory=list)
    device: str = ""
    videos: tuple[tuple[Path, int], ...] = ()
    bad_spans: tuple[BadSpan, ...] = ()
    sounds: tuple[tuple[Path, int], ...] = ()
    excerpt: "Recording | None" = None
    """Only in an outline for `affectrig inspect`, which lacks most channels: some seconds of all of them."""

    def channel(self, name: str) -> Samples:
        """Return the samples of one channel.

        Parameters
        ----------
        name : str
            The channel's name, or the label that the device gave it.

        Returns
        -------
        numpy.ndarray, shape (n_samples,)
        """
        names = [channel.name for channel in self.channels]
        for known in (names, [channel.label for channel in self.channels]):
            if name and name in known:
                return self.samples[:, known.index(name)]
        raise UserError(f"{self.name} has no channel '{name}'.", suggest(name, names))

    def segment_over(self, start: float, end: float) -> slice | None:
        """Return the segment that covers the whole window, or None if the window meets a gap."""
        slack = 1.5 / self.rate if self.rate else 0.0
        for segment in self.segments:
            if self.times[segment.start] - slack <= start and end <= self.times[segment.stop - 1] + slack:
                return segment
        return None

    def shifted(self, seconds: float) -> "Recording":
        """Return a copy whose samples and bad stretches are later by so many seconds."""
        spans = tuple(span._replace(start=span.start + seconds, end=span.end + seconds) for span in self.bad_spans)
        return replace(self, times=self.times + seconds, bad_spans=spans)

    def with_bipolar_channels(self) -> "Recording":
        """Return a copy with the second electrode of each bipolar channel subtracted from the first."""
        if all(channel.minus is None for channel in self.channels):
            return self
        samples, channels = with_bipolar_channels(self.samples, self.channels)
        return replace(self, samples=samples, channels=channels)

    def to_mne(self, segment: int | None = None) -> Any:
        """Convert the recording to an MNE Raw object.

        Parameters
        ----------
        segment : int or None
            The index of one segment. By default all are concatenated, with a boundary annotation between each two.

        Returns
        -------
        mne.io.Raw
            The samples in MNE's units and channel types, with the events and bad stretches as annotations.
            EEG is not re-referenced.
        """
        import mne

        from affectrig.data.mne_raw import mne_info

        if not self.segments:
            raise UserError(f"{self.name} has no samples.")
        info, scale = mne_info(self.channels, self.rate)
        raws = []
        for rows in self.segments if segment is None else [self.segments[segment]]:
            times = self.times[rows]
            raw = mne.io.RawArray((self.samples[rows] * scale).T, info, verbose="error")
            events = [event for event in self.events if times[0] <= event.time <= times[-1]]
            onsets = np.interp([event.time for event in events], times, raw.times)
            annotations = mne.Annotations(onsets, 0.0, [event.value for event in events])
            for span in self.bad_spans:
                names = [channel.name for channel in self.channels if span.covers(channel)]
                if span.overlaps(times[0], times[-1]) and names:
                    start, end = np.interp([span.start, span.end], times, raw.times)
                    annotations.append(start, end - start, span.description, [names] if span.channels else None)
            raws.append(raw.set_annotations(annotations))
        return mne.concatenate_raws(raws, verbose="error")


def with_bipolar_channels(samples: Samples, channels: Sequence[Channel]) -> tuple[Samples, list[Channel]]:
    """Compute the bipolar channels. A difference is missing while either of its electrodes is saturated."""
    result = samples.astype(np.result_type(samples, np.float32))
    for column, channel in enumerate(channels):
        if channel.minus is not None:
            pair = samples[:, [column, channel.minus]].astype(float)
            low, high = channel.limits or (-np.inf, np.inf)
            result[:, column] = np.where(((pair <= low) | (pair >= high)).any(axis=1), np.nan, pair[:, 0] - pair[:, 1])
    # The amplifier's limits are those of each electrode, and say nothing of their difference.
    return result, [c if c.minus is None else replace(c, minus=None, limits=None) for c in channels]


@dataclass(frozen=True, eq=False)
class Contents:
    """The streams and events of a file or a run. Index it by a stream's number, name or device.

    Attributes
    ----------
    streams : list of Recording
    events : list of Event
    notes : list of str
        A sentence on each damage or loss that was found.
    """

    streams: list[Recording]
    events: list[Event] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    """The file, and the companions without which it cannot be read."""
    clocks: list[tuple[float, float]] = field(default_factory=list)
    """If the recording was paused for unknown times, the stretches in which its clock ran on."""
    has_unusual_times: bool = False
    """Whether it is a table whose times step back, have holes, or are not a plainly named column of numbers."""
    unix_start: float | None = None
    """When its first sample was taken, by the clock of the device or PC that recorded it."""

    def with_events(self, further: list[Event]) -> "Contents":
        """Return a copy with these events added. Every stream gets all events, in the order of their times."""
        events = sorted([*self.events, *further], key=lambda event: event.time)
        return replace(self, streams=[replace(stream, events=events) for stream in self.streams], events=events)

    def broken_at(self, pauses: list[float]) -> "Contents":
        """Return a copy in which a new segment and a new clock begin at each of these times."""
        end = max((float(stream.times[-1]) for stream in self.streams if len(stream.times)), default=0.0)
        start = min((float(stream.times[0]) for stream in self.streams if len(stream.times)), default=0.0)
        inside = sorted({pause - _ROUNDING for pause in pauses if start < pause <= end})
        streams = []
        for stream in self.streams:
            starts = {*np.searchsorted(stream.times, inside).tolist(), *(s.start for s in stream.segments)}
            segments = [slice(*pair) for pair in pairwise(sorted({*starts, len(stream.times)}))]
            streams.append(replace(stream, segments=segments))
        return replace(self, streams=streams, clocks=list(pairwise([start, *inside, end])) if inside else [])

    def __iter__(self) -> Iterator[Recording]:
        return iter(self.streams)

    def __len__(self) -> int:
        return len(self.streams)

    def __getitem__(self, key: int | str) -> Recording:
        if isinstance(key, int):
            return self.streams[key]
        found = [stream for stream in self.streams if key in (stream.name, stream.device)]
        # Of a board's several streams, the main one bears the device's name.
        found = [stream for stream in found if stream.name == stream.device] or found
        if len(found) > 1:
            raise UserError(f"{len(found)} streams are called '{key}'.", "Choose one by its number.")
        if not found:
            raise UserError(f"there is no stream '{key}'.", suggest(key, (s.name for s in self.streams)))
        return found[0]
