"""Zero-phase filtering of any signal, and the interpolation that has to precede it."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from affectrig.data.recording import Samples

HIGHEST_SHARE_OF_RATE = 0.45
"""An upper cutoff at this share of the sampling rate leaves room for a transition band."""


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
        from mne.filter import filter_data

        design: dict[str, Any] = {}
        if self.method == "butterworth":
            design = {"method": "iir", "iir_params": {"order": 4, "ftype": "butter", "output": "sos"}}
        elif self.high and self.transition_hz:
            design = {"h_trans_bandwidth": min(self.transition_hz, rate / 2 - self.high)}
        if self.low:  # an offset would cause a transient at both ends
            values = values - values.mean(axis=-1, keepdims=True)
        return np.asarray(filter_data(values, rate, self.low or None, self.high, verbose="error", **design))


def interpolate_missing(values: Samples) -> Samples:
    """A copy as floats with missing samples interpolated linearly, so that no filter spreads them.

    If all are missing, it holds zeros.
    """
    filled = values.astype(float)
    known = np.isfinite(filled)
    if not known.all():
        filled[~known] = np.interp(np.flatnonzero(~known), np.flatnonzero(known), filled[known]) if known.any() else 0
    return filled


def describe_filter(band: Filter) -> str:
    """Completes "the signal was …" for a band-pass or a low-pass filter."""
    high = f"{band.high:.4g} Hz"
    cutoffs = f"filtered to {band.low:g}–{high}" if band.low else f"low-pass filtered at {high}"
    return f"{cutoffs} (zero-phase {'fourth-order Butterworth' if band.method == 'butterworth' else 'FIR'})"
