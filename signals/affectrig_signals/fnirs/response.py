"""Models the haemodynamic response to a stimulus, and measures it with a GLM or with summary statistics."""

import mne
import numpy as np
import pandas as pd
from scipy.special import gammainc

from affectrig.data.recording import Samples, Times

Spans = list[tuple[float, float]]
"""The onset and offset of each stimulus, in seconds on the recording's clock."""
PEAK_SHAPE, UNDERSHOOT_SHAPE, UNDERSHOOT_RATIO = 6, 16, 1 / 6
GLM_DRIFT_HZ = 0.01


def expected_response(times: Times, onset: float, offset: float) -> Samples:
    """The stimulus's boxcar, convolved with SPM's double-gamma response function. Its plateau is 1."""

    def step_response(elapsed: Times) -> Samples:
        peak, undershoot = (gammainc(shape, np.maximum(elapsed, 0)) for shape in (PEAK_SHAPE, UNDERSHOOT_SHAPE))
        return np.asarray((peak - UNDERSHOOT_RATIO * undershoot) / (1 - UNDERSHOOT_RATIO))

    return step_response(times - onset) - step_response(times - offset)


def glm_betas(values: Samples, times: Times, stimuli: Spans) -> Samples:
    """Fits one GLM to channels × evenly spaced samples, and returns the betas as channels × stimuli.

    The model has a regressor for each stimulus, cosine drifts below 0.01 Hz, and AR(1) noise.
    """
    from mne_nirs.statistics import run_glm

    seconds = times[-1] - times[0]
    drifts = [np.cos(np.pi * k * (times - times[0]) / seconds) for k in range(1 + int(2 * seconds * GLM_DRIFT_HZ))]
    design = pd.DataFrame(np.column_stack([*(expected_response(times, *span) for span in stimuli), *drifts]))
    names = [f"S{number}_D1 hbo" for number in range(1, len(values) + 1)]
    with mne.use_log_level("error"):
        raw = mne.io.RawArray(values, mne.create_info(names, (len(times) - 1) / seconds, "hbo"))
        fitted = run_glm(raw, design.rename(columns=str), noise_model="ar1")
    return np.array([np.ravel(theta)[: len(stimuli)] for theta in fitted.theta()])


def summary_features(optode_name: str, micromolar: Samples) -> dict[str, float]:
    """Six statistics of HbO, HbR, their sum and their difference, from one optode's HbO and HbR × samples."""
    hbo, hbr = micromolar
    values = np.array([hbo, hbr, hbo + hbr, hbo - hbr])
    statistics = {"mean": values.mean(axis=1), "median": np.median(values, axis=1), "sd": values.std(axis=1, ddof=1)}
    statistics |= {"max": values.max(axis=1), "min": values.min(axis=1), "range": np.ptp(values, axis=1)}
    return {
        f"{optode_name}_{signal}_{name}": float(by_signal[row])
        for row, signal in enumerate(("hbo", "hbr", "hbt", "oxy"))
        for name, by_signal in statistics.items()
    }
