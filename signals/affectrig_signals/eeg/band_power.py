"""The one definition of EEG band power: the logarithm of Welch's mean spectral density in a band."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import signal

from affectrig.config.measure_channels import UnmeasurableError
from affectrig.data.recording import Samples

Band = tuple[float, float]

BANDS = {"theta": (4, 8), "slow_alpha": (8, 10), "alpha": (8, 12), "beta": (12, 30)}
"""The standard bands in Hz. An edge that two bands share belongs to the lower one."""
STANDARD_BINS = [(low + 1, high) for low, high in BANDS.values()]
"""The first and the last frequency of each standard band in the spectrum of a one-second window."""
SHORT_SECONDS = 2.9
"""The log power of less signal than this is biased low, by up to 0.3. What it is compared with must be cut alike."""


def log_band_power(windows: Samples, rate: float, bands: Sequence[Band], group_size: int | None = None) -> Samples:
    """Channels × bands: the natural logarithm of the mean spectral density in µV²/Hz, with a Hamming taper.

    `windows` is channels × windows × samples. A band includes both of its edges, as in MNE. With `group_size`, the
    logarithm is taken for every run of so many windows and then averaged, which gives it the bias of a shorter signal.
    """
    count, length = windows.shape[1:]
    seconds = length / rate
    if abs(length - round(seconds) * rate) <= 0.5:  # a measured rate must not move a frequency out of its band
        seconds = round(seconds)
    density, densities = signal.periodogram(windows, rate, "hamming")[1], []
    for low, high in bands:
        inside = density[..., math.ceil(low * seconds - 0.1) : math.floor(high * seconds + 0.1) + 1]
        if not inside.shape[2]:
            raise UnmeasurableError("the band is too narrow for the window")
        densities.append(inside.mean(axis=2))
    means = sliding_window_view(np.stack(densities, axis=1), min(group_size or count, count), axis=2).mean(axis=3)
    return np.asarray(np.log(np.where(means > 0, means, np.nan)).mean(axis=2))
