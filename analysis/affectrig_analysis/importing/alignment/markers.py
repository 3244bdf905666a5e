"""Collects the marker times to be matched: those found in a file, and those that a run sent."""

from dataclasses import dataclass

import numpy as np

from affectrig.data.pulses import pulse_edges, trigger_events
from affectrig.data.recording import Contents, Times
from affectrig.errors import UserError
from affectrig.session import Run
from affectrig_analysis.importing.alignment.matching import nearest

MAX_MARKERS = 100_000
JITTER_SECONDS = 0.02
"""The timing jitter that a trigger link and a vendor's program may add to a marker."""


@dataclass(frozen=True)
class FileMarkers:
    """The marker times from one source in a file, such as its trigger channel or its annotations."""

    source: str
    times: Times
    resolution: float
    """The sampling period if the markers can only fall on samples, and otherwise 0."""

    @property
    def tolerance(self) -> float:
        """The largest error, in seconds, at which a marker still matches."""
        return JITTER_SECONDS + self.resolution / 2


@dataclass(frozen=True)
class SentMarkers:
    """The times of the markers that one run sent over one trigger link."""

    run: str
    times: Times
    pulses: Times
    """The subset of the times that belongs to the run's identifying pulse patterns."""


def file_markers(contents: Contents) -> list[FileMarkers]:
    """Return every source of markers in a file that has at least three.

    The sources are each trigger channel, each two-level line, all those lines combined, and the file's annotations.
    """
    found: list[FileMarkers] = []
    coded: set[float] = set()
    for stream in contents:
        if times := [event.time for event in trigger_events(stream)]:
            coded.update(times)
            found.append(_sampled(f"the trigger channel of {stream.name}", np.array(times), stream.rate))
        unknown = [column for column, channel in enumerate(stream.channels) if channel.kind == "other"]
        lines = {stream.channels[c].name: edges.leading for c in unknown if (edges := pulse_edges(stream, c))}
        found += [_sampled(f"the pulses on {name}", times, stream.rate) for name, times in lines.items()]
        if len(lines) > 1:
            found.append(_sampled("the pulses on its two-level lines", np.concatenate([*lines.values()]), stream.rate))
    if annotations := [event.time for event in contents.events if event.time not in coded]:
        found.append(_annotation_markers("its markers", np.array(annotations), contents))
    if any(len(markers.times) > MAX_MARKERS for markers in found if markers.source == "its markers"):
        raise UserError(f"it is over the limit of {MAX_MARKERS:,} markers.")
    return [markers for markers in found if 3 <= len(markers.times) <= MAX_MARKERS]


def _annotation_markers(source: str, times: Times, contents: Contents) -> FileMarkers:
    """Return markers at these times, with a stream's resolution if nearly all of them fall on its samples."""
    times = np.unique(times)
    for stream in contents:
        if len(stream.times) and stream.rate:
            off_grid = np.abs(stream.times[nearest(times, stream.times)] - times) * stream.rate
            if np.mean(off_grid < 0.01) > 0.9:
                return _sampled(source, times, stream.rate)
    return FileMarkers(source, times, 0.0)


def _sampled(source: str, times: Times, rate: float) -> FileMarkers:
    """Return markers that were read from samples.

    A marker appears on the first sample after it arrives, so on average it came half a sample earlier.
    """
    times = np.sort(times)
    apart = np.diff(times, prepend=-np.inf) > 1.5 / rate  # the bits of one code may rise on adjacent samples
    return FileMarkers(source, times[apart] - 0.5 / rate, 1 / rate)


def run_markers(run: Run) -> list[SentMarkers]:
    """Return the actual send times for each serial port, and the event times, which stand for all other links."""
    links: dict[str, list[tuple[float, str]]] = {"": [(e["time"], e["value"]) for e in run.entries("event")]}
    for marker in run.entries("marker"):
        if marker["sent"] is not None and not marker["port"].startswith("lsl "):
            links.setdefault(marker["port"], []).append((marker["sent"], marker["value"]))
    found = []
    for sent in filter(None, links.values()):
        pulses = [time for time, value in sent if value.startswith("pulse/")]
        found.append(SentMarkers(run.name, np.unique([time for time, _ in sent]), np.array(pulses)))
    return found
