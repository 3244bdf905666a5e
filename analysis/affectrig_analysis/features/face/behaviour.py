"""Blinks, nods and shakes. Each is marked on the frames of one unbroken stretch."""

import numpy as np
from scipy import ndimage, signal

from affectrig.data.recording import Samples, Times

SHUT, LONGEST_BLINK, BLINK_MARGIN = 0.6, 0.5, 0.1
"""A share of the eye's opening in the 2 s around, and seconds."""
SWING_DEGREES, LONGEST_HALF_SWING, LEAST_TURNS = 3.0, 0.6, 3


def blinks(opening: Samples, times: Times, rate: float) -> tuple[Samples, Samples]:
    """Where each begins, and the frames that it disturbs. A smile narrows the eyes for longer."""
    shut = opening < SHUT * ndimage.median_filter(opening, 2 * round(rate) + 1, mode="reflect")
    starts, disturbed = np.zeros(len(times), bool), np.zeros(len(times), bool)
    for (run,) in ndimage.find_objects(ndimage.label(shut)[0]):
        first, last = times[run.start], times[run.stop - 1]
        if last - first < LONGEST_BLINK:
            starts[run.start] = True
            disturbed[slice(*np.searchsorted(times, (first - BLINK_MARGIN - 1e-6, last + BLINK_MARGIN + 1e-6)))] = True
    return starts, disturbed


def swings(angle: Samples, other: Samples, times: Times) -> Samples:
    """Where a bout begins in which the head turns back at least three times, more on this axis than on the other."""
    turns = np.sort(np.concatenate([signal.find_peaks(sign * angle, prominence=SWING_DEGREES)[0] for sign in (1, -1)]))
    starts = np.zeros(len(times), bool)
    for bout in np.split(turns, np.flatnonzero(np.diff(times[turns]) > LONGEST_HALF_SWING) + 1):
        if len(bout) >= LEAST_TURNS:
            starts[bout[0]] = np.ptp(angle[bout[0] : bout[-1] + 1]) > np.ptp(other[bout[0] : bout[-1] + 1])
    return starts
