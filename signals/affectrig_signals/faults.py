"""Finds the channels that cannot be used in a time window."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from weakref import WeakKeyDictionary

import numpy as np
from scipy import ndimage

from affectrig.data import quality
from affectrig.data.recording import Recording
from affectrig_signals.eda.cleaning import contact_fault
from affectrig_signals.windows import Window, samples_in_window

GAP = "the recording has a gap"


_VALUES_AT_ONCE = 2_000_000

_known_faults: WeakKeyDictionary[Recording, dict[Window, dict[int, str | None]]] = WeakKeyDictionary()
"""The features, each named measure and the quality report ask about many of the same windows."""


def channel_faults(recording: Recording, columns: Iterable[int], start: float, end: float) -> dict[int, str | None]:
    """For each column, why it cannot be used between these times, or None if it can."""
    segment, columns = recording.segment_over(start, end), list(columns)
    if segment is None:
        return dict.fromkeys(columns, GAP)
    known = _known_faults.setdefault(recording, {}).setdefault((start, end), {})
    if new := [column for column in dict.fromkeys(columns) if column not in known]:
        part = samples_in_window(recording, segment, (start, end))
        marked = [span for span in recording.bad_spans if span.overlaps(start, end)]
        step = 1 + _VALUES_AT_ONCE // (1 + part.stop - part.start)
        for group in (new[first : first + step] for first in range(0, len(new), step)):
            channels = [recording.channels[column] for column in group]
            found = quality.faults(recording.samples.T[group, part], channels, recording.rate)
            for column, channel, fault in zip(group, channels, found, strict=True):
                if marked and (span := next((span for span in marked if span.covers(channel)), None)):
                    known[column] = f"its file marks this stretch as bad ({span.description})"
                else:
                    known[column] = f"the signal is {fault}" if fault else contact_fault(recording, column, part)
    return {column: known[column] for column in columns}


def faultless_stretches(recording: Recording, columns: Sequence[int], segment: slice) -> list[slice]:
    """The parts of a segment that lie between the faults of these columns, to the nearest second or so."""
    count = max(int((segment.stop - segment.start) / max(recording.rate, 1)), 1)
    edges = np.linspace(segment.start, segment.stop, count + 1).round().astype(int)
    bounds = np.append(recording.times[edges[:-1]], recording.times[segment.stop - 1])
    is_intact = [not any(channel_faults(recording, columns, *second).values()) for second in pairwise(bounds)]
    return [slice(edges[part.start], edges[part.stop]) for (part,) in ndimage.find_objects(ndimage.label(is_intact)[0])]
