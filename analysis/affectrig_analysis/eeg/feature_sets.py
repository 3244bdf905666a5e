"""The further feature sets. Each takes one channel's cleaned signal during a stimulus."""

import warnings
from collections.abc import Callable
from itertools import combinations

import numpy as np
from scipy import signal, stats

from affectrig.recording import Samples
from affectrig_analysis.eeg.bands import BANDS, half_overlapping_seconds, log_band_power

Features = dict[str, float]

WAVELET_LEVELS = {"d4": 1, "d3": 2, "d2": 3}
"""At 128 Hz: 4–8, 8–16 and 16–32 Hz, with their places in a decomposition of four levels."""
CROSSING_ORDERS = 10
CROSSING_BANDS = {"alpha": (8, 12), "beta": (13, 30)}
MODES, HAF_MODES = 7, 4
NOISE_QUANTILE = 2.326


def statistics(values: Samples, rate: float) -> Features:
    """Picard's six. Her second difference is between samples that are two apart."""
    sd = float(values.std(ddof=1))
    first, second = (float(np.abs(values[lag:] - values[:-lag]).mean()) for lag in (1, 2))
    standardised = {"diff1_z": first / sd if sd else 0.0, "diff2_z": second / sd if sd else 0.0}
    return {"mean": float(values.mean()), "sd": sd, "diff1": first, "diff2": second} | standardised


def wavelet(values: Samples, rate: float) -> Features:
    """The logarithm of the energy for each sample, and Shannon's entropy of the coefficients' shares of it."""
    import pywt

    levels, found = pywt.wavedec(values - values.mean(), "db4", mode="periodization", level=4), {}
    for name, place in WAVELET_LEVELS.items():
        energy = levels[place] ** 2
        found[f"{name}_energy"] = float(np.log(energy.sum() / len(values)))
        found[f"{name}_entropy"] = float(stats.entropy(energy) / np.log(len(energy)))
    return found


def crossings(values: Samples, rate: float) -> list[float]:
    """Zero crossings a second: of the signal, of its difference, of that one's difference …"""
    differences = (np.diff(values - values.mean(), order) for order in range(CROSSING_ORDERS))
    return [rate * float(np.mean(np.diff(series >= 0))) for series in differences]


def higher_order_crossings(values: Samples, rate: float) -> Features:
    found: Features = {}
    for name, band in CROSSING_BANDS.items():
        # The edges would otherwise rule the higher differences.
        filtered = signal.sosfiltfilt(signal.butter(5, band, "bandpass", fs=rate, output="sos"), values)
        found |= {f"{name}_hoc{order}": count for order, count in enumerate(crossings(filtered, rate), 1)}
    return found


def modes_of(values: Samples) -> Samples:
    """Modes × samples, the fastest first, without the residue."""
    from emd.sift import sift

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return np.asarray(sift(values - values.mean(), max_imfs=MODES).T[:-1])


def stands_out(modes: Samples) -> Samples:
    """Wu and Huang's test at 99%: in white noise, energy times period is the same for all modes."""
    periods = modes.shape[1] / np.array([max(len(signal.find_peaks(mode)[0]), 1) for mode in modes])
    level = np.log(np.mean(modes**2, axis=1) * periods)
    # They take the first mode as the noise, but in filtered EEG it can be the strongest rhythm.
    return np.asarray(level > min(level[0], np.median(level)) + NOISE_QUANTILE * np.sqrt(2 * periods / modes.shape[1]))


def empirical_modes(values: Samples, rate: float) -> Features:
    modes = modes_of(values)
    kept = modes[stands_out(modes)] if len(modes) else modes
    return {"modes": float(len(kept))} | (statistics(kept.sum(axis=0), rate) if len(kept) else {})


def adaptive_filtering(values: Samples, rate: float) -> Features:
    """The crossings of each choice of modes. A classifier takes the choice that does best on its training rows."""
    modes, found = modes_of(values), Features()
    for size in range(1, HAF_MODES + 1):
        for choice in combinations(range(HAF_MODES), size):
            counts = crossings(modes[[mode for mode in choice if mode < len(modes)]].sum(axis=0), rate)
            name = "".join(str(mode + 1) for mode in choice)
            found |= {f"modes{name}_hoc{order}": count for order, count in enumerate(counts, 1)}
    return found


def beta_to_alpha(values: Samples, rate: float) -> Features:
    """Of the power in each band, which is its density times its width."""
    density = dict(zip(BANDS, np.exp(log_band_power(half_overlapping_seconds(values[None], rate))[0]), strict=True))
    beta, alpha = (density[band] * (BANDS[band][1] - BANDS[band][0]) for band in ("beta", "alpha"))
    return {"beta_alpha": float(beta / alpha)}


FEATURE_SETS: dict[str, Callable[[Samples, float], Features]] = {
    "statistics": statistics,
    "wavelet": wavelet,
    "hoc": higher_order_crossings,
    "emd": empirical_modes,
    "haf": adaptive_filtering,
    "beta_alpha": beta_to_alpha,
}
