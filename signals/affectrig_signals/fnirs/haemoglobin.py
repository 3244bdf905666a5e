"""Converts an optode's light to changes in haemoglobin concentration with MNE, and corrects motion artifacts."""

from dataclasses import replace

import mne
import numpy as np
from mne.preprocessing import nirs
from scipy import ndimage

from affectrig.data.optodes import ASSUMED_SPACING_MM, USUAL_PATH_FACTOR, Optode
from affectrig.data.recording import Recording, Samples, Times

MOTION_SDS = 5.0
MOTION_SMOOTHING_SECONDS, MOTION_MARGIN_SECONDS = 0.4, 2.0
MOTION_MIN_DENSITY_SLOPE, MOTION_MIN_MICROMOLAR_SLOPE = 0.01, 0.35
"""Change per second. A slower change may be a response, so it never counts as motion, however quiet the signal is."""


def saturation_level(optode: Optode) -> float:
    """The highest value that the detector can report, or infinity if the device does not state it."""
    return optode.channel.limits[1] if optode.channel.limits else np.inf


def optode_values(optode: Optode, recording: Recording, segment: slice = slice(None)) -> Samples:
    """Returns samples × signals, as intensity minus ambient light, as natural-log optical density, or in µM.

    A value is NaN where the detector is saturated, or where no light is left after subtracting ambient light.
    """
    return optode_signals(optode, recording.samples[segment])


def optode_signals(optode: Optode, samples: Samples) -> Samples:
    """Does what `optode_values` does, on samples × the stream's channels."""
    values = samples[:, list(optode.signals.values())].astype(float)
    if optode.channel.unit == "intensity":
        values[values >= saturation_level(optode)] = np.nan
        if optode.ambient is not None:
            values -= samples[:, optode.ambient, None]
        values[values <= 0] = np.nan
    values *= np.log(10) if optode.channel.unit == "od10" else optode.channel.micromolar or 1
    return np.where(np.isfinite(values), values, np.nan)


def even_times(recording: Recording, segment: slice) -> Times:
    """Evenly spaced times that span the segment, one for each of its samples."""
    times = recording.times[segment]
    return np.linspace(times[0], times[-1], len(times))


def density_or_haemoglobin(
    optode: Optode, recording: Recording, segment: slice, spacing_mm: float
) -> tuple[mne.io.RawArray, Samples] | None:
    """Resamples one optode to the segment's even times, and converts any light intensity to optical density.

    Returns the Raw and a mask of the samples that were missing and had to be interpolated. Returns None if the optode
    has no signal in this segment.
    """
    measured, times = optode_values(optode, recording, segment), recording.times[segment]
    known, even = np.isfinite(measured).all(axis=1), even_times(recording, segment)
    if known.sum() < 2 or not np.ptp(measured[known], axis=0).all():
        return None
    values = np.array([np.interp(even, times[known], column[known]) for column in measured.T])
    rate = (len(even) - 1) / (even[-1] - even[0])
    raw = _as_raw(values * 1e-6 if optode.is_haemoglobin else values, optode, rate, spacing_mm)
    return nirs.optical_density(raw) if optode.channel.unit == "intensity" else raw, np.interp(even, times, ~known) > 0


def to_haemoglobin(
    optode: Optode, recording: Recording, segment: slice, spacing_mm: float, path_factor: float, correct_motion: bool
) -> tuple[Samples, Samples]:
    """Applies the modified Beer–Lambert law to one optode, unless it was recorded as haemoglobin.

    Returns HbO and HbR × samples in µM at the segment's even times, and a mask of the interpolated samples.
    """
    with mne.use_log_level("error"):
        if not (resampled := density_or_haemoglobin(optode, recording, segment, spacing_mm)):
            length = segment.stop - segment.start
            return np.zeros((2, length)), np.ones(length, bool)
        raw, missing = resampled
        if correct_motion:
            min_slope = MOTION_MIN_MICROMOLAR_SLOPE * 1e-6 if optode.is_haemoglobin else MOTION_MIN_DENSITY_SLOPE
            raw = _correct_motion(raw, min_slope)
        if not optode.is_haemoglobin:
            raw = nirs.beer_lambert_law(raw, path_factor)
    return raw.get_data()[:2] * 1e6, missing


def conversion_matrix(optode: Optode) -> Samples:
    """The matrix that turns a row of an optode's optical densities or concentrations into HbO and HbR in µM."""
    identity = np.eye(len(optode.signals))
    if optode.is_haemoglobin:
        return identity[:, :2]
    as_density = replace(optode, channel=replace(optode.channel, unit="od"))
    with mne.use_log_level("error"):
        raw = _as_raw(identity, as_density, 1, optode.channel.spacing_mm or ASSUMED_SPACING_MM)
        return np.asarray(1e6 * nirs.beer_lambert_law(raw, USUAL_PATH_FACTOR).get_data()[:2].T)


def _correct_motion(raw: mne.io.RawArray, min_slope: float) -> mne.io.RawArray:
    """Applies temporal derivative distribution repair (TDDR) around steep slopes only.

    Applied to the whole signal, TDDR would also shrink each true response by a third.
    """
    values, rate = raw.get_data(), raw.info["sfreq"]
    smoothed = ndimage.gaussian_filter1d(values, max(MOTION_SMOOTHING_SECONDS * rate, 0.5), axis=1)
    slopes = np.abs(np.diff(smoothed)) * rate
    limits = np.maximum(MOTION_SDS * 1.4826 * np.median(slopes, axis=1, keepdims=True), min_slope)
    moving = ndimage.maximum_filter1d((slopes > limits).any(axis=0), 2 * round(MOTION_MARGIN_SECONDS * rate) + 1)
    if moving.any():
        repair = np.diff(nirs.temporal_derivative_distribution_repair(raw).get_data() - values)
        values[:, 1:] += np.cumsum(repair * moving, axis=1)
    return mne.io.RawArray(values, raw.info)


def _as_raw(values: Samples, optode: Optode, rate: float, spacing_mm: float) -> mne.io.RawArray:
    """Wraps one optode's signals in a Raw. MNE reads the source–detector distance and the wavelength from `loc`."""
    light = {"intensity": "fnirs_cw_amplitude", "od": "fnirs_od", "od10": "fnirs_od"}.get(optode.channel.unit)
    info = mne.create_info([f"S1_D1 {signal}" for signal in optode.signals], rate, light or list(optode.signals))
    for channel, signal in zip(info["chs"], optode.signals, strict=True):
        wavelength = float(signal) if light else 0
        channel["loc"][:10] = (spacing_mm / 2000, 0, 0, 0, 0, 0, spacing_mm / 1000, 0, 0, wavelength)
    return mne.io.RawArray(values, info)
