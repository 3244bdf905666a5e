"""A muscle's amplitude against a baseline: as one response in a window, or as a time course."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import ndimage

from affectrig.data.recording import Samples, Times
from affectrig_signals.emg.artifacts import MOVEMENT, NO_MOVEMENT, Movement
from affectrig_signals.emg.muscles import Muscle
from affectrig_signals.windows import Window


@dataclass(frozen=True)
class EmgResponse:
    """A window's mean amplitude against the baseline's. If `rejection` gives a reason, it has no values."""

    rejection: str | None = None
    log_ratio: float | None = None
    change_uv: float | None = None
    """Also None if the channel's unit is unknown."""
    baseline: float = math.nan
    """The baseline's mean amplitude, in the channel's unit."""


def emg_response(
    muscle: Muscle, baseline: Window, window: Window, mains_hz: float, movement: Movement = NO_MOVEMENT
) -> EmgResponse:
    """Measures a window that follows its baseline. A fault in or between them rejects the response."""
    if fault := muscle.unscorable or muscle.fault(baseline[0], window[1]):
        return EmgResponse(fault)
    if movement.rejects(baseline) or movement.rejects(window):
        return EmgResponse(MOVEMENT)
    before, during = muscle.mean_amplitudes([baseline, window], mains_hz, movement.removed_from)
    if math.isnan(before + during):
        return EmgResponse("the baseline or the stimulus is shorter than a sample")
    if not (before > 0 and during > 0):
        return EmgResponse("the mean amplitude is not above zero")
    factor = muscle.channel.microvolts
    return EmgResponse(None, math.log(during / before), (during - before) * factor if factor else None, before)


def emg_time_course(
    parts: list[Muscle], baseline: Window, edges: Times, mains_hz: float, movement: Movement = NO_MOVEMENT
) -> tuple[Samples, str | None]:
    """The mean amplitude between each two edges minus the baseline's, and the reason if any of them is missing.

    `parts` are the recordings of one muscle. A fault costs only the bins that it touches.
    """
    values, level, reasons = np.full(len(edges) - 1, np.nan), math.nan, []
    for muscle in parts:
        if muscle.unscorable:
            reasons.append(muscle.unscorable)
            continue
        means, fault = _bin_means(muscle, edges, mains_hz)
        values = np.where(np.isnan(values), means, values)
        (before,), baseline_fault = _bin_means(muscle, np.array(baseline), mains_hz)
        if np.isfinite(before) and movement.rejects(baseline):  # a burst there would shift the whole time course
            (before,) = muscle.mean_amplitudes([baseline], mains_hz, lambda _, times: movement.during(times))
            before *= muscle.channel.microvolts or 1
        if math.isnan(level):
            level = before
        if baseline_fault and len(parts) == 1:
            reasons.append(f"{baseline_fault} in the baseline")
        elif reason := fault or baseline_fault:
            reasons.append(reason)
    values -= level
    return values, next(iter(reasons), "a second has no sample") if np.isnan(values).any() else None


def _bin_means(muscle: Muscle, edges: Times, mains_hz: float) -> tuple[Samples, str | None]:
    """The mean between each two edges in µV, and the first fault. Each faultless stretch is filtered by itself."""
    bins, has_fault = list(pairwise(edges)), muscle.fault(edges[0], edges[-1])
    means, faults = np.full(len(bins), np.nan), [muscle.fault(*window) if has_fault else None for window in bins]
    for (stretch,) in ndimage.find_objects(ndimage.label([not fault for fault in faults])[0]):
        if muscle.recording.segment_over(edges[stretch.start], edges[stretch.stop]):
            means[stretch] = muscle.mean_amplitudes(bins[stretch], mains_hz)
        else:  # a gap between two bins is too short to show in either
            means[stretch] = [muscle.mean_amplitudes([window], mains_hz)[0] for window in bins[stretch]]
    return means * (muscle.channel.microvolts or 1), next(filter(None, faults), None)
