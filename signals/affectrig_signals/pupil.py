"""Pupil size: blinks are interpolated and the signal is smoothed, after Kret and Sjak-Shie (2019)."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from affectrig.data.recording import Samples
from affectrig_signals.filtering import Filter, interpolate_missing

SPEED_MADS = 16
"""A sample is invalid if the size changes to or from it this many median absolute deviations faster than usual."""
MARGIN_SECONDS = 0.1
"""The eyelid covers part of the pupil for this long before and after the tracker loses it."""
LONGEST_BLINK_SECONDS = 0.5
LOW_PASS = Filter(high=4, method="butterworth")


@dataclass(frozen=True)
class CleanedPupil:
    size: Samples
    """The size at every sample, with all gaps interpolated linearly."""
    is_lost: Samples
    """Whether each sample lies in a gap that is too long to be a blink."""


def clean_pupil(raw: Samples, rate: float, low_pass: Filter = LOW_PASS) -> CleanedPupil:
    """Clean one eye's size in one unbroken segment. Trackers mark a lost pupil as NaN, 0 or -1."""
    values = np.where(raw > 0, raw, np.nan)
    margin = round(MARGIN_SECONDS * rate)
    is_gap = ndimage.maximum_filter1d(np.isnan(values) | _changes_too_fast(values), 2 * margin + 1)
    gaps = ndimage.label(is_gap)[0]
    is_long = np.bincount(gaps) > LONGEST_BLINK_SECONDS * rate + 2 * margin
    size = interpolate_missing(np.where(is_gap, np.nan, values))
    return CleanedPupil(low_pass.limited_to(rate).apply(size, rate), is_gap & (is_long[gaps] | is_gap.all()))


def _changes_too_fast(values: Samples) -> Samples:
    steps = np.abs(np.diff(values))
    # A coarse or a repeated value often does not change at all, which says nothing of the usual speed.
    if not len(usual := steps[steps > 0]):
        return np.zeros(len(values), bool)
    median = np.median(usual)
    is_fast = steps > median + SPEED_MADS * max(np.median(np.abs(usual - median)), median / 2)
    return np.asarray(np.r_[is_fast, False] | np.r_[False, is_fast])
