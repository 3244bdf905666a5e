"""Finds lost and repeated samples by a device's packet counter."""

import numpy as np
from numpy.typing import NDArray

from affectrig.recording import Samples
from affectrig.timeline import Indices


def _counter_pace(counter: Samples) -> tuple[int, int] | None:
    """Its step and its cycle; None if it counts something else than samples, such as pairs of them."""
    if len(counter) < 3 or not (np.abs(counter) < 2**40).all():
        return None
    steps = np.diff(counter.round())
    step = int(np.median(steps))
    return (step, int(np.ptp(counter.round())) + step) if step > 0 and np.mean(steps == step) >= 0.8 else None


def counted_positions(counter: Samples) -> Samples:
    """Each sample's number, counting the lost ones too."""
    if not (pace := _counter_pace(counter)):
        return np.arange(len(counter))
    step, cycle = pace
    return np.concatenate([[0], np.cumsum(np.diff(counter.round()) % cycle // step)])


def check_counter(counter: Samples, signal: Samples) -> tuple[NDArray[np.bool_], Indices]:
    """By a device's packet counter: which samples are no repeats, and where among those some were lost."""
    keep = np.ones(len(counter), dtype=bool)
    none = np.zeros(0, dtype=np.intp)
    if not (pace := _counter_pace(counter)):
        return keep, none
    (step, cycle), counts = pace, counter.round().astype(np.int64)

    def breaks(values: NDArray[np.int64]) -> Indices:
        return np.flatnonzero((np.diff(values) - step) % cycle) + 1

    for start in breaks(counts):
        earlier = np.arange(max(0, start - 4096), start)
        earlier = earlier[(counts[earlier] == counts[start]) & keep[earlier]]
        twins = earlier[(signal[earlier] == signal[start]).all(axis=1)]
        if len(twins):
            length = min(start - twins[-1], len(counts) - start)
            same = (signal[start : start + length] == signal[twins[-1] : twins[-1] + length]).all(axis=1)
            keep[start : start + (length if same.all() else same.argmin())] = False
    return keep, breaks(counts[keep])
