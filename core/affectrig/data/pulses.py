"""Events in sampled channels: codes on a status channel, and pulses on an analogue line."""

import re
from typing import NamedTuple

import numpy as np

from affectrig.data.recording import Event, Recording, Samples, Times

_CODE = re.compile(r"(?:Stimulus/)?S?\s*(\d{1,9})(?:\.0*)?")


class Edges(NamedTuple):
    """The times of the first samples at the new level."""

    rising: Times
    falling: Times
    rests_high: bool

    @property
    def leading(self) -> Times:
        return self.falling if self.rests_high else self.rising


def event_code(value: str) -> int | None:
    """The number in '5', '5.0' or BrainVision's 'Stimulus/S  5'."""
    return int(match[1]) if (match := _CODE.fullmatch(value.strip())) else None


def pulse_edges(recording: Recording, column: int) -> Edges | None:
    """Find the edges of an analogue pulse line. Return None unless the channel keeps to two levels."""
    values = recording.samples[:, column]
    if len(values) < 3 or not np.isfinite(values).all():
        return None
    low, high = float(values.min()), float(values.max())
    share = (values[:: max(len(values) // 100_000, 1)] - low) / ((high - low) or 1)
    if high == low or np.mean((share > 0.25) & (share < 0.75)) > 0.02:
        return None
    is_high = values > (low + high) / 2
    # A noisy signal with one large spike also keeps away from the middle. A pulse has a flat top.
    levels = [values[is_high], values[~is_high]]
    if any(np.median(np.abs(level - np.median(level))) > 0.02 * (high - low) for level in levels):
        return None
    changes = _within_segments(recording, np.flatnonzero(is_high[1:] != is_high[:-1]) + 1)
    times = recording.times[changes]
    return Edges(times[is_high[changes]], times[~is_high[changes]], bool(is_high.mean() > 0.5))


def trigger_events(recording: Recording) -> list[Event]:
    """Make an event for each new code on a trigger channel. A pulse on an analogue one gets the channel's name."""
    events = []
    for column, channel in enumerate(recording.channels):
        if channel.kind != "trigger" or not len(recording.times):
            continue
        values = np.nan_to_num(recording.samples[:, column], posinf=0, neginf=0)
        whole = np.abs(values).max() < 2**31 and np.abs(values - values.round()).max() < 1e-3
        # Converter counts are whole numbers too, but their noise changes them all the time.
        is_steady = np.count_nonzero(np.diff(values)) <= max(0.02 * len(values), 10 * len(values) / recording.rate)
        if is_steady and (whole or _has_several_levels(values)):
            codes = _without_status_bits(values.round().astype(np.int64), channel.name) if whole else values
            starts = np.flatnonzero((np.diff(codes, prepend=0) != 0) & (codes != 0))
            prefix = f"{channel.name}:" if _is_further_line(channel.name, recording) else ""
            events += [Event(float(recording.times[start]), f"{prefix}{codes[start]:.10g}") for start in starts]
        elif edges := pulse_edges(recording, column):
            events += [Event(float(time), channel.name) for time in edges.leading]
    return events


def _has_several_levels(values: Samples) -> bool:
    """Codes such as 1.5 and 10.5 that rise from an exact 0, unlike the two voltages of a pulse line."""
    starts = np.flatnonzero(np.diff(values)) + 1
    return len(np.unique(values[starts])) > 2 and bool(np.all((values[starts] == 0) | (values[starts - 1] == 0)))


def _is_further_line(name: str, recording: Recording) -> bool:
    """Marker1 beside Marker0 tells something else about the same event, so its numbers are no codes of Marker0's."""
    names = [channel.name for channel in recording.channels if channel.kind == "trigger"]
    stem = name.rstrip("0123456789")
    return any(earlier.rstrip("0123456789") == stem for earlier in names[: names.index(name)])


def _without_status_bits(codes: Samples, name: str) -> Samples:
    """BioSemi keeps its status above the 16 trigger bits, and pulls unconnected inputs high. Shimmer rests at -1."""
    if name.lower() != "status" and (np.mean(codes == 0) > 0.5 or np.median(np.abs(codes)) < 2**15):
        return np.maximum(codes, 0) if np.mean(codes == -1) > 0.5 else codes
    codes = codes & 0xFFFF
    return np.asarray(codes & ~(np.bitwise_and.reduce(codes) & 0xFF00))


def _within_segments(recording: Recording, indices: Samples) -> Samples:
    """A level that differs across a gap is no edge."""
    return np.asarray(indices[~np.isin(indices, [segment.start for segment in recording.segments])])
