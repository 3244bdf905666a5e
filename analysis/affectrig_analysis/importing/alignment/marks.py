"""The marker times on either side: a file's, and a run's."""

from dataclasses import dataclass

import numpy as np

from affectrig.data.pulses import pulse_edges, trigger_events
from affectrig.data.recording import Contents, Times
from affectrig.errors import UserError
from affectrig.session import Run
from affectrig_analysis.importing.alignment.matching import nearest

LIMIT_MARKS = 100_000
JITTER_SECONDS = 0.02
"""How unevenly a link and a vendor's program may stamp a marker."""


@dataclass(frozen=True)
class Marks:
    """One of the ways in which markers can have reached a file."""

    source: str
    times: Times
    resolution: float
    """The sampling period, if they are tied to samples."""

    @property
    def tolerance(self) -> float:
        return JITTER_SECONDS + self.resolution / 2


@dataclass(frozen=True)
class Sent:
    """What a run sent over one link."""

    run: str
    times: Times
    pulses: Times
    """Those among them that belong to its pulse patterns."""


def file_marks(contents: Contents) -> list[Marks]:
    """A file's own markers, each trigger channel, each two-level line, and those lines together."""
    found: list[Marks] = []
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
    if own := [event.time for event in contents.events if event.time not in coded]:
        found.append(marks_at("its markers", np.array(own), contents))
    if any(len(marks.times) > LIMIT_MARKS for marks in found if marks.source == "its markers"):
        raise UserError(f"it is over the limit of {LIMIT_MARKS:,} markers.")
    return [marks for marks in found if 3 <= len(marks.times) <= LIMIT_MARKS]


def marks_at(source: str, times: Times, contents: Contents) -> Marks:
    times = np.unique(times)
    for stream in contents:
        if len(stream.times) and stream.rate:
            off_grid = np.abs(stream.times[nearest(times, stream.times)] - times) * stream.rate
            if np.mean(off_grid < 0.01) > 0.9:
                return _sampled(source, times, stream.rate)
    return Marks(source, times, 0.0)


def _sampled(source: str, times: Times, rate: float) -> Marks:
    """A marker shows on the first sample after it, so on average it came half a sample earlier."""
    times = np.sort(times)
    apart = np.diff(times, prepend=-np.inf) > 1.5 / rate  # the lines of one code need not rise on the same sample
    return Marks(source, times[apart] - 0.5 / rate, 1 / rate)


def run_marks(run: Run) -> list[Sent]:
    """For each serial port its real send times, and for all other links the events' own."""
    links: dict[str, list[tuple[float, str]]] = {"": [(e["time"], e["value"]) for e in run.entries("event")]}
    for marker in run.entries("marker"):
        if marker["sent"] is not None and not marker["port"].startswith("lsl "):
            links.setdefault(marker["port"], []).append((marker["sent"], marker["value"]))
    return [
        Sent(
            run.name, np.unique([t for t, _ in sent]), np.array([t for t, value in sent if value.startswith("pulse/")])
        )
        for sent in links.values()
        if sent
    ]
