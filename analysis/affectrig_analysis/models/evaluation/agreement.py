"""Measures of agreement between two series, computed for many groups at once.

`groups` gives each sample the number of its group, such as its participant, counted from 0. The measures return one
value for each group.
"""

import numpy as np

from affectrig.data.recording import Samples
from affectrig.data.timeline import Indices

CONSTANT = 1e-14
"""A series whose variance is below this is constant, apart from rounding errors."""


def mse(rated: Samples, predicted: Samples, groups: Indices) -> Samples:
    """Return the mean squared error."""
    return _means((rated - predicted) ** 2, groups)


def correlation(rated: Samples, predicted: Samples, groups: Indices, within: Indices | None = None) -> Samples:
    """Return Pearson's r. It is 0 for a constant prediction, and NaN for a constant rating.

    If `within` numbers finer groups, such as clips, the mean of each of those is removed first.
    """
    rated, predicted = (centred(values, groups if within is None else within) for values in (rated, predicted))
    variance, predicted_variance = _means(rated**2, groups), _means(predicted**2, groups)
    r = _means(rated * predicted, groups) / np.sqrt(np.maximum(variance * predicted_variance, CONSTANT**2))
    return np.where(variance > CONSTANT, np.where(predicted_variance > CONSTANT, r, 0.0), np.nan)


def concordance(rated: Samples, predicted: Samples, groups: Indices) -> Samples:
    """Return Lin's concordance correlation coefficient (CCC)."""
    covariance = _means(centred(rated, groups) * centred(predicted, groups), groups)
    total = mse(rated, predicted, groups) + 2 * covariance
    return np.asarray(2 * covariance / np.where(total > CONSTANT, total, np.nan))


def centred(values: Samples, groups: Indices) -> Samples:
    """Subtract from each value the mean of its group."""
    return np.asarray(values - _means(values, groups)[groups])


def _means(values: Samples, groups: Indices) -> Samples:
    counts = np.bincount(groups)
    return np.asarray(np.bincount(groups, values) / np.where(counts, counts, np.nan))
