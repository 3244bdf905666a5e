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
    (hbo, hbr), features = micromolar, dict[str, float]()
    for signal, values in {"hbo": hbo, "hbr": hbr, "hbt": hbo + hbr, "oxy": hbo - hbr}.items():
        statistics = {"mean": values.mean(), "median": np.median(values), "sd": values.std(ddof=1)}
        statistics |= {"max": values.max(), "min": values.min(), "range": np.ptp(values)}
        features |= {f"{optode_name}_{signal}_{name}": float(value) for name, value in statistics.items()}
    return features
