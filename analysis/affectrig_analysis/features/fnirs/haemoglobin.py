"""Light to haemoglobin, through MNE."""

from dataclasses import dataclass

import mne
import numpy as np
from mne.preprocessing import nirs
from scipy import ndimage

from affectrig.data.mne_raw import ASSUMED_SPACING_MM
from affectrig.data.optodes import Optode
from affectrig.data.recording import Recording, Samples, Times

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


def ceiling(optode: Optode) -> float:
    return optode.channel.limits[1] if optode.channel.limits else np.inf


def optode_values(optode: Optode, recording: Recording, part: slice = slice(None)) -> Samples:
    """Samples × signals: light less ambient light, natural optical density, or µM.

    They are NaN where no light is left, or the detector is saturated.
    """
    values = recording.samples[part, list(optode.signals.values())].astype(float)
    if optode.channel.unit == "intensity":
        values[values >= ceiling(optode)] = np.nan
        values -= 0 if optode.ambient is None else recording.samples[part, optode.ambient, None]
        values[values <= 0] = np.nan
    values *= np.log(10) if optode.channel.unit == "od10" else optode.channel.micromolar or 1
    return np.where(np.isfinite(values), values, np.nan)


def even_times(recording: Recording, segment: slice) -> Times:
    times = recording.times[segment]
    return np.linspace(times[0], times[-1], len(times))


def _density_or_haemoglobin(
    optode: Optode, recording: Recording, segment: slice, spacing_mm: float
) -> tuple[mne.io.RawArray, Samples] | None:
    """On the segment's even times, with the samples that had to be bridged. None if it has no signal there."""
    measured, times = optode_values(optode, recording, segment), recording.times[segment]
    known, even = np.isfinite(measured).all(axis=1), even_times(recording, segment)
    if known.sum() < 2 or not np.ptp(measured[known], axis=0).all():
        return None
    values = np.array([np.interp(even, times[known], column[known]) for column in measured.T])
    rate = (len(even) - 1) / (even[-1] - even[0])
    raw = _as_raw(values * 1e-6 if optode.is_haemoglobin else values, optode, rate, spacing_mm)
    return nirs.optical_density(raw) if optode.channel.unit == "intensity" else raw, np.interp(even, times, ~known) > 0


def coupling_index(optode: Optode, recording: Recording, segments: list[slice]) -> float:
    """The median scalp coupling index of the segments, or NaN if it cannot be had."""
    if optode.is_haemoglobin or recording.rate <= LOWEST_RATE_FOR_PULSE:
        return np.nan
    indices = []
    with mne.use_log_level("error"):
        for segment in (segment for segment in segments if segment.stop - segment.start > 20 * recording.rate):
            if found := _density_or_haemoglobin(optode, recording, segment, ASSUMED_SPACING_MM):
                indices += [index for index in nirs.scalp_coupling_index(found[0], *PULSE_HZ)[:1] if np.isfinite(index)]
    return float(np.median(indices)) if indices else np.nan


def convert(
    optode: Optode, recording: Recording, segment: slice, spacing_mm: float, path_factor: float, mend_motion: bool
) -> Converted:
    """On the segment's even times."""
    with mne.use_log_level("error"):
        if not (found := _density_or_haemoglobin(optode, recording, segment, spacing_mm)):
            length = segment.stop - segment.start
            return Converted(np.zeros((2, length)), np.ones(length, bool))
        raw, missing = found
        if mend_motion:
            raw = _mended(raw, FASTEST_MICROMOLAR * 1e-6 if optode.is_haemoglobin else FASTEST_DENSITY)
        raw = raw if optode.is_haemoglobin else nirs.beer_lambert_law(raw, path_factor)
    return Converted(raw.get_data()[:2] * 1e6, missing)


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
    kind = {"intensity": "fnirs_cw_amplitude", "od": "fnirs_od", "od10": "fnirs_od"}.get(optode.channel.unit)
    info = mne.create_info([f"S1_D1 {what}" for what in optode.signals], rate, kind or list(optode.signals))
    for channel, what in zip(info["chs"], optode.signals, strict=True):
        channel["loc"][:10] = (spacing_mm / 2000, 0, 0, 0, 0, 0, spacing_mm / 1000, 0, 0, float(what) if kind else 0)
    return mne.io.RawArray(values, info)
