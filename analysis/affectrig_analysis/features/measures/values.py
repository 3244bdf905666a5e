"""A named measure's value in one trial."""

import math
from dataclasses import dataclass
from itertools import pairwise
from numbers import Real

import numpy as np
from scipy import signal

from affectrig import own_code
from affectrig.config.measures import Measure, Window
from affectrig.data.measure_channels import UnmeasurableError
from affectrig.data.recording import Samples, Times
from affectrig.store.attempts import Attempt
from affectrig.store.trial_rows import trial_row
from affectrig_analysis.features.eeg.bands import SHORT_SECONDS
from affectrig_analysis.features.emg.artifacts import Movement
from affectrig_analysis.features.measures.rejection import Rejection
from affectrig_analysis.features.measures.sources import Source, covering
from affectrig_analysis.features.results import RunTrials
from affectrig_analysis.features.trials import Row

POWER_SECONDS = 2
ENOUGH_WINDOWS = 10
"""Someone who blinks often loses over half of a resting block, and has enough left."""


@dataclass(frozen=True)
class Measured:
    value: float
    times: Times
    """The middle of each bin."""
    bins: Samples
    baseline: float
    """Its mean over the channels; NaN if the measure has none."""


def measured(
    measure: Measure, sources: list[Source], rejection: Rejection, attempt: Attempt, run: RunTrials
) -> Measured:
    onset, start, end = _span(attempt, measure.at, measure.window)
    rest = _span(attempt, measure.baseline.at or measure.at, measure.baseline.window)[1:] if measure.baseline else None
    first, last = min(start, *rest or (start,)), max(end, *rest or (end,))
    source = covering(sources, first, last)
    if not source.recording.segment_over(first, last):
        raise UnmeasurableError("the recording has a gap")
    windows = [(start, end), rest] if rest else [(start, end)]
    cuts = [source.cut(*window) for window in windows]
    movement = rejection.movement((start, end), rest)
    cuts = [_without(movement, window, *cut) for window, cut in zip(windows, cuts, strict=True)]
    (times, values), before = cuts[0], cuts[1] if rest else None
    if measure.statistic != "power":
        rejection.require_clean(onset, windows)
    baseline = float(before[1].mean()) if before else math.nan
    if measure.python:
        change = values - (before[1].mean(axis=0) if before else 0)
        own_value = _own_value(run.code, measure.python, times - onset, change, trial_row(run.session, attempt))
        return Measured(own_value, np.empty(0), np.empty(0), baseline)
    rate = source.recording.rate

    def value(part: slice) -> float:
        shorter = min(len(before[0]), len(times[part])) if before else math.inf
        like = int(shorter) if shorter < SHORT_SECONDS * rate else None

        def level(times: Times, samples: Samples, is_baseline: bool) -> float:
            if measure.statistic == "power":
                samples = _log_power(measure, rejection, times, samples, rate, like)
            return _level(measure, samples, is_baseline)

        during = level(times[part], values[part], is_baseline=False)
        if not before:
            return during
        at_rest = level(*before, is_baseline=True)
        if measure.log_ratio and not (during > 0 and at_rest > 0):
            raise UnmeasurableError("a ratio needs values above zero")
        return math.log(during / at_rest) if measure.log_ratio else during - at_rest

    edges = np.linspace(start, end, round((end - start) / measure.bin) + 1) if measure.bin else np.empty(0)
    bounds = np.searchsorted(times, edges - 1e-7)
    if (np.diff(bounds) == 0).any() and not len(movement.times):
        raise UnmeasurableError("a bin is shorter than a sample")
    bins = [value(slice(a, b)) if b > a else math.nan for a, b in pairwise(bounds)]
    return Measured(value(slice(None)), ((edges[:-1] + edges[1:]) / 2 - onset).round(6), np.array(bins), baseline)


def _without(movement: Movement, window: Window, times: Times, values: Samples) -> tuple[Times, Samples]:
    moving = movement.left_out_of(window, times)
    return (times[~moving], values[~moving]) if moving.any() else (times, values)


def _span(attempt: Attempt, at: str, window: Window | None) -> tuple[float, float, float]:
    """The step's onset, and the window on the run's clock."""
    index = attempt.trial.step_called(at)
    if index is None or index not in attempt.offsets or index not in attempt.onsets:
        raise UnmeasurableError(f"'{at}' was not shown to its end")
    onset, offset = attempt.onsets[index], attempt.offsets[index]
    start, end = (onset + window[0], onset + window[1]) if window else (onset, offset)
    if attempt.status != "complete" and end > max(attempt.offsets.values()) + 0.05:
        raise UnmeasurableError("the trial broke off within the window")
    return onset, start, end


def _level(measure: Measure, values: Samples, is_baseline: bool) -> float:
    plus = len(measure.channels)
    course = values[:, :plus].mean(axis=1) - (values[:, plus:].mean(axis=1) if measure.minus else 0)
    return float(course.max() if measure.statistic == "peak" and not is_baseline else course.mean())


def _log_power(
    measure: Measure, rejection: Rejection, times: Times, values: Samples, rate: float, like: int | None
) -> Samples:
    """Welch's method over the half-overlapping windows that hold no blink and stay within `reject`.

    `like` is the length of what this is compared with, if that is a single window. Each is then taken alone.
    """
    assert measure.band and rejection.limit
    length = min(round(POWER_SECONDS * rate), len(values), like or len(values))
    if length < 2 * rate / max(measure.band[0], 1):
        raise UnmeasurableError("the window holds under two cycles of the band")
    windows = signal.detrend(np.lib.stride_tricks.sliding_window_view(values, length, axis=0)[:: length // 2])
    calm = np.ptp(windows, axis=2).max(axis=1) <= rejection.limit
    if calm.mean() < 0.5:
        raise UnmeasurableError(f"its peak-to-peak amplitude is over {rejection.limit:g} µV for most of the window")
    calm &= ~rejection.blinks(times[:: length // 2][: len(calm)], length / rate)
    if calm.mean() < 0.5 and calm.sum() < ENOUGH_WINDOWS:
        raise UnmeasurableError("blinks leave too little of the window")
    hz, density = signal.periodogram(windows[calm], rate, "hamming")
    slack = 0.1 * hz[1]  # a measured rate is never quite the nominal one
    inside = (hz >= measure.band[0] - slack) & (hz <= measure.band[1] + slack)
    if not inside.any():
        raise UnmeasurableError("the band is too narrow for the window")
    each = density[..., inside].mean(axis=2)
    return np.asarray(np.log(each if like else each.mean(axis=0, keepdims=True)))


def _own_value(code: own_code.Sources, call: str, times: Times, values: Samples, row: Row) -> float:
    value = own_code.call(code, call, times, values, row)
    if value is not None and not isinstance(value, Real):
        raise own_code.OwnCodeError(f"{call} returned a {type(value).__name__}.", "Return one number, or None.")
    if value is None or not math.isfinite(value):
        raise UnmeasurableError(f"{call} gave no value")
    return float(value)
