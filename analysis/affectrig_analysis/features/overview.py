"""Reduces a run's raw signals to their minimum and maximum in each bin, for the report's overview figure."""

from dataclasses import dataclass

import numpy as np

from affectrig.data.quality import is_watched
from affectrig.data.recording import Contents, Recording, Times
from affectrig.store.attempts import Attempt

BINS = 700
CHANNELS_OF_A_KIND = 2
_SHOWN_FIRST = ("corrugator", "zygomaticus", "F3", "F4")


@dataclass(frozen=True)
class SignalOutline:
    name: str
    unit: str
    low: Times
    high: Times
    """The extremes in each bin; NaN where there is no sample."""


@dataclass(frozen=True)
class Overview:
    title: str
    times: Times
    """The bins' middles, in seconds from the run's first event."""
    traces: list[SignalOutline]
    stimuli: list[tuple[float, float, str]]
    """Onset, offset and label."""


def summarize_run(title: str, contents: Contents, attempts: list[Attempt]) -> Overview:
    start, end = (min(times), max(times)) if (times := [event.time for event in contents.events]) else (0.0, 0.0)
    edges = np.linspace(start, end + 1, BINS + 1)
    traces = [_outline(recording, column, edges) for recording in contents for column in _columns(recording)]
    stimuli = [
        (
            a.onset - start,
            a.onset + a.duration - start,
            "recall" if a.trial.recall else a.trial.stimulus.label,
        )
        for a in attempts
        if a.onset is not None and a.duration and a.trial.stimulus
    ]
    return Overview(title, (edges[1:] + edges[:-1]) / 2 - start, traces, stimuli)


def _columns(recording: Recording) -> list[int]:
    kinds: dict[str, list[int]] = {}
    for column, channel in sorted(enumerate(recording.channels), key=lambda pair: pair[1].name not in _SHOWN_FIRST):
        if is_watched(channel):
            kinds.setdefault(channel.kind, []).append(column)
    return [column for columns in kinds.values() for column in columns[:CHANNELS_OF_A_KIND]]


def _outline(recording: Recording, column: int, edges: Times) -> SignalOutline:
    values, channel = recording.samples[:, column], recording.channels[column]
    low, high = np.full(BINS, np.nan), np.full(BINS, np.nan)
    bounds = np.searchsorted(recording.times, edges)
    for index in np.flatnonzero(np.diff(bounds) > 0):
        inside = values[bounds[index] : bounds[index + 1]]
        low[index], high[index] = inside.min(), inside.max()
    # A slow signal has no sample in most bins, and that is no gap.
    middles = (edges[1:] + edges[:-1]) / 2
    for segment in recording.segments:
        times = recording.times[segment]
        empty = np.isnan(low) & (middles > times[0]) & (middles < times[-1])
        if empty.any():
            low[empty] = high[empty] = np.interp(middles[empty], times, values[segment])
    return SignalOutline(channel.name, channel.unit, low, high)
