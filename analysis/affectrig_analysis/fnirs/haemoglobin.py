"""Light to haemoglobin, through MNE."""

from dataclasses import dataclass

import mne
import numpy as np
from mne.preprocessing import nirs
from scipy import ndimage

from affectrig.recording import Recording, Samples, Times
from affectrig_analysis.fnirs.optodes import MICROMOLAR, Optode

PULSE_HZ = (0.7, 1.5)
LOWEST_RATE_FOR_PULSE = 3.7
MOTION_SDS, MOTION_SMOOTHING, MOTION_MARGIN = 5.0, 0.4, 2.0
FASTEST_DENSITY, FASTEST_MICROMOLAR = 0.01, 0.35
"""In a second. However quiet the signal, a slower change may be a response."""


@dataclass(frozen=True)
class Converted:
    micromolar: Samples
    """HbO and HbR × samples."""
    missing: Samples
    """The samples that had to be bridged."""
    coupling: float
    """The scalp coupling index, or NaN if it cannot be had."""


def even_times(recording: Recording, segment: slice) -> Times:
    times = recording.times[segment]
    return np.linspace(times[0], times[-1], len(times))


def convert(
    optode: Optode, recording: Recording, segment: slice, spacing_mm: float, path_factor: float, mend_motion: bool
) -> Converted:
    """On the segment's even times."""
    measured, times, even = optode.values(recording, segment), recording.times[segment], even_times(recording, segment)
    known = np.isfinite(measured).all(axis=1)
    if known.sum() < 2 or not np.ptp(measured[known], axis=0).all():
        return Converted(np.zeros((2, len(even))), np.ones(len(even), bool), np.nan)
    values = np.array([np.interp(even, times[known], column[known]) for column in measured.T])
    missing = np.interp(even, times, ~known) > 0
    rate = (len(even) - 1) / (even[-1] - even[0])
    with mne.use_log_level("error"):
        if optode.unit in MICROMOLAR:
            raw, coupling = _as_raw(values * MICROMOLAR[optode.unit] * 1e-6, optode, rate, spacing_mm), np.nan
        else:
            raw = _as_raw(values, optode, rate, spacing_mm)
            raw = nirs.optical_density(raw) if optode.unit == "intensity" else raw
            has_pulse = rate > LOWEST_RATE_FOR_PULSE and len(even) > 20 * rate
            coupling = float(nirs.scalp_coupling_index(raw, *PULSE_HZ)[0]) if has_pulse else np.nan
        if mend_motion:
            raw = _mended(raw, FASTEST_MICROMOLAR * 1e-6 if optode.unit in MICROMOLAR else FASTEST_DENSITY)
        raw = raw if optode.unit in MICROMOLAR else nirs.beer_lambert_law(raw, path_factor)
    return Converted(raw.get_data()[:2] * 1e6, missing, coupling)


def _mended(raw: mne.io.RawArray, fastest: float) -> mne.io.RawArray:
    """TDDR, but only around motion. Everywhere, it also takes a third off each true response."""
    values, rate = raw.get_data(), raw.info["sfreq"]
    slopes = np.abs(np.diff(ndimage.gaussian_filter1d(values, max(MOTION_SMOOTHING * rate, 0.5), axis=1))) * rate
    limits = np.maximum(MOTION_SDS * 1.4826 * np.median(slopes, axis=1, keepdims=True), fastest)
    moving = ndimage.maximum_filter1d((slopes > limits).any(axis=0), 2 * round(MOTION_MARGIN * rate) + 1)
    if moving.any():
        repair = np.diff(nirs.temporal_derivative_distribution_repair(raw).get_data() - values)
        values[:, 1:] += np.cumsum(repair * moving, axis=1)
    return mne.io.RawArray(values, raw.info)


def _as_raw(values: Samples, optode: Optode, rate: float, spacing_mm: float) -> mne.io.RawArray:
    kind = {"intensity": "fnirs_cw_amplitude", "od": "fnirs_od"}.get(optode.unit)
    info = mne.create_info([f"S1_D1 {what}" for what in optode.signals], rate, kind or list(optode.signals))
    for channel, what in zip(info["chs"], optode.signals, strict=True):
        channel["loc"][:10] = (spacing_mm / 2000, 0, 0, 0, 0, 0, spacing_mm / 1000, 0, 0, float(what) if kind else 0)
    return mne.io.RawArray(values, info)
