"""Skin conductance responses: scored from trough to peak, or by continuous decomposition."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from affectrig.data.recording import Samples, Times
from affectrig_signals.windows import Window, edge_indices

LEVEL_SHARE = 0.05
"""The signal counts as level while its slope is under this share of the steepest in the rise that follows."""
LATE_SECONDS = 2.0
"""A signal that is still level this long after a window has only drifted from its trough into a later response."""
DRIFT_SECONDS, DRIFT_MICROSIEMENS = 5.0, 0.02
"""A rise that lasts longer than this, and gains less than so much in every second of it, is a drift of the level."""
RECOVERY_SECONDS = 5.0
"""The tonic level leaves out each response until this long after its peak."""
DECOMPOSITION_HZ = 8
PADDING_SECONDS = 30
"""cvxEDA's tonic level fits badly near the signal's ends, and the driver makes up for it. So the ends are held."""
RECOVERY_CONSTANT, RISE_CONSTANT = 2.0, 0.7
"""The time constants, in seconds, of the response that NeuroKit2's cvxEDA assumes."""


@dataclass(frozen=True)
class SkinResponses:
    """The responses in one unbroken segment, in order of time.

    Where the tonic level drifts upwards, a response's trough can lie long before it. Its onset is therefore kept too:
    the last moment at which the signal was level. Amplitudes are in µS.
    """

    troughs: Times
    onsets: Times
    peaks: Times
    from_trough: Samples
    from_onset: Samples

    def largest(self, window: Window, threshold: float) -> tuple[float, float, float] | None:
        """The start, the peak's time and the amplitude of the largest response that begins in the window.

        A response is scored from its trough, or from its onset if the trough lies before the window.
        """
        is_early = self.troughs < window[0]
        starts = np.where(is_early, self.onsets, self.troughs)
        begins_inside = (starts >= window[0]) & (starts < window[1]) & (self.onsets < window[1] + LATE_SECONDS)
        amplitudes = np.where(is_early, self.from_onset, self.from_trough) * begins_inside
        if amplitudes.max(initial=0) < threshold:
            return None
        best = amplitudes.argmax()
        return float(starts[best]), float(self.peaks[best]), float(amplitudes[best])

    def during(self, times: Times) -> Samples:
        """For each of these times, whether it lies in a response or in its recovery."""
        return np.asarray(edge_indices(self.onsets, times) > edge_indices(self.peaks + RECOVERY_SECONDS, times))


def find_responses(times: Times, microsiemens: Samples, threshold: float) -> SkinResponses:
    """Finds each rise of at least `threshold` from a trough to the next peak, in a low-pass filtered signal."""
    steps, found = np.diff(microsiemens), []
    for (rise,) in ndimage.find_objects(ndimage.label(np.append(steps, 0) > 0)[0]):
        slopes, top = steps[rise], microsiemens[rise.stop]
        onset = rise.start + np.flatnonzero(slopes[: slopes.argmax()] <= LEVEL_SHARE * slopes.max()).max(initial=0)
        whole = slice(rise.start, rise.stop + 1)
        if top - microsiemens[rise.start] >= threshold and not _is_drift(times[whole], microsiemens[whole]):
            found.append((*times[[rise.start, onset, rise.stop]], *(top - microsiemens[[rise.start, onset]])))
    return SkinResponses(*np.reshape(found, (-1, 5)).T)


def _is_drift(times: Times, rise: Samples) -> bool:
    gains = np.interp(times + 1, times, rise) - rise
    return bool(times[-1] - times[0] > DRIFT_SECONDS and gains.max() < DRIFT_MICROSIEMENS)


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
    padded = np.pad((values - values.mean()) / spread, pad := round(PADDING_SECONDS / period), "edge")
    parts = neurokit2.eda_phasic(padded, sampling_rate=1 / period, method="cvxeda")
    phasic = spread * parts["EDA_Phasic"].to_numpy()
    # NeuroKit2 returns only the sum of the responses, so their known shape is divided out again.
    slope, curvature = np.gradient(phasic, period), np.pad(np.diff(phasic, 2), 1) / period**2
    driver = phasic + (RECOVERY_CONSTANT + RISE_CONSTANT) * slope + RECOVERY_CONSTANT * RISE_CONSTANT * curvature
    return np.asarray(np.interp(np.arange(len(microsiemens)), np.arange(len(values)) * step, driver[pad:-pad].clip(0)))
