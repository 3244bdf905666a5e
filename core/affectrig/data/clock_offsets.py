"""Moves a source's timestamps onto the recorder's clock."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import median_filter

from affectrig.data.recording import Times

RESET_SECONDS = 0.25
"""A larger step between two offsets is a clock reset, or a bad measurement."""
LEAST_STEP_SECONDS, LASTING = 0.01, 4
"""A smaller step is a clock correction if it stands out from the noise, and lasts for more than LASTING offsets."""


def synchronize(times: Times, offsets: NDArray[np.float64]) -> Times:
    """Add the clock offset to each timestamp, with a separate line fitted between each two clock resets.

    `offsets` has a row for each measurement: the source's time, the offset, and the samples written before it.
    """
    offsets = offsets[np.isfinite(offsets).all(axis=1)]
    if not len(offsets) or not len(times):
        return times
    noise = np.median(np.abs(np.diff(offsets[:, 1]))) if len(offsets) > 2 * LASTING else np.inf
    least = min(max(LEAST_STEP_SECONDS, 10 * noise), RESET_SECONDS)
    usual = median_filter(offsets[:, 1], 2 * LASTING + 1, mode="mirror")
    deviation = np.abs(offsets[:, 1] - usual)
    slow = (deviation > least / 2) & (deviation <= RESET_SECONDS) & (least < RESET_SECONDS)  # slow round trips
    offsets[slow, 1] = usual[slow]
    groups = np.split(offsets, np.flatnonzero(np.abs(np.diff(offsets[:, 1])) > least) + 1)
    clocks, starts = [groups[0]], [0]
    for group in groups[1:]:
        previous = clocks[-1]
        step = group[0, 1] - previous[-1, 1]
        if abs(step) <= (least if min(len(group), len(previous)) > LASTING else RESET_SECONDS):
            clocks[-1] = np.vstack([previous, group])
            continue
        # The samples that show a reset can be written a little before or after its offsets.
        first = max(int(previous[-2, 2]) if len(previous) > 1 else 0, starts[-1] + 1) - 1
        last = int(group[1, 2]) + 1 if len(group) > 1 else len(times)
        jumps = -np.sign(step) * np.diff(times[first:last])
        if len(jumps) and jumps.max() > (abs(step) / 2 if min(len(group), len(previous)) == 1 else 0):
            clocks.append(group)
            starts.append(first + int(jumps.argmax()) + 1)
        elif len(previous) == 1 and len(group) > 1:
            clocks[-1] = group
        elif len(group) > 1:
            clocks.append(group)
            starts.append(max(int(group[0, 2]), starts[-1]))
    result = times.copy()
    for clock, (start, stop) in zip(clocks, pairwise([*starts, len(times)]), strict=True):
        result[start:stop] += _offset_at(times[start:stop], clock[:, 0], clock[:, 1])
    return result


def _offset_at(times: Times, measured_at: Times, values: Times) -> Times:
    """Evaluate a robust line through the offsets, which a few slow round trips do not move."""
    half = len(values) // 2
    spans = measured_at[-half:] - measured_at[:half] if half >= 2 else np.zeros(0)
    slope = np.median((values[-half:] - values[:half]) / spans) if len(spans) and spans.min() > 0 else 0.0
    level = np.median(values - slope * (measured_at - measured_at[0]))
    return np.asarray(level + slope * (times - measured_at[0]))
