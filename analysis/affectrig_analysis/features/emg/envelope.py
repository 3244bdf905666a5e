"""Raw facial EMG to its rectified amplitude."""

from functools import lru_cache

import numpy as np
from scipy import signal

from affectrig.data.recording import Samples

BAND_HZ = (20.0, 400.0)
NOTCH_WIDTH_HZ = 2.0
HUM_SECONDS, HUM_RATIO = 300, 5
FIT_SECONDS = 0.3

Hum = tuple[float, ...]


def _band(rate: float, band: tuple[float, float] = BAND_HZ) -> tuple[float, float]:
    return max(band[0], 1), min(band[1], 0.45 * rate)


def _holds(rate: float, hz: float) -> bool:
    return hz < 0.49 * rate


def hum_in(raw: Samples, rate: float, mains_hz: float) -> Hum:
    """The rig's mains frequency; and the other one and the multiples of both, where they stand out."""
    other, values = 110 - mains_hz, np.nan_to_num(raw[: round(HUM_SECONDS * rate)].astype(float))
    if len(values) < 4 * rate:
        return (mains_hz,)
    hz, power = signal.welch(values, rate, nperseg=round(2 * rate), average="median")
    multiples = {float(n * base) for base in (mains_hz, other) for n in range(1, 1 + int(BAND_HZ[1] // base))}

    def stands_out(line: float) -> bool:
        return bool(power[np.abs(hz - line) < 0.6].max() > HUM_RATIO * np.median(power[np.abs(hz - line) < 5]))

    return mains_hz, *sorted(line for line in multiples - {mains_hz} if _holds(rate, line + 5) and stands_out(line))


def filter_in_words(rate: float, hum: Hum, band: tuple[float, float] = BAND_HZ) -> str:
    low, high = _band(rate, band)
    notch = f" and notched at {hum[0]:g} Hz" if _holds(rate, hum[0]) else ""
    if len(hum) > 1:
        notch += " and at any other line of the mains" if notch else " and notched at the mains"
    return f"band-passed at {low:.0f}–{high:.0f} Hz (fourth-order Butterworth){notch} with zero phase, and rectified"


@lru_cache(maxsize=32)
def _filter(rate: float, hum: Hum, band: tuple[float, float]) -> Samples:
    sections = signal.butter(4, _band(rate, band), "bandpass", fs=rate, output="sos")
    for hz in filter(lambda hz: _holds(rate, hz), hum):
        notch = signal.tf2sos(*signal.iirnotch(hz, hz / NOTCH_WIDTH_HZ, fs=rate))
        sections = np.vstack([sections, notch])
    return np.asarray(sections)


def rectified(raw: Samples, rate: float, hum: Hum, band: tuple[float, float] = BAND_HZ) -> Samples:
    """The band as far as the rate allows, and a mains notch, both with zero phase; then the absolute value."""
    sections = _filter(round(rate, 2), hum, band)
    values, lines = raw.astype(float), [hz for hz in hum if _holds(rate, hz)]
    before, after = _lead_in(values, rate, lines), _lead_in(values[::-1], rate, lines)[::-1]
    filtered: Samples = signal.sosfiltfilt(sections, np.concatenate([before, values, after]), padlen=0)
    return np.abs(filtered[len(before) : len(before) + len(values)])


def _lead_in(values: Samples, rate: float, lines: list[float]) -> Samples:
    """A second for the filter to settle in: the signal mirrored, but its hum carried on, or the notch would ring."""
    count = min(round(rate), len(values) - 1)
    phases = 2 * np.pi * np.outer(np.arange(-count, count + 1) / rate, lines)
    waves, fitted = np.hstack([np.cos(phases), np.sin(phases)]), min(round(FIT_SECONDS * rate), count + 1)
    design = np.column_stack([waves[count : count + fitted], np.ones(fitted), np.linspace(0, 1, fitted)])
    hum = waves @ np.linalg.lstsq(design, values[:fitted])[0][:-2]
    rest = values[: count + 1] - hum[count:]
    return np.asarray(2 * rest[0] - rest[:0:-1] + hum[:count])
