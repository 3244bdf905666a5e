"""Reads the imports of stored formats 1 and 2.

Those were placed on a clock that counted samples wherever a file's own times were not plain, and their haemoglobin
was taken to be molar unless it said otherwise.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from affectrig.data.plausibility import implausible_amplitudes, without_units
from affectrig.data.recording import Contents, Event

if TYPE_CHECKING:
    from affectrig.store.imports import ImportInfo, Piece

LAST_FORMAT = 2


def migrated(info: "ImportInfo", contents: Contents) -> tuple[Contents, tuple["Piece", ...]]:
    """The file's contents and its pieces, on one clock."""
    contents, rate = _with_units(info, contents), info.reading.rate
    if rate and _stays_counted(info, contents):
        return _counted(contents, rate), info.pieces
    piece, times = info.pieces[0], [stream.times for stream in contents if len(stream.times)]
    if len(info.pieces) > 1 or piece.markers or piece.offset != -piece.start or not times:
        return contents, info.pieces
    # The session was made of this file. Its trials came from the file's events, or count from its first sample.
    start, end = min(float(t.min()) for t in times), max(float(t.max()) for t in times)
    offset = piece.offset if contents.events else -start
    return contents, (piece.model_copy(update={"start": start, "end": end, "offset": offset}),)


def _stays_counted(info: "ImportInfo", contents: Contents) -> bool:
    """Its trials were found by its markers on the counted clock, so the two must stay together."""
    has_markers = bool(contents.events) or any(piece.markers for piece in info.pieces)
    return bool(info.reading.rate) and contents.has_unusual_times and has_markers


def _counted(contents: Contents, rate: float) -> Contents:
    stream = contents[0]
    times = np.arange(len(stream.times)) / rate
    events = [Event(float(np.interp(event.time, stream.times, times)), event.value) for event in contents.events]
    return replace(contents, streams=[replace(stream, times=times, rate=rate, events=events)], events=events, clocks=[])


def _with_units(info: "ImportInfo", contents: Contents) -> Contents:
    streams, notes = [], list(contents.notes)
    for stream in contents:
        channels = [replace(c, unit="M") if c.kind == "fnirs" and not c.unit else c for c in stream.channels]
        stream = replace(stream, channels=channels)
        doubts = implausible_amplitudes(stream) if info.reading.gain is None else {}
        notes += [f"{info.file} has an {doubt}. Import it again with its true unit." for doubt in doubts.values()]
        streams.append(without_units(stream, list(doubts)))
    return replace(contents, streams=streams, notes=notes)
