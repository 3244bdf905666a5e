"""The levels of a db4 wavelet decomposition."""

import numpy as np
import pywt
from scipy import stats

from affectrig.data.recording import Samples

WAVELET_LEVELS = {"d4": 1, "d3": 2, "d2": 3}
"""At 128 Hz: 4–8, 8–16 and 16–32 Hz, with their places in a decomposition of four levels."""


def features(values: Samples, rate: float) -> dict[str, float]:
    """The logarithm of the energy for each sample, and Shannon's entropy of the coefficients' shares of it."""
    levels, found = pywt.wavedec(values - values.mean(), "db4", mode="periodization", level=4), {}
    for name, place in WAVELET_LEVELS.items():
        energy = levels[place] ** 2
        found[f"{name}_energy"] = float(np.log(energy.sum() / len(values)))
        found[f"{name}_entropy"] = float(stats.entropy(energy) / np.log(len(energy)))
    return found
