"""The null for continuous ratings. benchmarks/false_positives.py measures how often it finds what is not there."""

import numpy as np
import pandas as pd

from affectrig.data.recording import Samples
from affectrig.data.timeline import Indices
from affectrig_analysis.models.evaluation.comparison import fisher_z
from affectrig_analysis.models.evaluation.folds import Groups
from affectrig_analysis.models.evaluation.inference import WIDENING

SHIFTS = 999
CONSTANT = 1e-14
"""A variance that is only rounding."""


def shifted_correlations(rated: Samples, predicted: Samples, units: Groups, viewings: Indices, seed: int) -> Samples:
    """The mean r within clips for each circular shift of the ratings, with each clip shifted alike for everyone.

    The predictions stay fixed, so they must come from models that were not trained on what these ratings share.
    Their Fisher's z is widened, because each fold's ratings trained the other folds' models.
    """
    rated, predicted = centred(rated, viewings), centred(predicted, viewings)
    squares = np.array([np.bincount(units.participants, values**2) for values in (rated, predicted)])
    varies, norms = squares > CONSTANT * np.bincount(units.participants), np.sqrt(squares.prod(axis=0))
    shares = np.random.default_rng(seed).random((len(units.strata), SHIFTS))
    total = np.zeros(SHIFTS)
    for rows in pd.Series(viewings).groupby(viewings).indices.values():
        person = units.participants[rows[0]]
        if varies[:, person].all():
            spectrum = np.fft.rfft(rated[rows]) * np.fft.rfft(predicted[rows]).conj()
            by_shift = np.fft.irfft(spectrum, len(rows)) / norms[person]
            total += by_shift[(shares[units.stimuli[rows[0]]] * len(rows)).astype(int)]
    return np.asarray(np.tanh(WIDENING * fisher_z(total / max(varies[0].sum(), 1))))


def centred(values: Samples, groups: Indices) -> Samples:
    return np.asarray(values - (np.bincount(groups, values) / np.maximum(np.bincount(groups), 1))[groups])
