"""How well two traces agree, for each participant."""

import numpy as np

from affectrig.data.recording import Samples
from affectrig.data.timeline import Indices
from affectrig_analysis.models.evaluation.permutation import CONSTANT, centred


def mse(rated: Samples, predicted: Samples, people: Indices) -> Samples:
    return _means((rated - predicted) ** 2, people)


def correlation(rated: Samples, predicted: Samples, people: Indices, within: Indices | None = None) -> Samples:
    """Pearson's r about the means of `within`. It is 0 for a constant prediction, and missing for a constant rating."""
    rated, predicted = (centred(values, people if within is None else within) for values in (rated, predicted))
    spread, predicted_spread = _means(rated**2, people), _means(predicted**2, people)
    r = _means(rated * predicted, people) / np.sqrt(np.maximum(spread * predicted_spread, CONSTANT**2))
    return np.where(spread > CONSTANT, np.where(predicted_spread > CONSTANT, r, 0.0), np.nan)


def concordance(rated: Samples, predicted: Samples, people: Indices) -> Samples:
    """Lin's CCC."""
    covariance = _means(centred(rated, people) * centred(predicted, people), people)
    total = mse(rated, predicted, people) + 2 * covariance
    return np.asarray(2 * covariance / np.where(total > CONSTANT, total, np.nan))


def _means(values: Samples, groups: Indices) -> Samples:
    counts = np.bincount(groups)
    return np.asarray(np.bincount(groups, values) / np.where(counts, counts, np.nan))
