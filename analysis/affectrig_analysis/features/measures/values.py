"""Computes a named measure's value in one trial."""

import math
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
from affectrig_analysis.features.measures.sources import Cut, Measurement, Source, TrialTimes, covering
from affectrig_analysis.features.results import RunTrials
from affectrig_analysis.features.trials import Row
from affectrig_signals.eeg.band_power import SHORT_SECONDS
from affectrig_signals.eeg.responses import unfiltered_band_power
from affectrig_signals.emg.artifacts import MOVEMENT, NO_MOVEMENT, find_movement
from affectrig_signals.faults import GAP
from affectrig_signals.waveforms import waveform_statistic
from affectrig_signals.windows import Window, edge_indices, enclosing_window

NO_AREA = "the waveform has no area of that polarity"
OF_THE_AVERAGE = ("peak", "minimum", "latency")
"""Noise biases these in single trials of EEG, so each condition's value comes from the average of its waveforms."""


def measure_trial(
    measure: Measure, sources: list[Source], rejection: Rejection, attempt: Attempt, run: RunTrials
) -> Measurement:
    """Raises UnmeasurableError, with the reason, if the trial has no value."""
    onset, window = locate_window(attempt, measure.at, measure.window)
    if window[1] - window[0] < (least := measure.definition.least_seconds) - 0.1:  # a step may end some frames early
        raise UnmeasurableError(f"{measure.statistic} needs {least:g} s")
    baseline = None
    if measure.baseline:
        baseline = locate_window(attempt, measure.baseline.at or measure.at, measure.baseline.window)[1]
    windows = [window, baseline] if baseline else [window]
    span = enclosing_window(windows)
    source = covering(sources, span)
    if not source.recording.segment_over(*span):
        raise UnmeasurableError(GAP)
    if own_statistic := source.pipeline.statistics.get(measure.statistic):
        rejection.require_clean(onset, windows)
        return own_statistic(source, TrialTimes(onset, window, baseline))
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

    rate, is_latency = source.recording.rate, measure.statistic == "latency"

    def value(part: slice) -> float:
        return _against_baseline(
            measure, rejection, (times[part] - (onset if is_latency else 0), values[part]), before, rate
        )

    edges = np.linspace(*window, round((window[1] - window[0]) / measure.bin) + 1) if measure.bin else np.empty(0)
    bounds = edge_indices(times, edges)
    if (np.diff(bounds) == 0).any() and not len(movement.times):
        raise UnmeasurableError("a bin is shorter than a sample")
    bins = np.array([value(slice(first, last)) if last > first else math.nan for first, last in pairwise(bounds)])
    whole = {"deceleration": bins.min, "acceleration": bins.max}.get(measure.statistic, lambda: value(slice(None)))()
    waveform = None
    if source.channel.kind == "eeg" and measure.statistic in OF_THE_AVERAGE and not measure.log_ratio:
        waveform = (
            times - onset,
            combined_channels(measure, values) - (combined_channels(measure, before[1]).mean() if before else 0),
        )
    elif math.isnan(whole):
        raise UnmeasurableError(NO_AREA)
    middles = ((edges[:-1] + edges[1:]) / 2 - onset).round(6)
    peak_time = onset + whole if is_latency else math.nan
    if measure.statistic in ("peak", "minimum"):
        peak_time = times[(np.argmax if measure.statistic == "peak" else np.argmin)(combined_channels(measure, values))]
    return Measurement(float(whole), baseline_mean, middles, bins, waveform=waveform, peak_time=float(peak_time))


def locate_window(attempt: Attempt, step: str, window: Window | None) -> tuple[float, Window]:
    """The onset of a step or a timed event, and the window on the run's clock. By default that is all of it."""
    if not (span := attempt.span_of(step)):
        dropped = (why for name, why in attempt.dropped_events.items() if name.casefold() == step.casefold())
        raise UnmeasurableError(
            next((f"'{step}' was dropped, as {why}" for why in dropped), f"'{step}' was not shown to its end")
        )
    onset, offset = span
    start, end = (onset + window[0], onset + window[1]) if window else (onset, offset)
    if attempt.status != "complete" and end > max(attempt.offsets.values(), default=onset) + 0.05:
        raise UnmeasurableError("the trial broke off within the window")
    return onset, (start, end)


def _without(cut: Cut, removed: Samples) -> Cut:
    return (cut[0][~removed], cut[1][~removed]) if removed.any() else cut


def _against_baseline(measure: Measure, rejection: Rejection, cut: Cut, baseline: Cut | None, rate: float) -> float:
    """The measure's statistic of a window or a bin, as a difference from or a log ratio to the baseline's mean."""
    shortest = min(len(cut[0]), len(baseline[0])) if baseline else math.inf
    match_length = int(shortest) if shortest < SHORT_SECONDS * rate else None

    def course(times: Times, values: Samples) -> Samples:
        """The waveform, or its log power."""
        if measure.statistic == "power":
            assert measure.band and rejection.limit
            limit, eyes = rejection.limit, rejection.eyes
            values = unfiltered_band_power(times, values.T, rate, measure.band, limit, eyes, match_length)[None]
        return combined_channels(measure, values)

    statistic = measure.statistic if measure.statistic in OF_THE_AVERAGE else "mean"
    before = float(course(*baseline).mean()) if baseline else 0.0
    change = course(*cut) - (0 if measure.log_ratio else before)
    during = float(waveform_statistic(cut[0], change, statistic, measure.polarity == "negative"))
    if measure.log_ratio and not (during > 0 and before > 0):
        raise UnmeasurableError("a ratio needs values above zero")
    return math.log(during / before) if measure.log_ratio else during


def combined_channels(measure: Measure, values: Samples) -> Samples:
    """The mean of `channels` minus the mean of `minus`, in each row."""
    count = len(measure.channels)
    return np.asarray(values[:, :count].mean(axis=1) - (values[:, count:].mean(axis=1) if measure.minus else 0))


def _call_lab_function(code: own_code.Sources, call: str, times: Times, values: Samples, row: Row) -> float:
    value = own_code.call(code, call, times, values, row)
    if value is not None and not isinstance(value, Real):
        raise own_code.OwnCodeError(f"{call} returned a {type(value).__name__}.", "Return one number, or None.")
    if value is None or not math.isfinite(value):
        raise UnmeasurableError(f"{call} gave no value")
    return float(value)
