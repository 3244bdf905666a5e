"""Dejitters a stream's timestamps, and splits the stream into continuous segments at its gaps."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import minimum_filter1d

from affectrig.data.recording import Times

Indices = NDArray[np.intp]

CATCH_UP_SECONDS = 10
"""A late stream that catches up within this much signal has lost nothing."""
WANDER_SECONDS = 30


def slices(starts: Indices, length: int) -> list[slice]:
    """Split `length` rows into consecutive slices, with a new one at each of `starts`."""
    bounds = np.unique(np.concatenate([[0], starts, [length]]).astype(int))
    return [slice(int(start), int(stop)) for start, stop in pairwise(bounds)]


def measured_rate(times: Times, segments: list[slice]) -> float:
    seconds = sum(times[s.stop - 1] - times[s.start] for s in segments)
    return float(sum(s.stop - s.start - 1 for s in segments) / seconds) if seconds > 0 else 0.0


def irregular_segments(times: Times) -> list[slice]:
    """For a stream with no fixed rate, a gap is four usual intervals, and at least 0.25 s."""
    intervals = np.diff(times)
    longest = max(4 * float(np.median(intervals)), 0.25) if len(intervals) else 0.0
    return slices(np.flatnonzero((intervals > longest) | (intervals < 0)) + 1, len(times))


def regularize(times: Times, nominal_rate: float, known_breaks: Indices) -> tuple[Times, list[slice]]:
    """Return dejittered timestamps at the stream's true rate, and its continuous segments."""
    if len(times) < 2:
        return times, slices(known_breaks, len(times))
    intervals = np.diff(times)
    if not len(known_breaks) and np.ptp(intervals) < 1e-3 * intervals[0]:  # already even: nothing to do
        return times, slices(known_breaks, len(times))
    block = max(round(nominal_rate), 8)
    period, noise = _period(times, nominal_rate, block)
    backwards = np.flatnonzero(intervals < -1) + 1
    segments = []
    for part in slices(np.concatenate([known_breaks, backwards]), len(times)):
        gaps = _gaps(times[part], period, max(0.6 * period, 6 * noise), block)
        segments += [slice(part.start + s.start, part.start + s.stop) for s in slices(gaps, len(times[part]))]
    return np.concatenate([_smooth(times[segment], period) for segment in segments]), segments


def _period(times: Times, nominal_rate: float, block: int) -> tuple[float, float]:
    """The true sampling period, and how much the earliest stamp of a block varies from the next one's."""
    block = max(min(block, len(times) // 8), 1)
    lateness = times - np.arange(len(times)) / nominal_rate
    steps = np.diff(lateness[: len(times) // block * block].reshape(-1, block).min(axis=1))
    drift = float(np.median(steps))
    period = 1 / nominal_rate + drift / block
    if len(steps) < 7 or period < 0.01 / nominal_rate:
        return 1 / nominal_rate, 0.0
    return period, 1.4826 * float(np.median(np.abs(steps - drift)))


def _gaps(times: Times, period: float, threshold: float, block: int) -> Indices:
    """Find the samples that follow a gap. Jitter delays a few timestamps, but a loss delays all later ones."""
    candidates = np.flatnonzero(np.diff(times) > period + threshold / 2) + 1
    if not len(candidates):
        return candidates
    lateness = times - np.arange(len(times)) * period
    span = CATCH_UP_SECONDS * block
    ahead = minimum_filter1d(lateness, span, origin=-(span // 2), mode="nearest")
    behind = minimum_filter1d(lateness, block, origin=(block - 1) // 2, mode="nearest")
    gaps = [0]
    for index in candidates[ahead[candidates] - behind[candidates - 1] > threshold]:
        # The last, unfinished block has too little after it to tell a late burst from a small loss.
        margin = threshold if len(times) - index >= block else max(threshold, 0.1)
        level = lateness[max(gaps[-1], index - block) : index].min()
        if (earlier := lateness[max(gaps[-1], index - 2 * block) : max(index - block, 0)]).size:
            level = max(level, earlier.min())  # the return from one stamp that was too early is no loss
        if ahead[index] - level > margin:
            gaps.append(int(index))
    return np.array(gaps[1:], dtype=np.intp)


def _smooth(times: Times, period: float) -> Times:
    """Fit a piecewise linear clock through the medians of the timestamps, so that it follows slow drift."""
    index = np.arange(len(times))
    # Samples that arrive in a burst share one stamp, which is right only for the last of them.
    trusted = index[np.append(np.diff(times) > period / 4, True)]
    lateness = times[trusted] - trusted * period
    seconds = len(times) * period
    if seconds < 2 or len(trusted) < 8:
        return np.asarray(index * period + np.median(lateness))
    groups = np.array_split(np.arange(len(trusted)), min(max(round(seconds / WANDER_SECONDS), 2), len(trusted)))
    knots = np.array([np.median(trusted[group]) for group in groups])
    levels = np.array([np.median(lateness[group]) for group in groups])
    # Take out the overall slope first, or the medians would follow it rather than the jitter.
    slope = (levels[-1] - levels[0]) / (knots[-1] - knots[0])
    levels = np.array([np.median(lateness[group] - slope * trusted[group]) for group in groups])
    return np.asarray(index * (period + slope) + np.interp(index, knots, levels))
