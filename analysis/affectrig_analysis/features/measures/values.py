"""Computes a named measure's value in one trial."""

import math
from dataclasses import dataclass, field
from itertools import pairwise
from numbers import Real

import numpy as np

from affectrig import own_code
from affectrig.config.measure_channels import UnmeasurableError
from affectrig.config.measures import Measure
from affectrig.data.recording import Samples, Times
from affectrig.store.attempts import Attempt
from affectrig.store.trial_rows import trial_row
from affectrig_analysis.features.measures.rejection import Rejection
from affectrig_analysis.features.measures.sources import Source, covering
from affectrig_analysis.features.results import RunTrials
from affectrig_analysis.features.trials import Row
from affectrig_signals.eeg.band_power import SHORT_SECONDS
from affectrig_signals.eeg.responses import unfiltered_band_power
from affectrig_signals.emg.artifacts import MOVEMENT, NO_MOVEMENT, find_movement
from affectrig_signals.faults import GAP
from affectrig_signals.windows import Window, edge_indices, enclosing_window

Cut = tuple[Times, Samples]
"""The times, and the samples × channels, in one window."""


@dataclass(frozen=True)
class Measurement:
    """A measure's value in one trial, with its time course if the measure has bins."""

    value: float
    baseline: float
    """The baseline's mean over all channels, or NaN if the measure has no baseline."""
    bin_times: Times = field(default_factory=lambda: np.empty(0))
    """The middle of each bin, relative to the onset."""
    bin_values: Samples = field(default_factory=lambda: np.empty(0))


def measure_trial(
    measure: Measure, sources: list[Source], rejection: Rejection, attempt: Attempt, run: RunTrials
) -> Measurement:
    """Raises UnmeasurableError, with the reason, if the trial has no value."""
    onset, window = _locate(attempt, measure.at, measure.window)
    baseline = None
    if measure.baseline:
        baseline = _locate(attempt, measure.baseline.at or measure.at, measure.baseline.window)[1]
    windows = [window, baseline] if baseline else [window]
    span = enclosing_window(windows)
    source = covering(sources, span)
    if not source.recording.segment_over(*span):
        raise UnmeasurableError(GAP)
    movement = find_movement(rejection.muscles, span, baseline, run.mains_hz) if rejection.muscles else NO_MOVEMENT
    cuts = [source.cut(each) for each in windows]
    if any(map(movement.rejects, windows)):
        raise UnmeasurableError(MOVEMENT)
    cuts = [_without(cut, movement.removed_from(each, cut[0])) for each, cut in zip(windows, cuts, strict=True)]
    (times, values), before = cuts[0], cuts[1] if baseline else None
    if measure.statistic != "power":
        rejection.require_clean(onset, windows)
    baseline_mean = float(before[1].mean()) if before else math.nan
    if measure.python:
        change, row = values - (before[1].mean(axis=0) if before else 0), trial_row(run.session, attempt)
        return Measurement(_call_lab_function(run.code, measure.python, times - onset, change, row), baseline_mean)

    def value(part: slice) -> float:
        return _against_baseline(measure, rejection, (times[part], values[part]), before, source.recording.rate)

    edges = np.linspace(*window, round((window[1] - window[0]) / measure.bin) + 1) if measure.bin else np.empty(0)
    bounds = edge_indices(times, edges)
    if (np.diff(bounds) == 0).any() and not len(movement.times):
        raise UnmeasurableError("a bin is shorter than a sample")
    bins = np.array([value(slice(first, last)) if last > first else math.nan for first, last in pairwise(bounds)])
    return Measurement(value(slice(None)), baseline_mean, ((edges[:-1] + edges[1:]) / 2 - onset).round(6), bins)


def _locate(attempt: Attempt, step: str, window: Window | None) -> tuple[float, Window]:
    """The step's onset, and the window on the run's clock. Without a window, it is the whole step."""
    index = attempt.trial.step_called(step)
    if index is None or index not in attempt.offsets or index not in attempt.onsets:
        raise UnmeasurableError(f"'{step}' was not shown to its end")
    onset, offset = attempt.onsets[index], attempt.offsets[index]
    start, end = (onset + window[0], onset + window[1]) if window else (onset, offset)
    if attempt.status != "complete" and end > max(attempt.offsets.values()) + 0.05:
        raise UnmeasurableError("the trial broke off within the window")
    return onset, (start, end)


def _without(cut: Cut, removed: Samples) -> Cut:
    return (cut[0][~removed], cut[1][~removed]) if removed.any() else cut


def _against_baseline(measure: Measure, rejection: Rejection, cut: Cut, baseline: Cut | None, rate: float) -> float:
    """The measure's statistic of a window or a bin, as a difference from or a log ratio to the baseline's mean."""
    shortest = min(len(cut[0]), len(baseline[0])) if baseline else math.inf
    match_length = int(shortest) if shortest < SHORT_SECONDS * rate else None

    def combined(times: Times, values: Samples) -> Samples:
        """The mean of `channels` minus the mean of `minus`, at each sample or of the log power."""
        if measure.statistic == "power":
            assert measure.band and rejection.limit
            limit, eyes = rejection.limit, rejection.eyes
            values = unfiltered_band_power(times, values.T, rate, measure.band, limit, eyes, match_length)[None]
        count = len(measure.channels)
        return np.asarray(values[:, :count].mean(axis=1) - (values[:, count:].mean(axis=1) if measure.minus else 0))

    course = combined(*cut)
    during = float(course.max() if measure.statistic == "peak" else course.mean())
    if not baseline:
        return during
    before = float(combined(*baseline).mean())
    if measure.log_ratio and not (during > 0 and before > 0):
        raise UnmeasurableError("a ratio needs values above zero")
    return math.log(during / before) if measure.log_ratio else during - before


def _call_lab_function(code: own_code.Sources, call: str, times: Times, values: Samples, row: Row) -> float:
    value = own_code.call(code, call, times, values, row)
    if value is not None and not isinstance(value, Real):
        raise own_code.OwnCodeError(f"{call} returned a {type(value).__name__}.", "Return one number, or None.")
    if value is None or not math.isfinite(value):
        raise UnmeasurableError(f"{call} gave no value")
    return float(value)
