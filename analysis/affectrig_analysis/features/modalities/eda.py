"""Scores skin conductance: each trial's change from its baseline, and the statistics of its responses."""

import math

import numpy as np

from affectrig.config.measure_channels import UnmeasurableError
from affectrig.config.scoring import Scoring
from affectrig.data.recording import Contents, Samples, Times
from affectrig.store.attempts import Attempt
from affectrig_analysis.features.measures.changes import first_channel_sources, score_changes
from affectrig_analysis.features.measures.sources import (
    Cut,
    Measurement,
    SignalPipeline,
    Source,
    TrialTimes,
    by_channel,
    describe_custom_filter,
    response_columns,
)
from affectrig_analysis.features.results import FeatureResults, RunTrials
from affectrig_signals.eda.cleaning import LOW_PASS_ABOVE_RATE, LOW_PASS_HZ, clean_eda
from affectrig_signals.eda.responses import SkinResponses, find_responses, phasic_driver
from affectrig_signals.faults import faultless_stretches
from affectrig_signals.windows import Window, count_in_windows, samples_in_window, window_slice

LATENCY_SECONDS = 1
"""Sweat glands take this long to respond."""
ELICITED_SECONDS = (1, 4)
"""A response that begins in this window after a stimulus's onset does not count as spontaneous."""


def score(run: RunTrials, contents: Contents, results: FeatureResults) -> None:
    if sources := first_channel_sources(run, contents, results, "eda", "skin_conductance"):
        score_changes(run, sources, results, "eda", "skin_conductance", {"peak": np.max}, LATENCY_SECONDS)


def _clean(microsiemens: Samples, source: Source) -> Samples:
    return clean_eda(microsiemens, source.recording.rate, source.filter)


def _describe(source: Source) -> str | None:
    if source.filter or source.recording.rate <= LOW_PASS_ABOVE_RATE:
        return describe_custom_filter(source)
    return f"low-pass filtered at {LOW_PASS_HZ} Hz by NeuroKit2"


def _stretch(source: Source, window: Window) -> tuple[int, Cut]:
    """The first row and the cleaned mean of the channels, for the stretch without a fault that holds the window.

    The steps at a fault's ends are far larger than a response, so no filter or decomposition may reach across them.
    """
    recording, segment = source.recording, source.require_faultless(window)
    stretches = source.once(("parts", segment.start), lambda: faultless_stretches(recording, source.columns, segment))
    inside = samples_in_window(recording, segment, window)
    if not (part := next((s for s in stretches if s.start <= inside.start and inside.stop <= s.stop), None)):
        raise UnmeasurableError(source.pipeline.missing_reason)

    def clean() -> Cut:
        raw = (recording.samples[part, n].astype(float) * (recording.channels[n].scale or 1) for n in source.columns)
        return recording.times[part], np.mean([_clean(values, source) for values in raw], axis=0)

    return part.start, source.once(("stretch", part.start), clean)


def _cut(source: Source, window: Window) -> Cut:
    times, values = _stretch(source, window)[1]
    if not len(times[part := window_slice(times, window)]):
        raise UnmeasurableError("the window is shorter than a sample")
    return times[part], values[part]


def _responses(source: Source, window: Window) -> SkinResponses:
    """All responses in the stretch that holds the window."""
    (first, signal), threshold = _stretch(source, window), source.measure.threshold
    assert threshold
    return source.once(("responses", first), lambda: find_responses(*signal, threshold))


def _largest_response(source: Source, trial: TrialTimes) -> Measurement:
    start, end = trial.window[0] - LATENCY_SECONDS, trial.window[1] + LATENCY_SECONDS
    assert source.measure.threshold
    if not (found := _responses(source, (start, end)).largest(trial.window, source.measure.threshold)):
        return Measurement(0.0, further=response_columns(0.0, math.nan))
    onset, peak, magnitude = found
    _stretch(source, (start, max(end, peak + 2 / source.recording.rate)))  # its peak may lie in a fault
    return Measurement(magnitude, further=response_columns(magnitude, onset - trial.onset), peak_time=peak)


def _spontaneous_rate(source: Source, trial: TrialTimes) -> Measurement:
    stimuli = np.sort([onset for onset, _ in source.run.shown])

    def is_spontaneous(times: Times) -> Samples:
        return np.asarray(count_in_windows(stimuli, times - ELICITED_SECONDS[1], times - ELICITED_SECONDS[0]) == 0)

    onsets = _responses(source, trial.window).onsets
    onsets = onsets[window_slice(onsets, trial.window)]
    minutes = (trial.window[1] - trial.window[0]) / 60 * is_spontaneous(_cut(source, trial.window)[0]).mean()
    if not minutes:
        raise UnmeasurableError("every response in the window could be one to a stimulus")
    return Measurement(float(is_spontaneous(onsets).sum() / minutes))


def _tonic_level(source: Source, trial: TrialTimes) -> Measurement:
    times, values = _cut(source, trial.window)
    is_quiet = ~_responses(source, trial.window).during(times)
    return Measurement(float(values[is_quiet].mean() if is_quiet.any() else values.min()))


def _phasic_activity(source: Source, trial: TrialTimes) -> Measurement:
    first, (times, values) = _stretch(source, (trial.window[0] - LATENCY_SECONDS, trial.window[1]))
    driver = source.once(("driver", first), lambda: phasic_driver(values, source.recording.rate))
    inside = driver[window_slice(times, trial.window)]
    if not len(inside) or np.isnan(inside).any():
        raise UnmeasurableError("the recording between its gaps and faults is too short to decompose")
    return Measurement(float(inside.mean()))


_STATISTICS = {"scr": _largest_response, "scr_rate": _spontaneous_rate, "scl": _tonic_level, "phasic": _phasic_activity}
PIPELINES = {"eda": SignalPipeline("the skin conductance", "µS", by_channel(_clean), _describe, statistics=_STATISTICS)}


def scored_window(attempt: Attempt, scoring: Scoring) -> tuple[float, float] | None:
    return (attempt.span[0] + LATENCY_SECONDS, attempt.span[1] + LATENCY_SECONDS) if attempt.span else None
