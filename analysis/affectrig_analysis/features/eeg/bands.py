"""Band power and its asymmetry."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import signal

from affectrig.data.electrodes import frontal_pairs
from affectrig.data.recording import Samples

BANDS = {"theta": (4, 8), "slow_alpha": (8, 10), "alpha": (8, 12), "beta": (12, 30)}
"""Above the first frequency, up to and with the second."""
SHORT_SECONDS = 2.9
"""The logarithm of so little signal's power runs low, by up to 0.3. What it is compared with is then cut alike."""


def half_overlapping_seconds(values: Samples, rate: float) -> Samples:
    """Channels × samples to channels × windows × samples."""
    length = round(rate)
    return sliding_window_view(values, length, axis=1)[:, :: length // 2]


def log_band_power(windows: Samples, at_a_time: int | None = None) -> Samples:
    """Channels × bands: the natural logarithm of the mean density by Welch's method, in µV²/Hz.

    With `at_a_time`, the mean of those of every run of so many windows.
    """
    # A window is a second to within a sample, so its nth frequency is n Hz.
    density = signal.periodogram(windows, windows.shape[2], "hamming")[1]
    each = np.stack([density[..., low + 1 : high + 1].mean(axis=2) for low, high in BANDS.values()], axis=1)
    means = sliding_window_view(each, min(at_a_time or each.shape[2], each.shape[2]), axis=2).mean(axis=3)
    return np.asarray(np.log(np.where(means > 0, means, np.nan)).mean(axis=2))


def band_features(power: Samples, names: list[str]) -> dict[str, float]:
    rows = dict(zip(names, power, strict=True))
    rows |= {f"{left}-{right}": rows[right] - rows[left] for left, right in frontal_pairs(names)}
    return {
        f"{name}_{band}": float(value) for name, row in rows.items() for band, value in zip(BANDS, row, strict=True)
    }
