"""Raw facial EMG to its rectified amplitude."""

from functools import lru_cache

import numpy as np
from scipy import signal

from affectrig.recording import Samples

BAND_HZ = (20.0, 400.0)
LOWEST_RATE = 60.0
"""Below this, next to nothing of the band is left."""
NOTCH_WIDTH_HZ = 2.0
HUM_SECONDS, HUM_RATIO = 300, 5

Hum = tuple[float, ...]


def _band(rate: float, band: tuple[float, float] = BAND_HZ) -> tuple[float, float]:
    return max(band[0], 1), min(band[1], 0.45 * rate)


def _holds(rate: float, hz: float) -> bool:
    return hz < 0.49 * rate


def hum_in(raw: Samples, rate: float, mains_hz: float) -> Hum:
    """The rig's mains frequency, and the other one too if it stands out: hum would swamp every response."""
    other, values = 110 - mains_hz, np.nan_to_num(raw[: round(HUM_SECONDS * rate)].astype(float))
    if not _holds(rate, other + 5) or len(values) < 4 * rate:
        return (mains_hz,)
    hz, power = signal.welch(values, rate, nperseg=round(2 * rate), average="median")
    stands_out = power[np.abs(hz - other) < 0.6].max() > HUM_RATIO * np.median(power[np.abs(hz - other) < 5])
    return (mains_hz, other) if stands_out else (mains_hz,)


def filter_in_words(rate: float, hum: Hum) -> str:
    low, high = _band(rate)
    notch = "".join(f" and notched at {hz:g} Hz" for hz in hum if _holds(rate, hz))
    band = f"{low:.0f}–{high:.0f} Hz (fourth-order Butterworth)"
    return f"EMG was band-passed at {band}{notch} with zero phase, and rectified."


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
    filtered: Samples = signal.sosfiltfilt(sections, raw.astype(float), padlen=min(round(rate), len(raw) - 1))
    return np.abs(filtered, out=filtered)
