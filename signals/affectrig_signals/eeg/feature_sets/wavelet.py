"""The energy and entropy of the levels of a db4 wavelet decomposition."""

import numpy as np
import pywt
from scipy import stats

from affectrig.data.recording import Samples

WAVELET_LEVELS = {"d4": 1, "d3": 2, "d2": 3}
"""Each level's index in a decomposition of four levels. At 128 Hz they cover 4–8, 8–16 and 16–32 Hz."""


def features(values: Samples, rate: float) -> dict[str, float]:
    """For each level, the log energy per sample and the normalised Shannon entropy of the coefficients' energies."""
    levels, found = pywt.wavedec(values - values.mean(), "db4", mode="periodization", level=4), {}
    for name, index in WAVELET_LEVELS.items():
        energy = levels[index] ** 2
        found[f"{name}_energy"] = float(np.log(energy.sum() / len(values)))
        found[f"{name}_entropy"] = float(stats.entropy(energy) / np.log(len(energy)))
    return found
