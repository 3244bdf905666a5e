"""Finds dropouts, pops and steps in raw EEG, and sets them apart from the rest."""

import numpy as np
from scipy import ndimage

from affectrig.data.quality import WHOLE_CYCLES_SECONDS, window_length
from affectrig.data.recording import Samples

WILD_MICROVOLTS, SETTLED_MICROVOLTS = 500, 30
WILD, SETTLED = 15, 3
"""Times the usual swing in half a second."""


def set_apart(microvolts: Samples, rate: float) -> tuple[Samples, Samples]:
    """The signal held level through each upset, without any step that it leaves; and the upsets by themselves."""
    smooth = ndimage.uniform_filter1d(microvolts, max(round(WHOLE_CYCLES_SECONDS * rate), 1))
    steps, wild, second = np.zeros(len(smooth)), np.zeros(len(smooth)), round(rate)
    upset = _upset(microvolts, smooth, window_length(rate))

    def level(start: int, stop: int) -> float:
        calm = smooth[max(start, 0) : stop][~upset[max(start, 0) : stop]]
        return float(np.median(calm)) if len(calm) else np.nan

    for (part,) in ndimage.find_objects(ndimage.label(upset)[0]) if not upset.all() else ():
        before, after = level(part.start - second, part.start), level(part.stop, part.stop + second)
        wild[part] = microvolts[part] - (after if np.isnan(before) else before)
        steps[part.stop : part.stop + 1] = np.nan_to_num(after - before)
    return microvolts - wild - np.cumsum(steps), wild


def _upset(microvolts: Samples, smooth: Samples, length: int) -> Samples:
    """Flat stretches and swings far beyond a usual blink's, each until the signal has settled again."""

    def swings_of(values: Samples) -> Samples:
        return np.asarray(ndimage.maximum_filter1d(values, length) - ndimage.minimum_filter1d(values, length))

    swings, flat = swings_of(smooth), ndimage.maximum_filter1d(swings_of(microvolts) == 0, 2 * length)
    usual = np.median(swings)
    wild = flat | (swings > max(WILD * usual, WILD_MICROVOLTS))
    stretches = ndimage.label(wild | (swings > max(SETTLED * usual, SETTLED_MICROVOLTS)))[0]
    return np.isin(stretches, np.unique(stretches[wild]))
