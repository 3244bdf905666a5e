"""Zero-phase filtering of any signal, and the interpolation that has to precede it."""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache
from typing import Literal

import numpy as np
from numpy.typing import DTypeLike
from scipy import signal

from affectrig.data.recording import Samples

HIGHEST_SHARE_OF_RATE = 0.45
"""An upper cutoff at this share of the sampling rate leaves room for a transition band."""
_STOPBAND_DB = 80


@dataclass(frozen=True)
class Filter:
    """A zero-phase filter, designed by MNE. Cutoffs are in Hz, and with neither the signal passes unchanged."""

    low: float | None = None
    high: float | None = None
    method: Literal["fir", "butterworth"] = "fir"
    transition_hz: float | None = None
    """The width of an FIR filter's upper transition band. By default MNE chooses it."""

    def limited_to(self, rate: float) -> "Filter":
        """This filter with its upper cutoff lowered to what the sampling rate allows."""
        return replace(self, high=min(self.high, HIGHEST_SHARE_OF_RATE * rate)) if self.high else self

    def apply(self, values: Samples, rate: float) -> Samples:
        """Filters along the last axis. No value may be missing."""
        if not (self.low or self.high):
            return values
        if self.low:  # an offset would cause a transient at both ends
            values = values - values.mean(axis=-1, keepdims=True)
        if self.method == "butterworth":
            from mne.filter import filter_data

            design = {"method": "iir", "iir_params": {"order": 4, "ftype": "butter", "output": "sos"}}
            return np.asarray(filter_data(values, rate, self.low or None, self.high, verbose="error", **design))
        # This gives the same as MNE's filter_data, which would design the filter again for each channel.
        taps, length = _fir_taps(self, rate), values.shape[-1]
        edge = min(len(taps) // 2, length - 1)
        padded = np.pad(values, [(0, 0)] * (values.ndim - 1) + [(edge, edge)], "reflect", reflect_type="odd")
        filtered = signal.oaconvolve(padded, np.array(taps, ndmin=values.ndim), axes=-1)
        return np.asarray(filtered[..., edge + len(taps) // 2 :][..., :length])


@lru_cache(maxsize=32)
def _fir_taps(band: Filter, rate: float) -> Samples:
    from mne.filter import create_filter

    width = min(band.transition_hz, rate / 2 - band.high) if band.high and band.transition_hz else "auto"
    return np.asarray(create_filter(None, rate, band.low or None, band.high, h_trans_bandwidth=width, verbose="error"))


def interpolate_missing(values: Samples, dtype: DTypeLike = float) -> Samples:
    """A copy as floats with missing samples interpolated linearly, so that no filter spreads them.

    If all are missing, it holds zeros.
    """
    filled = values.astype(dtype)
    known = np.isfinite(filled)
    if not known.all():
        filled[~known] = np.interp(np.flatnonzero(~known), np.flatnonzero(known), filled[known]) if known.any() else 0
    return filled


def describe_filter(band: Filter) -> str:
    """Completes "the signal was …" for a band-pass or a low-pass filter."""
    high = f"{band.high:.4g} Hz"
    cutoffs = f"filtered to {band.low:g}–{high}" if band.low else f"low-pass filtered at {high}"
    return f"{cutoffs} (zero-phase {'fourth-order Butterworth' if band.method == 'butterworth' else 'FIR'})"


def resampling_ratio(rate: float, wanted: float | None) -> Fraction:
    """The new rate over the old one. It is 1 if no rate is wanted, or if the two are within 2% of each other."""
    if not wanted or abs(rate / wanted - 1) <= 0.02:
        return Fraction(1)
    return Fraction(wanted / round(rate)).limit_denominator(1000)


def resample(values: Samples, rate: float, ratio: Fraction, keep_hz: float) -> Samples:
    """Resamples one channel by a polyphase filter, without changing what lies below `keep_hz`.

    What lies above that may be aliased, and has to be filtered out afterwards. That makes the filter several times
    shorter. The first sample keeps its time, and no sample lies beyond the last.
    """
    if ratio == 1 or len(values) < 2:
        return values.astype(float, copy=False)
    up, down = ratio.as_integer_ratio()
    taps = _resampling_taps(rate, up, down, keep_hz).astype(values.dtype)
    offset = values.mean()  # the filter's ripple would turn an offset into a tone
    resampled = signal.resample_poly(values - offset, up, down, window=taps, padtype="edge")
    return np.asarray(resampled[: (len(values) - 1) * up // down + 1].astype(float) + offset)


@lru_cache(maxsize=32)
def _resampling_taps(rate: float, up: int, down: int, keep_hz: float) -> Samples:
    slower = rate * min(up / down, 1)
    count, beta = signal.kaiserord(_STOPBAND_DB, (slower - 2 * keep_hz) / (rate * up / 2))
    return np.asarray(signal.firwin(count | 1, slower / 2, window=("kaiser", beta), fs=rate * up))
