"""Permutation tests. benchmarks/false_positives.py measures how often each finds what is not there."""

import numpy as np
import pandas as pd

from affectrig.recording import Samples
from affectrig.timeline import Indices
from affectrig_analysis.evaluation.folds import Units
from affectrig_analysis.evaluation.model_rows import WIDENING

SHIFTS = 999


def p_value(observed: float, null: Samples) -> float:
    return float((1 + np.sum(null >= observed - 1e-12)) / (1 + len(null)))


def shift_test(rated: Samples, predicted: Samples, units: Units, viewings: Indices, seed: int) -> float:
    """For the mean r within clips, against ratings that are shifted circularly: each clip alike for everyone.

    The predictions stay fixed, so they must come from models that were not trained on what these ratings share.
    """
    rated, predicted = centred(rated, viewings), centred(predicted, viewings)
    norms = np.sqrt(np.bincount(units.participants, rated**2) * np.bincount(units.participants, predicted**2))
    shares = np.random.default_rng(seed).random((len(units.strata), SHIFTS))
    observed, null = 0.0, np.zeros(SHIFTS)
    for rows in pd.Series(viewings).groupby(viewings).indices.values():
        if (norm := norms[units.participants[rows[0]]]) > 1e-9:
            spectrum = np.fft.rfft(rated[rows]) * np.fft.rfft(predicted[rows]).conj()
            by_shift = np.fft.irfft(spectrum, len(rows)) / norm
            observed += by_shift[0]
            null += by_shift[(shares[units.stimuli[rows[0]]] * len(rows)).astype(int)]
    return p_value(observed, null * WIDENING)


def centred(values: Samples, groups: Indices) -> Samples:
    return np.asarray(values - (np.bincount(groups, values) / np.maximum(np.bincount(groups), 1))[groups])
