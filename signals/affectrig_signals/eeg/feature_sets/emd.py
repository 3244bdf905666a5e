"""Empirical mode decomposition, and the statistics of the modes that differ from white noise."""

import warnings

import numpy as np
from emd.sift import sift
from scipy import signal

from affectrig.data.recording import Samples
from affectrig_signals.eeg.feature_sets import statistics

MODES = 7
NOISE_QUANTILE = 2.326


def empirical_modes(values: Samples) -> Samples:
    """The intrinsic mode functions as modes × samples, the fastest first and without the residue."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return np.asarray(sift(values - values.mean(), max_imfs=MODES).T[:-1])


def differs_from_noise(modes: Samples) -> Samples:
    """Wu and Huang's test of each mode at 99%. In white noise, energy times period is the same for all modes."""
    periods = modes.shape[1] / np.array([max(len(signal.find_peaks(mode)[0]), 1) for mode in modes])
    level = np.log(np.mean(modes**2, axis=1) * periods)
    # They take the first mode as the noise, but in filtered EEG it can be the strongest rhythm.
    return np.asarray(level > min(level[0], np.median(level)) + NOISE_QUANTILE * np.sqrt(2 * periods / modes.shape[1]))


def features(values: Samples, rate: float) -> dict[str, float]:
    """The number of modes that differ from noise, and Picard's six statistics of their sum."""
    modes = empirical_modes(values)
    kept = modes[differs_from_noise(modes)] if len(modes) else modes
    return {"modes": float(len(kept))} | (statistics.features(kept.sum(axis=0), rate) if len(kept) else {})
