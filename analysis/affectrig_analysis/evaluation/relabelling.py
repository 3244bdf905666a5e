"""The null for classes: labels are swapped between stimuli, alike for everyone, and the model is fitted again."""

import numpy as np
import pandas as pd

from affectrig.timeline import Indices
from affectrig_analysis.evaluation.folds import HeldOut, Units, stimulus_groups


def relabellings(classes: Indices, units: Units, held_out: HeldOut, count: int, seed: int) -> Indices:
    """Count × rows. Where stimuli are held out, swaps stay within their groups, which so keep their balance."""
    rng, stimuli = np.random.default_rng(seed), len(units.strata)
    groups = stimulus_groups(units) if held_out in ("stimulus", "both") else [tuple(range(stimuli))]
    # If labels belong to stimuli that people share, it does not matter who saw which.
    by_stimulus = pd.Series(classes).groupby(units.stimuli).nunique().max() == 1 and len(classes) >= 2 * stimuli
    owners = np.zeros_like(units.participants) if by_stimulus else units.participants
    known = np.full((owners.max() + 1, stimuli), -1, np.int8)
    known[owners, units.stimuli] = classes
    drawn = np.empty((count, len(classes)), np.intp)
    for row in drawn:
        swap = np.arange(stimuli)
        for group in groups:
            swap[list(group)] = rng.permutation(group)
        partners = swap[units.stimuli]
        # Someone who lacks that stimulus takes the next along the swap's cycle that they have.
        while len(lacking := np.flatnonzero(known[owners, partners] < 0)):
            partners[lacking] = swap[partners[lacking]]
        row[:] = np.where(partners == units.stimuli, classes, known[owners, partners])
    return drawn
