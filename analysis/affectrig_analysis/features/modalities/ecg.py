"""Scores the heart, from the ECG or else the pulse: each trial's change in rate, and heart rate variability."""

from weakref import WeakKeyDictionary

import numpy as np

from affectrig.data.recording import Contents, Recording, Samples
from affectrig_analysis.features.measures.changes import first_channel_sources, score_changes
from affectrig_analysis.features.measures.sources import Measurement, SignalPipeline, Source, TrialTimes, by_segment
from affectrig_analysis.features.results import FeatureResults, RunTrials
from affectrig_signals.ecg import Beats, find_beats, variability
from affectrig_signals.windows import window_slice

_found: WeakKeyDictionary[Recording, dict[tuple[int, int], Beats]] = WeakKeyDictionary()


def score(run: RunTrials, contents: Contents, results: FeatureResults) -> None:
    sources = first_channel_sources(run, contents, results, "ecg", "heart_rate")
    if sources := sources or first_channel_sources(run, contents, results, "ppg", "heart_rate"):
        score_changes(run, sources, results, "ecg", "heart_rate", {"trough": np.min})


def _beats(source: Source, column: int, segment: slice) -> Beats:
    recording, found = source.recording, _found.setdefault(source.recording, {})
    if (column, segment.start) not in found:
        values, is_pulse = recording.samples[segment, column], source.channel.kind == "ppg"
        found[column, segment.start] = find_beats(values, recording.rate, source.run.mains_hz, is_pulse)
    return found[column, segment.start]


def _heart_rate(source: Source, segment: slice) -> Samples:
    length = segment.stop - segment.start
    return np.column_stack([_beats(source, column, segment).heart_rate(length) for column in source.columns])


def _variability(source: Source, trial: TrialTimes) -> Measurement:
    statistic = source.measure.statistic
    segment = source.require_faultless(trial.window)
    part = window_slice(source.recording.times[segment], trial.window)
    return Measurement(
        float(np.mean([variability(_beats(source, n, segment), part, statistic) for n in source.columns]))
    )


def _pipeline(origin: str) -> SignalPipeline:
    return SignalPipeline(
        "the heart rate",
        "bpm",
        by_segment(_heart_rate),
        lambda source: f"derived from the {origin}",
        "the heartbeats cannot all be found",
        dict.fromkeys(("rmssd", "sdnn", "hf_power"), _variability),
    )


PIPELINES = {
    "ecg": _pipeline("R peaks that NeuroKit2 found in the ECG"),
    "ppg": _pipeline("systolic peaks that NeuroKit2 found in the pulse (PPG)"),
}
