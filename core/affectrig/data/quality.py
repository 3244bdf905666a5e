"""Flat and saturated signal: one rule for the live alarms, the closing verdict and scoring."""

import numpy as np

from affectrig.data.channels import Channel
from affectrig.data.recording import Samples

_FAST = ("eeg", "emg", "ecg", "eog")
_NEVER_CONSTANT = (*_FAST, "emg-envelope", "fnirs")
AT_RAIL = 0.2
"""The share of a window's samples at its extremes that counts as saturation."""
WHOLE_CYCLES_SECONDS = 0.1
"""Of either mains, so that hum cancels over it."""


def window_length(rate: float) -> int:
    """Half a second, and enough samples that they cannot be equal by chance."""
    return max(round(rate / 2), 50 if rate >= 50 else 10)


def is_watched(channel: Channel) -> bool:
    return channel.kind not in ("other", "trigger", "face") and "ambient" not in channel.name.lower()


def fault(values: Samples, channel: Channel, rate: float) -> str:
    """'flat', 'saturated' or 'not a number' if any window of the values is so; otherwise ''."""
    if not is_watched(channel) or not len(values):
        return ""
    if not np.isfinite(values).all():
        return "not a number"
    length = window_length(rate)
    if len(values) < length:
        return ""
    # The last window overlaps the one before, so that no sample goes unseen.
    windows = np.vstack([values[: len(values) // length * length].reshape(-1, length), values[-length:]])
    if channel.limits:
        beyond = (windows <= channel.limits[0]) | (windows >= channel.limits[1])
        if (beyond.mean(axis=1) >= AT_RAIL).any():
            return "saturated"
    low, high = windows.min(axis=1, keepdims=True), windows.max(axis=1, keepdims=True)
    if channel.kind in _NEVER_CONSTANT and (low == high).any():
        return "flat"
    if channel.kind in _FAST and length >= 50:
        for window in windows[((windows == low) | (windows == high)).mean(axis=1) >= AT_RAIL]:
            # A quiet signal on a coarse converter also sits at its extremes, but on few, even steps.
            levels = np.unique(window.astype(float))
            if len(levels) == 2 or np.ptp(levels) > 12 * np.diff(levels).min():
                return "saturated"
    return ""
