"""Heartbeats from the ECG or the pulse (PPG), with heart rate and its variability."""

import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import interpolate, ndimage, signal

from affectrig.config.measure_channels import UnmeasurableError
from affectrig.data.recording import Samples
from affectrig_signals.filtering import interpolate_missing

PLAUSIBLE_BPM = (30, 220)
MAX_DEVIATION = 0.3
"""An interval whose rate differs by this share from its neighbours' median comes from a missed or a false beat."""
MIN_SECONDS = 10
MIN_NORMAL_SHARE = 0.8
"""Heart rate variability needs this share of its window to lie between normal beats."""
HIGH_FREQUENCY_HZ = (0.15, 0.4)
TACHOGRAM_HZ, WELCH_SECONDS = 4, 60


@dataclass(frozen=True)
class Beats:
    """The heartbeats of one unbroken segment."""

    positions: Samples
    """Each beat's position in samples. It is interpolated between them, so that a low rate adds no variability."""
    rate: float
    is_plausible: Samples
    """For each interval between two beats, whether it can be a true one."""

    @property
    def intervals(self) -> Samples:
        """In seconds."""
        return np.asarray(np.diff(self.positions) / self.rate)

    def heart_rate(self, length: int) -> Samples:
        """For each sample, the beats per minute of the interval that it lies in, or NaN if that is implausible."""
        bpm, edges = np.full(length, np.nan), self.positions.round().astype(int)
        if len(edges):
            bpm[edges[0] : edges[-1]] = np.repeat(
                np.where(self.is_plausible, 60 / self.intervals, np.nan), np.diff(edges)
            )
        return bpm

    @cached_property
    def is_normal(self) -> Samples:
        """For each interval, whether it lies between two normal beats, by Lipponen and Tarvainen's (2019) rules."""
        import neurokit2

        if not len(self.positions):
            return self.is_plausible
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # a perfectly regular rhythm divides by zero, and has no artifact
            found = neurokit2.signal_fixpeaks((1000 * self.positions / self.rate).round(), 1000, iterative=False)[0]
        is_normal_beat = np.ones(len(self.positions), bool)
        is_normal_beat[[int(n) for kind in ("ectopic", "missed", "extra", "longshort") for n in found[kind]]] = False
        return np.asarray(self.is_plausible & is_normal_beat[1:] & is_normal_beat[:-1])


def find_beats(values: Samples, rate: float, mains_hz: float, is_pulse: bool = False) -> Beats:
    """Finds the R peaks of an ECG, or the systolic peaks of a pulse, with NeuroKit2."""
    none = Beats(np.zeros(0), rate, np.zeros(0, bool))
    if len(values) < MIN_SECONDS * rate:
        return none
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a detached sensor has no beats, which the result already shows
        filled = interpolate_missing(values)
        cleaned, peaks = _systolic_peaks(filled, rate) if is_pulse else _r_peaks(filled, rate, mains_hz)
    if len(peaks := peaks[(peaks > 0) & (peaks < len(values) - 1)]) <= 5:
        return none
    before, at, after = cleaned[peaks - 1], cleaned[peaks], cleaned[peaks + 1]
    curvature = np.minimum(before - 2 * at + after, -np.finfo(float).tiny)
    positions = peaks + np.clip(before - after, curvature, -curvature) / (2 * curvature)  # the vertex of a parabola
    rates = 60 * rate / np.diff(positions)
    irregular = np.abs(rates / ndimage.median_filter(rates, 11, mode="mirror") - 1) > MAX_DEVIATION
    # Noise gives a few regular intervals by chance, so those among many irregular ones are rejected too.
    in_noise = ndimage.uniform_filter1d(irregular.astype(float), 21) > 0.2
    return Beats(positions, rate, ~irregular & ~in_noise & (rates >= PLAUSIBLE_BPM[0]) & (rates <= PLAUSIBLE_BPM[1]))


def variability(beats: Beats, part: slice, statistic: str) -> float:
    """`rmssd` or `sdnn` in ms, or `hf_power` in ms², of the normal intervals that lie within these samples."""
    inside = (beats.positions[:-1] >= part.start) & (beats.positions[1:] < part.stop)
    milliseconds = np.where(beats.is_normal & inside, 1000 * beats.intervals, np.nan)
    # The beats at the window's edges take up to two intervals from it.
    seconds = (part.stop - part.start) / beats.rate - 2 * np.median(beats.intervals if inside.any() else 0)
    if not inside.any() or np.nansum(milliseconds) / 1000 < MIN_NORMAL_SHARE * seconds:
        raise UnmeasurableError(f"under {MIN_NORMAL_SHARE:.0%} of the window lies between normal heartbeats")
    if statistic == "rmssd":
        return float(np.sqrt(np.nanmean(np.diff(milliseconds) ** 2)))
    if statistic == "sdnn":
        return float(np.nanstd(milliseconds, ddof=1))
    known = np.isfinite(milliseconds)
    times = beats.positions[1:][known] / beats.rate
    even = interpolate.CubicSpline(times, milliseconds[known])(np.arange(times[0], times[-1], 1 / TACHOGRAM_HZ))
    length = min(WELCH_SECONDS * TACHOGRAM_HZ, len(even))
    hz, density = signal.welch(even, TACHOGRAM_HZ, nperseg=length, nfft=4096, detrend="linear")
    return float(density[(hz >= HIGH_FREQUENCY_HZ[0]) & (hz < HIGH_FREQUENCY_HZ[1])].sum() * hz[1])


def _r_peaks(ecg: Samples, rate: float, mains_hz: float) -> tuple[Samples, Samples]:
    """The cleaned signal and its peaks, whichever way round the leads were attached."""
    import neurokit2

    cleaned = neurokit2.ecg_clean(ecg, sampling_rate=round(rate), powerline=mains_hz)
    upright = cleaned if _asymmetry(cleaned, rate) >= 0 else -cleaned
    return upright, np.asarray(neurokit2.ecg_findpeaks(upright, sampling_rate=round(rate))["ECG_R_Peaks"], int)


def _systolic_peaks(pulse: Samples, rate: float) -> tuple[Samples, Samples]:
    """Sensors that report the light itself have the pulse upside down.

    An upright one rises faster than it falls. A sensor's high-pass filter can hide that, but leaves narrow, tall peaks.
    """
    import neurokit2

    cleaned = neurokit2.ppg_clean(pulse, sampling_rate=round(rate))
    upright = cleaned if _asymmetry(np.diff(cleaned), rate) + _asymmetry(cleaned, rate) >= 0 else -cleaned
    try:
        return upright, np.asarray(neurokit2.ppg_findpeaks(upright, sampling_rate=round(rate))["PPG_Peaks"], int)
    except IndexError:  # NeuroKit2 fails so on a signal without any pulse
        return upright, np.zeros(0, int)


def _asymmetry(values: Samples, rate: float) -> float:
    """From -1 to 1: how much further a typical 2 s of the signal reaches above zero than below it."""
    length = round(2 * rate)
    pieces = values[: len(values) // length * length].reshape(-1, length)
    highs, lows = pieces.max(axis=1), pieces.min(axis=1)
    return float(np.median((highs + lows) / np.maximum(highs - lows, np.finfo(float).tiny)))
