"""The haemodynamic response: the filters that keep it, and the two ways to model it."""

import warnings

import mne
import numpy as np
import pandas as pd
from scipy import stats

from affectrig.data.recording import Samples, Times

BAND_HZ, PAPER_LOW_PASS_HZ = (0.01, 0.2), 0.1
LONG_STIMULUS_SECONDS = 20.5
DRIFT_SECONDS = 300
"""The drift's polynomial gets one more degree for each."""
PEAK_SHAPE, UNDERSHOOT_SHAPE, UNDERSHOOT_SHARE = 6, 16, 1 / 6


def filtered(values: Samples, rate: float, recipe: str) -> Samples:
    """Along the last axis, with zero phase."""
    low, high = (None, PAPER_LOW_PASS_HZ) if recipe == "paper" else BAND_HZ
    level = values - values.mean(axis=-1, keepdims=True)
    # MNE's own transition band would let the pulse through.
    return np.asarray(mne.filter.filter_data(level, rate, low, high, h_trans_bandwidth=high, verbose="error"))


def filtered_for_long_stimuli(values: Samples, times: Times, shown: list[tuple[float, float]]) -> Samples:
    """The high-pass would take up to 40% off a response that lasts for minutes. A slow curve goes in its place.

    It is fitted beside a response to each stimulus, so that it takes none of those along.
    """
    seconds, rows = times[-1] - times[0], values.reshape(-1, len(times))
    spans = [span for span in shown if times[0] < span[1] and span[0] < times[-1]]
    degree = min(2 + int(seconds / DRIFT_SECONDS), max(len(spans), 1))
    drifts = np.polynomial.legendre.legvander(np.linspace(-1, 1, len(times)), degree)
    design = np.column_stack([drifts, *(expected_response(times, *span) for span in spans)])
    level = rows - (drifts @ np.linalg.lstsq(design, rows.T)[0][: degree + 1]).T
    rate, high = (len(times) - 1) / seconds, BAND_HZ[1]
    level = mne.filter.filter_data(level, rate, None, high, h_trans_bandwidth=high, verbose="error")
    return np.asarray(level.reshape(values.shape))


def without_scalp(values: Samples, scalp: Samples, expected: Samples, rate: float) -> Samples:
    """Optodes × HbO and HbR × samples, less the share of each one's short-separation signal that it holds.

    That share is fitted in the response's band, and beside the expected response, so that it takes none of that along.
    """
    in_band, scalp_in_band, response = (filtered(signal, rate, "default") for signal in (values, scalp, expected))
    shares = np.zeros(values.shape[:2])
    for place in np.ndindex(shares.shape):
        design = np.column_stack([scalp_in_band[place], response, np.ones(len(response))])
        # A scalp signal that is nothing but the response cannot be told from it, and is then fitted alone.
        if np.linalg.matrix_rank(design / np.maximum(np.linalg.norm(design, axis=0), 1e-30), tol=0.1) < 3:
            design = design[:, [0, 2]]
        shares[place] = np.linalg.lstsq(design, in_band[place])[0][0]
    return np.asarray(values - shares[..., None] * scalp)


def expected_response(times: Times, onset: float, offset: float) -> Samples:
    """The stimulus convolved with a double gamma. Under a long stimulus it settles at 1."""

    def risen(since: Times) -> Samples:
        peak, undershoot = (stats.gamma.cdf(since, shape) for shape in (PEAK_SHAPE, UNDERSHOOT_SHAPE))
        return np.asarray((peak - UNDERSHOOT_SHARE * undershoot) / (1 - UNDERSHOOT_SHARE))

    return risen(times - onset) - risen(times - offset)


def best_component(values: Samples, expected: Samples, seed: int = 0) -> Samples:
    """Of optodes × samples, what FastICA's component with the highest t against `expected` contributes."""
    from sklearn.decomposition import FastICA

    count = int(np.linalg.matrix_rank(values - values.mean(axis=1, keepdims=True)))
    if count < 2 or not expected.std():
        return values
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        ica = FastICA(count, random_state=seed)
        sources = ica.fit_transform(values.T).T
    # t rises with r, and a component's sign is arbitrary.
    best = int(np.abs(np.corrcoef(expected, sources)[0, 1:]).argmax())
    return np.outer(ica.mixing_[:, best], sources[best])


def trial_betas(values: Samples, times: Times, spans: list[tuple[float, float]]) -> Samples:
    """Channels × stimuli, from one GLM with a regressor for each, cosine drifts below 0.01 Hz, and AR(1) noise."""
    from mne_nirs.statistics import run_glm

    seconds = times[-1] - times[0]
    drifts = [np.cos(np.pi * k * (times - times[0]) / seconds) for k in range(1 + int(2 * seconds * BAND_HZ[0]))]
    design = pd.DataFrame(np.column_stack([*(expected_response(times, *span) for span in spans), *drifts]))
    names = [f"S{number}_D1 hbo" for number in range(1, len(values) + 1)]
    with mne.use_log_level("error"):
        raw = mne.io.RawArray(values, mne.create_info(names, (len(times) - 1) / seconds, "hbo"))
        fitted = run_glm(raw, design.rename(columns=str), noise_model="ar1")
    return np.array([np.ravel(theta)[: len(spans)] for theta in fitted.theta()])
