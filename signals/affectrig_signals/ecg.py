"""Heart rate from the ECG."""

import warnings

import numpy as np
from scipy import ndimage

from affectrig.data.recording import Samples
from affectrig_signals.filtering import interpolate_missing

PLAUSIBLE_BPM = (30, 220)
MAX_DEVIATION = 0.3
"""An interval whose rate differs by this share from its neighbours' median comes from a missed or a false beat."""
MIN_SECONDS = 10


def heart_rate(ecg: Samples, rate: float, mains_hz: float) -> Samples:
    """The heart rate in beats per minute at each sample of one unbroken segment.

    Each sample has the rate of the R–R interval that it lies in, or NaN if that interval is implausible.
    """
    bpm = np.full(len(ecg), np.nan)
    if len(ecg) < MIN_SECONDS * rate or len(beats := _r_peaks(interpolate_missing(ecg), rate, mains_hz)) <= 5:
        return bpm
    rates = 60 * rate / np.diff(beats)
    irregular = np.abs(rates / ndimage.median_filter(rates, 11, mode="mirror") - 1) > MAX_DEVIATION
    # Noise gives a few regular intervals by chance, so those among many irregular ones are rejected too.
    in_noise = ndimage.uniform_filter1d(irregular.astype(float), 21) > 0.2
    rejected = irregular | in_noise | (rates < PLAUSIBLE_BPM[0]) | (rates > PLAUSIBLE_BPM[1])
    bpm[beats[0] : beats[-1]] = np.repeat(np.where(rejected, np.nan, rates), np.diff(beats))
    return bpm


def _r_peaks(ecg: Samples, rate: float, mains_hz: float) -> Samples:
    """The indices of the R peaks that NeuroKit2 finds, whichever way round the leads were attached."""
    import neurokit2

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a detached lead has no beats, which the result already shows
        cleaned, length = neurokit2.ecg_clean(ecg, sampling_rate=round(rate), powerline=mains_hz), round(2 * rate)
        pieces = cleaned[: len(cleaned) // length * length].reshape(-1, length)
        upright = cleaned if np.median(pieces.max(axis=1) + pieces.min(axis=1)) >= 0 else -cleaned
        return np.asarray(neurokit2.ecg_findpeaks(upright, sampling_rate=round(rate))["ECG_R_Peaks"], int)
