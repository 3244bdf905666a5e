"""The window features of Kawamura et al. (2024): six statistics of each channel's one-second means."""

import numpy as np

from affectrig.data.recording import Samples
from affectrig.data.timeline import Indices
from affectrig_analysis.features.trials import WINDOW_SECONDS

SEQUENCE_WINDOWS = 10
"""The number of consecutive windows in one input sequence of the LSTM."""
STATISTICS = ("mean", "max", "min", "sd", "kurtosis", "skewness")
VALUES_AT_ONCE = 50_000
"""Windows are computed in batches of this size, which fit in the processor's cache."""


def feature_names(channels: list[str]) -> list[str]:
    return [f"{channel}_{statistic}" for channel in channels for statistic in STATISTICS]


def window_features(signals: Samples, starts: Indices | None = None) -> Samples:
    """Turn seconds × channels into windows × features. A channel's features are NaN if its window lacks a second.

    `starts` gives the first second of each window that is wanted. By default that is every window.
    """
    starts = np.arange(len(signals) - WINDOW_SECONDS + 1) if starts is None else starts
    features = np.empty((len(starts), signals.shape[1], len(STATISTICS)))
    size = max(VALUES_AT_ONCE // (WINDOW_SECONDS * signals.shape[1]), 1)
    for batch in (slice(first, first + size) for first in range(0, len(starts), size)):
        features[batch] = _statistics(signals.take(starts[batch] + np.arange(WINDOW_SECONDS)[:, None], axis=0))
    return features.reshape(len(starts), signals.shape[1] * len(STATISTICS))


def _statistics(windows: Samples) -> Samples:
    """Turn seconds × windows × channels into windows × channels × statistics."""
    mean = windows.mean(axis=0)
    deviations = windows - mean
    squares = deviations * deviations
    second, third, fourth = ((squares * factor).mean(axis=0) for factor in (1, deviations, squares))
    constant = second <= (1e-12 * mean) ** 2
    divisor = np.where(constant, 1, second)
    statistics = (
        mean,
        windows.max(axis=0),
        windows.min(axis=0),
        np.sqrt(second * WINDOW_SECONDS / (WINDOW_SECONDS - 1)),
        np.where(constant, 0, fourth / divisor**2 - 3),
        np.where(constant, 0, third / (divisor * np.sqrt(divisor))),
    )
    return np.stack(statistics, axis=2)
