"""Detects flat, saturated and missing signal, alike for the live alarms, the closing summary and scoring."""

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
    if not is_watched(channel) or not len(values):
        return None
    length, properties = window_length(rate), channel.properties
    if properties.has_blinks:
        return "missing" if len(values) >= length and not (values > 0).any() else None
    if not np.isfinite(values).all():
        return "not a number"
    if len(values) < length:
        return None
    # The last window overlaps the one before, so that no sample goes unseen.
    windows = np.vstack([values[: len(values) // length * length].reshape(-1, length), values[-length:]])
    if channel.limits:
        beyond = (windows <= channel.limits[0]) | (windows >= channel.limits[1])
        if (beyond.mean(axis=1) >= AT_RAIL).any():
            return "saturated"
    low, high = windows.min(axis=1, keepdims=True), windows.max(axis=1, keepdims=True)
    if properties.always_varies and (low == high).any():
        return "flat"
    if properties.oscillates and length >= 50:
        for window in windows[((windows == low) | (windows == high)).mean(axis=1) >= AT_RAIL]:
            # A quiet signal on a coarse converter also sits at its extremes, but on few, even steps.
            levels = np.unique(window.astype(float))
            if len(levels) == 2 or np.ptp(levels) > 12 * np.diff(levels).min():
                return "saturated"
    return None
