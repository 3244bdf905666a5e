"""Raw facial EMG to its rectified amplitude."""

from functools import lru_cache

import numpy as np
from scipy import signal

from affectrig.recording import Samples

BAND_HZ = (20.0, 400.0)
LOWEST_RATE = 60.0
"""Below this, next to nothing of the band is left."""
NOTCH_WIDTH_HZ = 2.0


def _band(rate: float) -> tuple[float, float]:
    return BAND_HZ[0], min(BAND_HZ[1], 0.45 * rate)


def _holds(rate: float, hz: float) -> bool:
    return hz < 0.49 * rate


def filter_in_words(rate: float, mains_hz: float) -> str:
    low, high = _band(rate)
    notch = f" and notched at {mains_hz:g} Hz" * _holds(rate, mains_hz)
    band = f"{low:.0f}–{high:.0f} Hz (fourth-order Butterworth)"
    return f"EMG was band-passed at {band}{notch} with zero phase, and rectified."


@lru_cache(maxsize=32)
def _filter(rate: float, mains_hz: float) -> Samples:
    sections = signal.butter(4, _band(rate), "bandpass", fs=rate, output="sos")
    if _holds(rate, mains_hz):
        notch = signal.tf2sos(*signal.iirnotch(mains_hz, mains_hz / NOTCH_WIDTH_HZ, fs=rate))
        sections = np.vstack([sections, notch])
    return np.asarray(sections)


def rectified(raw: Samples, rate: float, mains_hz: float) -> Samples:
    """20–400 Hz as far as the rate allows, and a mains notch, both with zero phase; then the absolute value."""
    sections = _filter(round(rate, 2), mains_hz)
    filtered: Samples = signal.sosfiltfilt(sections, raw.astype(float), padlen=min(round(rate), len(raw) - 1))
    return np.abs(filtered, out=filtered)
