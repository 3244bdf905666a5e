"""Scores skin conductance as each trial's change from its baseline."""

import numpy as np

from affectrig.data.recording import Contents, Samples
from affectrig_analysis.features.measures.changes import first_channel_sources, score_changes
from affectrig_analysis.features.measures.sources import SignalPipeline, Source, by_channel, describe_custom_filter
from affectrig_analysis.features.results import FeatureResults, RunTrials
from affectrig_signals.eda import LOW_PASS_ABOVE_RATE, LOW_PASS_HZ, clean_eda

LATENCY_SECONDS = 1
"""Sweat glands take this long to respond."""


def score(run: RunTrials, contents: Contents, results: FeatureResults) -> None:
    if sources := first_channel_sources(run, contents, results, "eda", "skin_conductance"):
        score_changes(run, sources, results, "eda", "skin_conductance", {"peak": np.max}, LATENCY_SECONDS)


def _clean(microsiemens: Samples, source: Source) -> Samples:
    return clean_eda(microsiemens, source.recording.rate, source.filter)


def _describe(source: Source) -> str | None:
    if source.filter or source.recording.rate <= LOW_PASS_ABOVE_RATE:
        return describe_custom_filter(source)
    return f"low-pass filtered at {LOW_PASS_HZ} Hz by NeuroKit2"


PIPELINES = {"eda": SignalPipeline("the skin conductance", "µS", by_channel(_clean), _describe)}
