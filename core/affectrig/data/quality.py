"""Detects flat, saturated and missing signal, alike for the live alarms, the closing summary and scoring."""

from collections.abc import Sequence

import numpy as np

from affectrig.data.channels import Channel
from affectrig.data.recording import Samples

AT_RAIL = 0.2
"""The share of a window's samples at its extremes that counts as saturation."""
WHOLE_CYCLES_SECONDS = 0.1
"""This time holds whole cycles of both 50 Hz and 60 Hz, so line noise averages out over it."""


def window_length(rate: float) -> int:
    """Return the samples in one judged window: half a second, and too many to be equal by chance."""
    return max(round(rate / 2), 50 if rate >= 50 else 10)


def is_watched(channel: Channel) -> bool:
    """Whether the quality of this channel is judged. An optode's ambient light is rightly constant."""
    return channel.properties.is_monitored and "ambient" not in channel.name.lower()


def fault(values: Samples, channel: Channel, rate: float) -> str | None:
    """Return 'flat', 'saturated', 'missing' or 'not a number' if any window of the values is so, and else None."""
    return faults(values[None], [channel], rate)[0]


def faults(values: Samples, channels: Sequence[Channel], rate: float) -> list[str | None]:
    """Do what `fault` does for each row of channels × samples. A dense montage is judged many times faster at once."""
    length, count = window_length(rate), values.shape[1]
    is_finite, windows = np.asarray(np.isfinite(values).all(axis=1)), np.zeros((len(values), 0, length))
    if count >= length:
        # The last window overlaps the one before, so that no sample goes unseen.
        windows = np.hstack([values[:, : count // length * length], values[:, -length:]])
        windows = windows.reshape(len(values), -1, length)
    low, high = windows.min(axis=2, keepdims=True), windows.max(axis=2, keepdims=True)
    at_extremes = ((windows == low) | (windows == high)).sum(axis=2, dtype=np.int32) >= AT_RAIL * length
    is_flat, may_clip = (low == high).any(axis=(1, 2)), at_extremes.any(axis=1)

    def fault_of(row: int, channel: Channel) -> str | None:
        properties = channel.properties
        if properties.has_blinks:
            return "missing" if count >= length and not (values[row] > 0).any() else None
        if not is_finite[row]:
            return "not a number"
        if channel.limits:
            beyond = (windows[row] <= channel.limits[0]) | (windows[row] >= channel.limits[1])
            if beyond.any() and (beyond.mean(axis=1) >= AT_RAIL).any():
                return "saturated"
        if properties.always_varies and is_flat[row]:
            return "flat"
        if properties.oscillates and length >= 50 and may_clip[row]:
            return "saturated" if any(map(_is_clipped, windows[row, at_extremes[row]])) else None
        return None

    return [fault_of(row, channel) if is_watched(channel) else None for row, channel in enumerate(channels)]


def _is_clipped(window: Samples) -> bool:
    """A quiet signal on a coarse converter also sits at its extremes, but on few, even steps."""
    levels = np.unique(window.astype(float))
    return bool(len(levels) == 2 or np.ptp(levels) > 12 * np.diff(levels).min())
