"""Skin conductance and heart rate in every trial, as inputs to the models."""

from itertools import pairwise

import numpy as np

from affectrig.config.measures import Measure
from affectrig.data.measure_channels import UnmeasurableError
from affectrig.data.recording import Contents
from affectrig.store.attempts import Attempt
from affectrig_analysis.features.measures.sources import Source, covering, sources_of
from affectrig_analysis.features.measures.words import processing_in_words
from affectrig_analysis.features.results import FeatureResults, RunTrials
from affectrig_analysis.features.time_courses import TimeCourse
from affectrig_analysis.features.trials import NO_BASELINE, course_seconds, unscorable

QUANTITIES = {"eda": "skin_conductance", "ecg": "heart_rate"}
LATENCY_SECONDS = 1
"""Sweat glands need this long, so their window begins and ends that much later."""


def score_autonomic(run: RunTrials, contents: Contents, findings: FeatureResults) -> None:
    for kind, name in QUANTITIES.items():
        found = [channel for recording in contents for channel in recording.channels if channel.kind == kind]
        if not (channels := [channel.name for channel in sorted(found, key=lambda channel: channel.marked_bad)]):
            continue
        what = name.replace("_", " ")
        if len(set(channels)) > 1:
            findings.note(f"{what} is taken from {channels[0]}. Other channels need a named measure.")
        try:
            sources = sources_of(contents, Measure(channels=(channels[0],)), run.mains_hz)
        except UnmeasurableError as error:
            findings.leave_out(run.session_keys, what, str(error))
            continue
        if kind == "eda":
            how = f"{processing_in_words(sources[0]) or 'not filtered'}, and its windows lie {LATENCY_SECONDS} s late"
        else:
            how = "taken from NeuroKit2's R peaks"
        findings.did(f"{what.capitalize()} was {how}. A response is its mean against that of {run.baseline_in_words}.")
        for attempt in run.attempts:
            findings.add(kind, run.keys(attempt), {})
            try:
                _score_trial(run, sources, attempt, kind, findings)
            except UnmeasurableError as error:
                findings.leave_out(run.keys(attempt), what, str(error))


def _score_trial(run: RunTrials, sources: list[Source], attempt: Attempt, kind: str, findings: FeatureResults) -> None:
    baseline, name = attempt.baseline(run.scoring.baseline), QUANTITIES[kind]
    if not baseline or not attempt.span:
        raise UnmeasurableError(unscorable(attempt) or NO_BASELINE)
    (start, end), lag = attempt.span, LATENCY_SECONDS * (kind == "eda")
    source = covering(sources, baseline[0], end)
    rest = source.cut(*baseline)[1].mean()
    if length := course_seconds(attempt):
        seconds, reason = np.full(length, np.nan), ""
        for second, edges in enumerate(pairwise(start + np.arange(len(seconds) + 1))):
            try:
                seconds[second] = source.cut(*edges)[1].mean() - rest
            except UnmeasurableError as error:
                reason = str(error)
        findings.courses.append(TimeCourse(run.viewing(attempt), kind, name, seconds, reason))
    change = source.cut(start + lag, end + lag)[1] - rest
    extreme = {f"{name}_peak": float(change.max())} if kind == "eda" else {f"{name}_trough": float(change.min())}
    findings.add(kind, run.keys(attempt), {f"{name}_change": float(change.mean())} | extreme)
