"""The window features of Kawamura et al. (2024): six statistics of each channel's one-second means."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from affectrig.data.recording import Samples
from affectrig_analysis.features.trials import WINDOW_SECONDS

SEQUENCE_WINDOWS = 10
"""The number of consecutive windows in one input sequence of the LSTM."""
STATISTICS = ("mean", "max", "min", "sd", "kurtosis", "skewness")


def feature_names(channels: list[str]) -> list[str]:
    return [f"{channel}_{statistic}" for channel in channels for statistic in STATISTICS]


def window_features(seconds: Samples) -> Samples:
    """Turn seconds × channels into windows × features. A channel's features are NaN if its window lacks a second."""
    windows = sliding_window_view(seconds, WINDOW_SECONDS, axis=0)
    mean = windows.mean(axis=2)
    second, third, fourth = (((windows - mean[..., None]) ** power).mean(axis=2) for power in (2, 3, 4))
    constant = second <= (1e-12 * mean) ** 2
    divisor = np.where(constant, 1, second)
    statistics = (
        mean,
        windows.max(axis=2),
        windows.min(axis=2),
        windows.std(axis=2, ddof=1),
        np.where(constant, 0, fourth / divisor**2 - 3),
        np.where(constant, 0, third / divisor**1.5),
    )
    return np.stack(statistics, axis=2).reshape(len(windows), -1)
