"""Skin conductance responses: scored from trough to peak, or by continuous decomposition."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import signal

from affectrig.data.recording import Samples, Times
from affectrig_signals.windows import Window, edge_indices

LONGEST_RISE_SECONDS = 5.0
LEAST_SLOPE = 0.005
"""In µS a second. A slower rise is drift, however far it goes."""
RECOVERY_SECONDS = 5.0
"""The tonic level leaves out each response until this long after its peak."""
DECOMPOSITION_HZ = 8
RECOVERY_CONSTANT, RISE_CONSTANT = 2.0, 0.7
"""The time constants, in seconds, of the response that NeuroKit2's cvxEDA assumes."""


@dataclass(frozen=True)
class SkinResponses:
    """The responses in one unbroken segment, in order of time."""

    onsets: Times
    peaks: Times
    amplitudes: Samples
    """In µS."""

    def where(self, mask: Samples) -> "SkinResponses":
        return SkinResponses(self.onsets[mask], self.peaks[mask], self.amplitudes[mask])

    def beginning_in(self, window: Window) -> "SkinResponses":
        return self.where((self.onsets >= window[0]) & (self.onsets < window[1]))

    def during(self, times: Times) -> Samples:
        """For each of these times, whether it lies in a response or in its recovery."""
        return np.asarray(edge_indices(self.onsets, times) > edge_indices(self.peaks + RECOVERY_SECONDS, times))


def find_responses(times: Times, microsiemens: Samples, threshold: float) -> SkinResponses:
    """Finds each rise of at least `threshold` in a low-pass filtered signal.

    Every distinct maximum of the slope is one response, so a response that begins during another is scored from the
    inflection between them. The onset is where the steepest tangent meets the trough's level. The trough itself would
    come too early, since a zero-phase filter spreads the rise backwards.
    """
    if len(times) < 3:
        return SkinResponses(*np.zeros((3, 0)))
    slope = np.gradient(microsiemens, period := (times[-1] - times[0]) / (len(times) - 1))
    steepest, shape = signal.find_peaks(np.pad(slope.clip(0), 1), LEAST_SLOPE, prominence=0)
    steepest = steepest[shape["prominences"] >= 0.5 * shape["peak_heights"]] - 1
    bounds = [0, *(first + int(slope[first:last].argmin()) for first, last in pairwise(steepest)), len(slope) - 1]
    found = []
    for middle, first, last in zip(steepest, bounds, bounds[1:], strict=False):
        trough = first + int(np.flatnonzero(slope[first:middle] <= 0.05 * slope[middle]).max(initial=0))
        last = max(min(last, trough + round(LONGEST_RISE_SECONDS / period)), middle)
        peak = middle + int(np.flatnonzero(slope[middle:last] <= 0).min(initial=last - middle))
        onset = times[middle] - (microsiemens[middle] - microsiemens[trough]) / slope[middle]
        if (amplitude := np.ptp(microsiemens[trough : peak + 1])) >= threshold:
            found.append((onset, times[peak], amplitude))
    return SkinResponses(*np.reshape(found, (-1, 3)).T)


def phasic_driver(microsiemens: Samples, rate: float) -> Samples:
    """The sudomotor activity behind the responses, in µS, by NeuroKit2's cvxEDA (Greco et al., 2016).

    Its bursts last far shorter than the responses that they cause, so those of overlapping trials are separated. The
    signal must be low-pass filtered below half of DECOMPOSITION_HZ.
    """
    import neurokit2

    step = max(int(rate // DECOMPOSITION_HZ), 1)
    values, period = microsiemens[::step], step / rate
    if len(values) * period < 20 or not (spread := values.std()):
        return np.full(len(microsiemens), np.nan)
    # cvxEDA's penalties are meant for a standardised signal.
    parts = neurokit2.eda_phasic((values - values.mean()) / spread, sampling_rate=1 / period, method="cvxeda")
    phasic = spread * parts["EDA_Phasic"].to_numpy()
    # NeuroKit2 returns only the sum of the responses, so their known shape is divided out again.
    slope, curvature = np.gradient(phasic, period), np.pad(np.diff(phasic, 2), 1) / period**2
    driver = phasic + (RECOVERY_CONSTANT + RISE_CONSTANT) * slope + RECOVERY_CONSTANT * RISE_CONSTANT * curvature
    return np.asarray(np.interp(np.arange(len(microsiemens)), np.arange(len(values)) * step, driver.clip(0)))
