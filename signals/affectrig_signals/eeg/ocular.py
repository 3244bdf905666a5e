"""Ocular correction for event-related potentials: by ICA's eye components, or by regression on the EOG."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import ndimage

from affectrig.data.recording import Recording, Samples
from affectrig_signals.eeg.blinks import eye_activity, has_blink

MIN_ICA_CHANNELS = 8
"""With fewer electrodes, an eye component holds too much of the brain's signal."""
MIN_BLINKS = 10
"""With fewer, a regression would mostly fit the brain signal that the EOG also picks up."""


@dataclass(frozen=True)
class OcularCorrection:
    """The eyes' part of the EEG, as `topography @ unmixing @ raw`. It holds for any filter and any reference."""

    method: Literal["ica", "regression"]
    unmixing: Samples
    """Sources × the raw recording's columns, in µV."""
    topography: Samples
    """The raw recording's columns × sources."""


def fit_correction(
    method: Literal["ica", "regression"], unmixing: Samples, unreferenced: Samples, columns: list[int], width: int
) -> OcularCorrection:
    """Finds each channel's share of the sources by least squares.

    `unreferenced` is channels × samples, high-pass filtered at 1 Hz. Its rows, and the columns of `unmixing`, are these
    `columns` of a recording that has `width` of them.
    """
    full_unmixing, topography = np.zeros((len(unmixing), width)), np.zeros((width, len(unmixing)))
    full_unmixing[:, columns] = unmixing
    topography[columns] = np.linalg.lstsq((unmixing @ unreferenced).T, unreferenced.T)[0].T
    return OcularCorrection(method, full_unmixing, topography)


def blinking_samples(filtered: Recording, eog_rows: list[int]) -> tuple[list[int], Samples]:
    """The EOG channels that show enough blinks or saccades for a regression, and a mask of the samples in those."""
    rows, during = [], np.zeros(len(filtered.times), bool)
    for row in eog_rows:
        in_blink = has_blink([eye_activity(filtered, [row])], filtered.times, filtered.times)
        if ndimage.label(in_blink)[1] >= MIN_BLINKS:
            rows.append(row)
            during |= in_blink
    return rows, during
