"""The one rule for which samples lie in a time window: its start is inclusive, and its end is exclusive."""

from collections.abc import Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from affectrig.data.recording import Recording, Samples, Times

Window = tuple[float, float]
"""Start and end in seconds. The end is exclusive."""

_TOLERANCE_SECONDS = 1e-7
"""An edge that falls on a sample counts as that sample's time, whichever way it was rounded."""


def edge_indices(times: Times, edges: Times | Window | float) -> Samples:
    """For each edge, the index of the first of the sorted `times` that lies at or after it."""
    return np.asarray(np.searchsorted(times, np.subtract(edges, _TOLERANCE_SECONDS)))


def window_slice(times: Times, window: Window) -> slice:
    """The part of the sorted `times` that lies in the window."""
    first, last = edge_indices(times, window)
    return slice(int(first), int(last))


def count_in_windows(times: Times, starts: Times | float, ends: Times | float) -> Samples:
    """How many of the sorted `times` lie in each window."""
    return np.asarray(edge_indices(times, ends) - edge_indices(times, starts))


def samples_in_window(recording: Recording, segment: slice, window: Window) -> slice:
    """The rows of the recording that lie both in this segment and in the window."""
    part = window_slice(recording.times[segment], window)
    return slice(segment.start + part.start, segment.start + part.stop)


def enclosing_window(windows: list[Window]) -> Window:
    """The shortest window that contains all of these."""
    return min(start for start, _ in windows), max(end for _, end in windows)


def half_overlapping(values: Samples, length: int) -> Samples:
    """A view of channels × samples as channels × windows × `length`, with windows that overlap by half."""
    return sliding_window_view(values, length, axis=1)[:, :: length // 2]


def in_any_window(times: Times, windows: Iterable[Window]) -> Samples:
    """A mask of the times that lie in one of these windows."""
    inside = np.zeros(len(times), bool)
    for window in windows:
        inside[window_slice(times, window)] = True
    return inside
