"""The one EMG pipeline: a band-pass filter, notch filters at the line noise, and rectification."""

from functools import lru_cache

import numpy as np
from scipy import signal

from affectrig.data.recording import Samples
from affectrig_signals.filtering import HIGHEST_SHARE_OF_RATE, Filter

Band = tuple[float, float]
Lines = tuple[float, ...]
"""The frequencies of line noise in Hz. The rig's mains frequency comes first."""

BAND_HZ = (20.0, 400.0)
NOTCH_WIDTH_HZ = 2.0
LINE_SEARCH_SECONDS, LINE_RATIO = 300, 5
"""Line noise is looked for in so many seconds, as a peak of this multiple of the neighbouring spectrum."""
LINE_FIT_SECONDS = 0.3


def emg_band(custom_filter: Filter | None) -> Band:
    """The cutoffs of this filter, or the standard band if there is none."""
    return (custom_filter.low or 0, custom_filter.high or BAND_HZ[1]) if custom_filter else BAND_HZ


def usable_band(band: Band, rate: float) -> Band:
    """The band as far as the sampling rate allows it, and from 1 Hz at the lowest."""
    return max(band[0], 1), min(band[1], HIGHEST_SHARE_OF_RATE * rate)


def can_notch(hz: float, rate: float) -> bool:
    """Whether the frequency lies far enough below the Nyquist frequency for a notch filter."""
    return hz < 0.49 * rate


def find_line_noise(raw: Samples, rate: float, mains_hz: float) -> Lines:
    """The rig's mains frequency, followed by the other one and the harmonics of both where the spectrum shows them."""
    other, values = 110 - mains_hz, np.nan_to_num(raw[: round(LINE_SEARCH_SECONDS * rate)].astype(float))
    if len(values) < 4 * rate:
        return (mains_hz,)
    hz, power = signal.welch(values, rate, nperseg=round(2 * rate), average="median")
    harmonics = {float(n * base) for base in (mains_hz, other) for n in range(1, 1 + int(BAND_HZ[1] // base))}

    def has_peak(line: float) -> bool:
        return bool(power[np.abs(hz - line) < 0.6].max() > LINE_RATIO * np.median(power[np.abs(hz - line) < 5]))

    return mains_hz, *sorted(line for line in harmonics - {mains_hz} if can_notch(line + 5, rate) and has_peak(line))


def rectified(raw: Samples, rate: float, lines: Lines, band: Band = BAND_HZ) -> Samples:
    """Band-pass and notch filters the signal with zero phase, and returns its absolute value."""
    values, lines = raw.astype(float), tuple(hz for hz in lines if can_notch(hz, rate))
    before, after = _padding(values, rate, lines), _padding(values[::-1], rate, lines)[::-1]
    sections, steady_state = _design_filter(round(rate, 2), lines, band)
    filtered: Samples = np.concatenate([before, values, after])
    # This is sosfiltfilt, which would spend most of a short trial's time on finding the steady state again.
    for _ in ("forwards", "backwards"):
        filtered = signal.sosfilt(sections, filtered, zi=steady_state * filtered[0])[0][::-1]
    return np.abs(filtered[len(before) : len(before) + len(values)])


@lru_cache(maxsize=32)
def _design_filter(rate: float, lines: Lines, band: Band) -> tuple[Samples, Samples]:
    notches = [signal.tf2sos(*signal.iirnotch(hz, hz / NOTCH_WIDTH_HZ, fs=rate)) for hz in lines]
    sections = np.vstack([signal.butter(4, usable_band(band, rate), "bandpass", fs=rate, output="sos"), *notches])
    return sections, signal.sosfilt_zi(sections)


def _padding(values: Samples, rate: float, lines: Lines) -> Samples:
    """A second to put before the signal, in which the filter settles.

    It mirrors the signal but continues its line noise, since a jump in that noise's phase would make the notch ring.
    """
    count = min(round(rate), len(values) - 1)
    waves, projection = _line_model(rate, lines, count)
    line_noise = waves @ (projection @ values[: projection.shape[1]])
    remainder = values[: count + 1] - line_noise[count:]
    return np.asarray(2 * remainder[0] - remainder[:0:-1] + line_noise[:count])


@lru_cache(maxsize=32)
def _line_model(rate: float, lines: Lines, count: int) -> tuple[Samples, Samples]:
    """The lines' cosines and sines for `count` samples around the start, and the matrix that fits them to a signal."""
    phases = 2 * np.pi * np.outer(np.arange(-count, count + 1) / rate, lines)
    waves, fitted = np.hstack([np.cos(phases), np.sin(phases)]), min(round(LINE_FIT_SECONDS * rate), count + 1)
    design = np.column_stack([waves[count : count + fitted], np.ones(fitted), np.linspace(0, 1, fitted)])
    return waves, np.linalg.pinv(design, rtol=max(design.shape) * np.finfo(float).eps)[:-2]
