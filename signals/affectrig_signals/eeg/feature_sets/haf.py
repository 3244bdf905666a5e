"""Hybrid adaptive filtering: higher-order crossings of chosen empirical modes."""

import math
from itertools import combinations

from affectrig.data.recording import Samples
from affectrig_signals.eeg.feature_sets.emd import empirical_modes
from affectrig_signals.eeg.feature_sets.hoc import crossings

HAF_MODES = 4


def features(values: Samples, rate: float) -> dict[str, float]:
    """The crossings of each combination of modes. A classifier selects the best one on its training data."""
    modes, found = empirical_modes(values), dict[str, float]()
    for size in range(1, HAF_MODES + 1):
        for choice in combinations(range(HAF_MODES), size):
            present = [mode for mode in choice if mode < len(modes)]
            counts = [count if present else math.nan for count in crossings(modes[present].sum(axis=0), rate)]
            name = "".join(str(mode + 1) for mode in choice)
            found |= {f"modes{name}_hoc{order}": count for order, count in enumerate(counts, 1)}
    return found
