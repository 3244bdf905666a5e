"""Detects movement artifacts in facial EMG, and baselines that are outliers. No rule here sees a condition."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage, stats

from affectrig.data.recording import Samples, Times
from affectrig_signals.emg.muscles import Muscle, facial_muscles
from affectrig_signals.windows import Window, count_in_windows

STEP_SECONDS, BURST_SECONDS, SURROUNDING_SECONDS = 0.1, 0.3, 3.1
"""Activity that lasts for over half of its surroundings sets their median, and so counts as an expression."""
MIN_RATIO, MEAN_RATIO = 2.0, 3.0
"""In a burst, every muscle exceeds its surroundings by the first factor, and their geometric mean by the second."""
LONG_WINDOW_SECONDS = 20.0
"""Few films pass without any movement, so from a longer window only the movement itself is removed."""
OUTLIER_SDS, OUTLIER_RATIO, MIN_BASELINES = 3.5, 2.0, 8
MOVEMENT = "movement: a brief burst on all muscles at once"
OUTLYING_BASELINE = "its baseline is an outlier for this person"


def is_long(window: Window) -> bool:
    """Whether the window is long enough to lose only its bursts, rather than be rejected for one."""
    return window[1] - window[0] > LONG_WINDOW_SECONDS


@dataclass(frozen=True)
class Movement:
    """The bursts of movement in a stretch of EMG."""

    times: Times
    """The middle of each step of STEP_SECONDS that lies in a burst."""

    def during(self, times: Times) -> Samples:
        """For each of these times, whether it lies in a burst or just beside one."""
        return count_in_windows(self.times, times - BURST_SECONDS, times + BURST_SECONDS) > 0

    def removed_from(self, window: Window, times: Times) -> Samples:
        """A mask of the window's times that are left out. Only a long window loses any."""
        return self.during(times) if is_long(window) else np.zeros(len(times), bool)

    def rejects(self, window: Window) -> bool:
        """Whether the window holds a burst, or, if it is a long one, whether bursts fill over a quarter of it."""
        allowed_seconds = 0.25 * (window[1] - window[0]) if is_long(window) else 0
        return bool(count_in_windows(self.times, *window) * STEP_SECONDS > allowed_seconds)


NO_MOVEMENT = Movement(np.zeros(0))


def find_movement(muscles: list[Muscle], span: Window, baseline: Window | None, mains_hz: float) -> Movement:
    """Finds brief bursts on all facial muscles at once, in and around `span`.

    With a single muscle a burst could be a response, so only those in the baseline count.
    """
    usable = [muscle for muscle in muscles if not muscle.unscorable and not muscle.fault(*span)]
    facial = facial_muscles([muscle.name for muscle in usable])
    amplitudes = [muscle.amplitude_around(span, mains_hz) for muscle in usable if muscle.name in facial]
    if not amplitudes or min(len(times) for times, _ in amplitudes) < 2:
        return NO_MOVEMENT
    edges = np.arange(max(t[0] for t, _ in amplitudes), min(t[-1] for t, _ in amplitudes), STEP_SECONDS)
    if len(edges) < 3:
        return NO_MOVEMENT
    ratios = np.array([_ratio_to_surroundings(times, values, edges) for times, values in amplitudes])
    is_burst = (ratios > MIN_RATIO).all(axis=0) & (ratios.prod(axis=0) > MEAN_RATIO ** len(ratios))
    middles = edges[:-1] + STEP_SECONDS / 2
    if len(amplitudes) == 1:
        # Smoothing spreads an immediate response a little way back into the baseline.
        is_burst &= (middles >= baseline[0]) & (middles < baseline[1] - BURST_SECONDS / 2) if baseline else False
    return Movement(middles[is_burst])


def _ratio_to_surroundings(times: Times, amplitude: Samples, edges: Times) -> Samples:
    means = np.diff(np.interp(edges, times, np.cumsum(amplitude)))
    smoothed = ndimage.uniform_filter1d(means, round(BURST_SECONDS / STEP_SECONDS), mode="nearest")
    surroundings = ndimage.median_filter(smoothed, round(SURROUNDING_SECONDS / STEP_SECONDS), mode="mirror")
    return np.asarray(smoothed / np.where(surroundings > 0, surroundings, np.inf))


def outlying_baselines(amplitudes: Sequence[float], groups: Sequence[str]) -> list[int]:
    """The indices of one muscle's baseline amplitudes that are outliers within their group. NaN is ignored."""
    outliers = []
    for group in set(groups):
        members = [index for index, amplitude in enumerate(amplitudes) if groups[index] == group and amplitude > 0]
        if len(members) >= MIN_BASELINES:
            logarithms = np.log(np.take(amplitudes, members))
            limit = max(OUTLIER_SDS * stats.median_abs_deviation(logarithms, scale="normal"), np.log(OUTLIER_RATIO))
            outliers += np.compress(np.abs(logarithms - np.median(logarithms)) > limit, members).tolist()
    return outliers


def burst_seconds(courses: list[Samples], thresholds: list[float], surrounding_seconds: int) -> list[int]:
    """The seconds in which two or more muscles' one-second means all exceed their running median by a threshold.

    A muscle without any value is ignored.
    """
    exceeds = []
    for values, threshold in zip(courses, thresholds, strict=True):
        if np.isfinite(values).any():
            filled = np.nan_to_num(values, nan=float(np.nanmedian(values)))
            exceeds.append(values - ndimage.median_filter(filled, surrounding_seconds, mode="mirror") > threshold)
    return [int(second) for second in np.flatnonzero(np.all(exceeds, axis=0))] if len(exceeds) > 1 else []
