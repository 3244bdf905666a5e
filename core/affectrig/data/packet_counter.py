"""Finds lost and repeated samples by a device's packet counter."""

import numpy as np
from numpy.typing import NDArray

from affectrig.data.recording import Samples
from affectrig.data.timeline import Indices

LEAST_PACKETS = 4
SIXTEEN_BITS = 2**16


def _sample_counts(counter: Samples) -> NDArray[np.int64] | None:
    """The counter as a count of samples, also where it counts packets of several; None if it is no counter."""
    if len(counter) < 3 or not (np.abs(counter) < 2**40).all():
        return None
    counts = counter.round().astype(np.int64)
    starts = np.r_[0, np.flatnonzero(np.diff(counts)) + 1]
    packets, lengths = counts[starts], np.diff(np.r_[starts, len(counts)])
    if len(packets) < LEAST_PACKETS:
        return counts
    size = int(np.median(lengths[1:-1]))  # the first and the last packet may be cut
    if size == 1 or np.mean(lengths[1:-1] == size) < 0.8:
        return counts
    if np.mean(np.diff(packets) == 1) < 0.5:
        return None
    missing_at_start = np.zeros(len(packets), np.int64)
    missing_at_start[0] = -lengths[0] % size
    if size == 2 and packets.max() <= 200:
        # A Ganglion's older firmware sends packet 0 with one sample, and goes on with 1–100 or with 101–200.
        if (lengths[:-1][packets[:-1] == 0] == 1).all():
            missing_at_start[(packets == 0) & (lengths == 1)] = 1
        if packets[packets > 0].min() > 100:
            packets = np.maximum(packets - 100, 0)
    elif SIXTEEN_BITS * 0.9 < packets.max() < SIXTEEN_BITS:
        # A Muse's counter starts over too seldom for its last value to be learnt from the recording.
        packets = np.unwrap(packets, period=SIXTEEN_BITS).astype(np.int64)
    within_packet = (np.arange(len(counts)) - np.repeat(starts - missing_at_start, lengths)) % size
    return np.asarray(np.repeat(packets, lengths) * size + within_packet)


def _counted(counter: Samples) -> tuple[NDArray[np.int64], int, int] | None:
    """Each sample's count, the usual step between two, and the counter's cycle; None if it has no steady step."""
    counts = _sample_counts(counter)
    if counts is None:
        return None
    steps = np.diff(counts)
    step = int(np.median(steps))
    return (counts, step, int(np.ptp(counts)) + step) if step > 0 and np.mean(steps == step) >= 0.8 else None


def skipped_samples(counter: Samples) -> Indices:
    """How many samples were lost just before each one, judged from a short stretch of a live stream.

    Such a stretch does not show the counter's cycle, so a step down is taken for the counter starting over.
    """
    if not (counted := _counted(counter)):
        return np.zeros(len(counter), np.intp)
    counts, step, _ = counted
    return np.asarray(np.maximum(np.diff(counts, prepend=counts[0]) // step - 1, 0))


def counted_positions(counter: Samples) -> Samples:
    """Each sample's number, counting the lost ones too."""
    if not (counted := _counted(counter)):
        return np.arange(len(counter))
    counts, step, cycle = counted
    return np.concatenate([[0], np.cumsum(np.diff(counts) % cycle // step)])


def check_counter(counter: Samples, signal: Samples) -> tuple[NDArray[np.bool_], Indices]:
    """Return a mask of the samples that are not duplicates, and the indices among those that follow a loss."""
    keep = np.ones(len(counter), dtype=bool)
    none = np.zeros(0, dtype=np.intp)
    if not (counted := _counted(counter)):
        return keep, none
    counts, step, cycle = counted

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
