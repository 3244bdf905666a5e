"""Scores one recording, without a study around it."""

from types import SimpleNamespace

import numpy as np
import pandas as pd

from affectrig import Recording
from affectrig.config.scoring import Scoring
from affectrig.data.channels import Channel
from affectrig.data.recording import Contents
from affectrig.store.attempts import Attempt
from affectrig.store.plan import Trial
from affectrig_analysis.features.measures.scoring import score_measures
from affectrig_analysis.features.results import FeatureResults, RunTrials


def recording_of(values, names, rate, kind, unit, times=None, **channel):
    """A recording without gaps, whose channels are all of one kind."""
    times = np.arange(len(values)) / rate if times is None else times
    channels = [Channel(name, kind, unit, **channel) for name in names]
    return Recording(kind, times, np.asarray(values, float), channels, rate, [slice(0, len(times))])


def score_recording(score_modality, recording, onsets, seconds, baseline=5, **scoring):
    """Scores a recording, or a list of them, in trials that begin at `onsets` and last for `seconds`."""
    contents = Contents(recording if isinstance(recording, list) else [recording])
    trials = (Trial(block="b", number=n, stimulus=None, steps=[{"stimulus": seconds}]) for n in range(len(onsets)))
    attempts = [
        Attempt("run", trial, status="complete", onsets={0: onset}, offsets={0: onset + seconds})
        for trial, onset in zip(trials, onsets, strict=True)
    ]
    session, results = SimpleNamespace(participant="p", number=1, simulated=False), FeatureResults()
    run = RunTrials(session, attempts, [a.span for a in attempts], Scoring(baseline=baseline, **scoring), 50)
    score_modality(run, contents, results)
    return results


def features(results, table):
    """A table of features without its key columns."""
    return pd.DataFrame(results.features[table].values()).iloc[:, 8:]


def reasons(results):
    """Why each thing was left out, by what it is and its trial."""
    return {(row["what"], row.get("trial")): row["reason"] for row in results.left_out}


def measure_channel(values, rate, kind, onsets, seconds, **measures):
    """Takes named measures from one channel. Returns their table, and why each missing value is missing."""
    recording = recording_of(np.asarray(values)[:, None], [kind], rate, kind, {"eda": "uS", "ecg": "mV"}.get(kind, ""))
    measures = {name: measure | {"channels": kind, "blocks": "b"} for name, measure in measures.items()}
    results = score_recording(score_measures, recording, onsets, seconds, measures=measures)
    return features(results, "measures").astype(float), reasons(results)
