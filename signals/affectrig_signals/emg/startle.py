"""The startle blink in the EMG of the orbicularis oculi, after the guidelines of Blumenthal et al. (2005)."""

import numpy as np
from scipy import ndimage, stats

from affectrig.config.measure_channels import UnmeasurableError
from affectrig.data.recording import Samples, Times
from affectrig_signals.windows import Window, window_slice

SMOOTHING_SECONDS = 0.025
"""The length of the Hann window that smooths the rectified signal. It passes up to about 30 Hz."""
NOISE_SECONDS = 0.5
"""The noise level is taken from this long before the probe, since the baseline is too short to show it."""
RESPONSE_SDS = 5.0
UNSTABLE_SHARE = 0.2
"""A zero-phase filter spreads a few percent of a response into its baseline, which must not count as unstable."""
EARLIEST_ONSET_SECONDS = 0.01
"""Activity before this cannot be a reflex, which takes 20 ms. Smoothing moves an onset 10 ms earlier."""


def smooth(rectified: Samples, rate: float) -> Samples:
    """Returns the curve whose peak is the blink's."""
    taps = np.hanning(2 * round(SMOOTHING_SECONDS / 2 * rate) + 1)
    smoothed: Samples = ndimage.convolve1d(rectified, taps / taps.sum())
    return smoothed


def startle_response(times: Times, rectified: Samples, window: Window, baseline: Window) -> tuple[float, float, float]:
    """Returns the peak above the baseline's mean, the time of that peak, and the baseline's mean.

    All times are relative to the probe. Without a response, the peak is 0 and its time NaN. Raises UnmeasurableError
    if the baseline is unstable.
    """
    smoothed = smooth(rectified, 1 / np.diff(times).mean())
    noise, before = smoothed[window_slice(times, (-NOISE_SECONDS, 0))], smoothed[window_slice(times, baseline)]
    during = window_slice(times, window)
    if not (len(before) and during.stop > during.start):
        raise UnmeasurableError("the window is shorter than a sample")
    # The floor is for an estimate of the SD that is low by chance. Noise alone almost never reaches twice its median.
    level = np.median(noise)
    threshold = level + max(RESPONSE_SDS * stats.median_abs_deviation(noise, scale="normal"), level)
    peak = during.start + int(smoothed[during].argmax())
    early = smoothed[window_slice(times, (baseline[0], EARLIEST_ONSET_SECONDS))].max(initial=0)
    if early > threshold and early - level > UNSTABLE_SHARE * (smoothed[peak] - level):
        raise UnmeasurableError("its baseline is unstable, or a blink had already begun")
    if smoothed[peak] <= threshold:
        return 0.0, np.nan, float(before.mean())
    return float(smoothed[peak] - before.mean()), float(times[peak]), float(before.mean())
