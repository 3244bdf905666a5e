"""Finds movement in facial EMG, and baselines that are far from a person's usual. No rule here sees a label."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from scipy import ndimage, stats

from affectrig.data.recording import Samples, Times
from affectrig_analysis.features.emg.features import Muscle, Window, facial_muscles

STEP_SECONDS, BURST_SECONDS, SURROUNDING_SECONDS = 0.1, 0.3, 3.1
"""What lasts for over half of its surroundings is their median, and so an expression and no burst."""
LEAST_RATIO, MEAN_RATIO = 2.0, 3.0
"""Every muscle stands the first times above its surroundings, and their geometric mean the second."""
LONG_WINDOW_SECONDS = 20.0
"""Few films pass with no movement at all, so in a longer window only the movement itself is left out."""
OUTLIER_SDS, OUTLIER_RATIO, LEAST_BASELINES = 3.5, 2.0, 8
MOVEMENT = "movement: a brief burst on all muscles at once"
OUTLYING_BASELINE = "its baseline is an outlier for this person"

Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Movement:
    times: Times
    """The middle of each step that lies in a burst."""

    def during(self, times: Times) -> Samples:
        """For each of these times, whether it lies in a burst or just beside one."""
        first = np.searchsorted(self.times, times - BURST_SECONDS)
        return np.asarray(np.searchsorted(self.times, times + BURST_SECONDS) > first)

    def left_out_of(self, window: Window, times: Times) -> Samples:
        """Of a long window's times, those that count towards nothing."""
        return self.during(times) if window[1] - window[0] > LONG_WINDOW_SECONDS else np.zeros(len(times), bool)

    def spoils(self, start: float, end: float) -> bool:
        inside = np.sum((self.times >= start) & (self.times < end))
        return bool(inside * STEP_SECONDS > (0.25 * (end - start) if end - start > LONG_WINDOW_SECONDS else 0))


NO_MOVEMENT = Movement(np.zeros(0))


def find_movement(muscles: list[Muscle], span: Window, baseline: Window | None, mains_hz: float) -> Movement:
    """In a trial's span. With one muscle, a burst could be a response, so only one in the baseline counts."""
    usable = [muscle for muscle in muscles if not muscle.unscorable and not muscle.fault(*span)]
    facial = facial_muscles([muscle.name for muscle in usable])
    amplitudes = [muscle.amplitude(*span, mains_hz) for muscle in usable if muscle.name in facial]
    if not amplitudes or min(len(times) for times, _ in amplitudes) < 2:
        return NO_MOVEMENT
    edges = np.arange(max(t[0] for t, _ in amplitudes), min(t[-1] for t, _ in amplitudes), STEP_SECONDS)
    if len(edges) < 3:
        return NO_MOVEMENT
    ratios = np.array([_against_surroundings(times, values, edges) for times, values in amplitudes])
    is_burst = (ratios > LEAST_RATIO).all(axis=0) & (ratios.prod(axis=0) > MEAN_RATIO ** len(ratios))
    middles = edges[:-1] + STEP_SECONDS / 2
    if len(amplitudes) == 1:
        # The smoothing spreads a response that begins at once a little way back into the baseline.
        is_burst &= (middles >= baseline[0]) & (middles < baseline[1] - BURST_SECONDS / 2) if baseline else False
    return Movement(middles[is_burst])


def _against_surroundings(times: Times, amplitude: Samples, edges: Times) -> Samples:
    means = np.diff(np.interp(edges, times, np.cumsum(amplitude)))
    smoothed = ndimage.uniform_filter1d(means, round(BURST_SECONDS / STEP_SECONDS), mode="nearest")
    surroundings = ndimage.median_filter(smoothed, round(SURROUNDING_SECONDS / STEP_SECONDS), mode="mirror")
    return np.asarray(smoothed / np.where(surroundings > 0, surroundings, np.inf))


def outlying_baselines(amplitudes: Mapping[Key, float]) -> set[Key]:
    """Of one muscle's mean amplitudes in the baselines of a block."""
    logarithms = {key: np.log(amplitude) for key, amplitude in amplitudes.items() if amplitude > 0}
    if len(values := list(logarithms.values())) < LEAST_BASELINES:
        return set()
    limit = max(OUTLIER_SDS * stats.median_abs_deviation(values, scale="normal"), np.log(OUTLIER_RATIO))
    usual = np.median(values)
    return {key for key, value in logarithms.items() if abs(value - usual) > limit}


def rules_in_words(muscles: int, has_long_windows: bool) -> str:
    where = "its baseline or response held a brief burst on all facial muscles at once"
    size = f"each over {LEAST_RATIO:g} times, and on average over {MEAN_RATIO:g} times,"
    if muscles == 1:
        where, size = "its baseline held a brief burst", f"over {MEAN_RATIO:g} times"
    long = f" From windows over {LONG_WINDOW_SECONDS:g} s, only the burst was removed." if has_long_windows else ""
    return (
        f"A trial's EMG was rejected as movement if {where} ({size} the median of the surrounding 3 s).{long} "
        f"In blocks of {LEAST_BASELINES} trials or more, a muscle's value was also rejected if its log baseline lay "
        f"over {OUTLIER_SDS:g} robust SDs, and a factor of {OUTLIER_RATIO:g}, from that person's median."
    )
