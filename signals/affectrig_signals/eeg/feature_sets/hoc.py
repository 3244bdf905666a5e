"""Higher-order crossings in the alpha and beta bands."""

import numpy as np
from scipy import signal

from affectrig.data.recording import Samples

CROSSING_ORDERS = 10
CROSSING_BANDS = {"alpha": (8, 12), "beta": (13, 30)}


def crossings(values: Samples, rate: float) -> list[float]:
    """The zero crossings per second of the signal and of its successive differences."""
    differences = (np.diff(values - values.mean(), order) for order in range(CROSSING_ORDERS))
    return [rate * float(np.mean(np.diff(series >= 0))) for series in differences]


def features(values: Samples, rate: float) -> dict[str, float]:
    """The crossings of each order, after band-pass filtering to each band."""
    found: dict[str, float] = {}
    for name, band in CROSSING_BANDS.items():
        # Filtering forwards and backwards pads the ends, whose transients would dominate the higher differences.
        filtered = signal.sosfiltfilt(signal.butter(5, band, "bandpass", fs=rate, output="sos"), values)
        found |= {f"{name}_hoc{order}": count for order, count in enumerate(crossings(filtered, rate), 1)}
    return found
