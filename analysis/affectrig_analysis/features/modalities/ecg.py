"""Scores heart rate as each trial's change from its baseline."""

import numpy as np

from affectrig.data.recording import Contents, Samples
from affectrig_analysis.features.measures.changes import first_channel_sources, score_changes
from affectrig_analysis.features.measures.sources import SignalPipeline, Source, by_channel
from affectrig_analysis.features.results import FeatureResults, RunTrials
from affectrig_signals.ecg import heart_rate


def score(run: RunTrials, contents: Contents, results: FeatureResults) -> None:
    if sources := first_channel_sources(run, contents, results, "ecg", "heart_rate"):
        score_changes(run, sources, results, "ecg", "heart_rate", {"trough": np.min})


def _clean(ecg: Samples, source: Source) -> Samples:
    return heart_rate(ecg, source.recording.rate, source.mains_hz)


def _describe(source: Source) -> str:
    return "derived from the R peaks that NeuroKit2 found in the ECG"


PIPELINES = {
    "ecg": SignalPipeline("the heart rate", "bpm", by_channel(_clean), _describe, "the heartbeats cannot all be found")
}
