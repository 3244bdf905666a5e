"""Studies with a known answer, which are generated without affectrig's own simulator."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit

from affectrig.config.scoring import Scoring
from affectrig_analysis.features.cohort_scores import CohortScores
from affectrig_analysis.features.time_courses import RatingTrace, TimeCourse
from affectrig_analysis.features.trials import Viewing
from affectrig_analysis.importing.importer import import_file
from affectrig_analysis.importing.options import ImportOptions
from affectrig_analysis.models.classification.analysis import classify
from affectrig_analysis.models.classification.labels import LabelledTrials
from affectrig_analysis.models.regression.dataset import build_dataset, model_inputs
from tests.lab.studies import study_for_imports

MUSCLES = ["corrugator", "zygomaticus"]
RATE, BASELINE = 50, 10


def drive(rng, *shape, memory=0.95):
    """Return an AR(1) process of unit variance along the last axis."""
    noise = rng.standard_normal((*shape[:-1], shape[-1] + 200)) * np.sqrt(1 - memory**2)
    return lfilter([1], [1, -memory], noise)[..., 200:]


def shapes(c, z):
    return -4 * expit(4 * c), 2.0 * (z > 0.5)


def shaped_clip(rng, seconds):
    """Return two envelopes, a rating that is a sigmoid of one plus a step of the other, and their true 10-s means."""
    drives = drive(rng, 2, seconds)
    c, z = (pd.Series(series).rolling(10, min_periods=1).mean().to_numpy() for series in drives)
    return drives + rng.normal(0, 0.2, drives.shape), 6 + sum(shapes(c, z)) + rng.normal(0, 0.3, seconds), (c, z)


def imported_study(folder, **scoring):
    """A study whose baseline is that of the planted signals."""
    return study_for_imports(folder, **{"baseline": BASELINE} | scoring)


def add_person(study, person, lengths, spoil=lambda signal, ratings: (signal, ratings), **options):
    """Imports envelopes with this person's own offset and gain. Returns the drives' means for each second."""
    rng = np.random.default_rng(person)
    seconds, events, ratings, truth = [], [], [], []
    for clip, length in enumerate(lengths):
        envelopes, rating, (c, z) = shaped_clip(rng, length)
        events.append(
            {"onset": sum(map(len, seconds)) + BASELINE + 2, "duration": length, "stimulus": f"clip{clip}"}
            | {"label": ("negative", "positive")[clip % 2]}
        )
        seconds += [rng.normal(0, 0.2, (BASELINE + 2, 2)), envelopes.T]
        keys = {"stimulus": f"clip{clip}", "time": np.arange(length)}
        ratings.append(pd.DataFrame(keys | {"valence": rating.clip(1, 9)}))
        truth.append(pd.DataFrame(keys | {"participant": f"p{person}", "c": c, "z": z}))
    samples = np.repeat(np.vstack([*seconds, np.zeros((2, 2))]), RATE, axis=0)
    samples = (samples + rng.normal(0, 0.02, samples.shape) + rng.uniform(6, 12, 2)) * rng.uniform(0.5, 3, 2)
    signal = pd.DataFrame(samples, columns=MUSCLES).assign(time=np.arange(len(samples)) / RATE)
    signal, rated = spoil(signal[["time", *MUSCLES]].rename(columns={"time": "time (s)"}), pd.concat(ratings))
    paths = [study.folder / f"p{person}-{name}.csv" for name in ("signal", "events", "ratings")]
    for path, table in zip(paths, (signal, pd.DataFrame(events), rated), strict=True):
        table.round(4).to_csv(path, index=False)
    tables = {"events": paths[1], "ratings": paths[2], "rating_range": (1, 9)}
    options = ImportOptions(kind="emg-envelope", unit="uV", **tables | options)
    import_file(study, f"p{person}", paths[0], options)
    return pd.concat(truth)


def rows_of(envelopes, ratings, history=1):
    """Build a regression dataset from people × clips × muscles × seconds, and people × clips × seconds."""
    courses, traces = [], {}
    for person, clip in np.ndindex(ratings.shape[:2]):
        viewing = Viewing(f"p{person}", 1, "films", clip + 1, 1, f"clip{clip}", ("negative", "positive")[clip % 2])
        courses += [TimeCourse(viewing, "emg", *pair) for pair in zip(MUSCLES, envelopes[person, clip], strict=True)]
        times = np.arange(ratings.shape[2], dtype=float)
        traces[viewing] = RatingTrace(viewing, "recall", "valence", (1, 9), times, ratings[person, clip])
    inputs = model_inputs(courses, MUSCLES, scale=True)
    return build_dataset(dict.fromkeys(traces, ratings.shape[2]), inputs, traces, MUSCLES, history)[0]


def shaped_rows(seed, people, clips, seconds, history=1):
    rng = np.random.default_rng(seed)
    made = [[shaped_clip(rng, seconds) for _ in range(clips)] for _ in range(people)]
    envelopes, ratings = (np.array([[clip[part] for clip in person] for person in made]) for part in (0, 1))
    return rows_of(envelopes * rng.uniform(0.5, 3, (people, 1, 2, 1)), ratings, history)


def null_rows(seed, people=12, clips=5, seconds=90):
    """Each clip leaves a level and a time course in everyone's EMG, and unrelated ones in everyone's ratings."""
    rng = np.random.default_rng(seed)

    def signal(channels):
        shared = rng.normal(0, 1, (clips, channels, 1)) + drive(rng, clips, channels, seconds)
        individual = rng.normal(0, 0.5, (people, 1, channels, 1)) + 0.7 * drive(rng, people, clips, channels, seconds)
        return shared * rng.uniform(0.3, 1.7, (people, 1, channels, 1)) + individual

    return rows_of(signal(2), 5 + signal(1)[:, :, 0])


def class_study(seed, effects=(0, 0), people=12, stimuli=20, own_labels=False, widths=(72, 96)):
    """EEG and fNIRS features with a signature for each stimulus and each person, and this effect of the class in each.

    With `own_labels`, people differ in their share of positive answers, and that share shows in their signals.
    """
    rng = np.random.default_rng(seed)
    who, what = np.divmod(np.arange(people * stimuli), stimuli)
    leaning, manifest = rng.normal(0, 1.2, people) * own_labels, np.where(what % 2, "positive", "negative")
    positive = (2 * (what % 2) - 1 + own_labels * (leaning[who] + rng.normal(0, 0.7, len(who)))) > 0
    keys = {"participant": [f"p{n:02}" for n in who], "session": 1, "block": "b", "trial": what, "attempt": 1}
    trials = pd.DataFrame(keys | {"stimulus": [f"s{n:02}" for n in what], "label": manifest})
    tables = {}
    for name, effect, width in zip(("eeg", "fnirs"), effects, widths, strict=True):
        values = rng.normal(0, 0.6, (stimuli, width))[what] + rng.normal(0, 0.7, (people, width))[who]
        values += rng.normal(0, 1, values.shape) + 0.5 * leaning[who, None]
        values[:, :16] += effect * (positive[:, None] - 0.5)
        tables[name] = trials.join(pd.DataFrame(values).add_prefix("f"))
    labelled = LabelledTrials(
        "b", "label", "", trials.assign(**{"class": np.where(positive, "positive", "negative")}), False
    )
    labelled = replace(labelled, target="felt", is_of_stimuli=False) if own_labels else labelled
    return labelled, CohortScores([], False, trials, tables, pd.DataFrame(), [], [], [], [])


def two_condition_study(seed, effect=0, by_session=False, people=8, stimuli=10):
    """Each person sees each stimulus in both conditions: mixed in one session, or in a session each.

    Each stimulus, person and session leaves a signature in the band powers of five electrodes.
    """
    rng = np.random.default_rng(seed)
    who, turn, what = np.indices((people, 2, stimuli)).reshape(3, -1)
    first = rng.integers(2, size=(people, stimuli))
    is_drug, session = turn == first[who, 0 if by_session else what], 1 + turn * by_session
    keys = {"participant": [f"p{n:02}" for n in who], "session": session, "block": "b", "trial": what + stimuli * turn}
    trials = pd.DataFrame(keys | {"attempt": 1, "stimulus": [f"s{n:02}" for n in what], "label": ""})
    names = [f"E{n}_{band}" for band in ("theta", "slow_alpha", "alpha", "beta") for n in range(5)]
    values = rng.normal(0, 0.6, (stimuli, 20))[what] + rng.normal(0, 0.7, (people, 20))[who]
    values += rng.normal(0, 0.7, (people, 3, 20))[who, session] + rng.normal(0, 1, values.shape)
    values[:, :10] += effect * is_drug[:, None]
    labelled = LabelledTrials("b", "dose", "", trials.assign(**{"class": np.where(is_drug, "drug", "placebo")}), True)
    tables = {"eeg": trials.join(pd.DataFrame(values, columns=names))}
    return labelled, CohortScores([], False, trials, tables, pd.DataFrame(), [], [], [], [])


class Uncached:
    """Stands in for the workers, with no cache and no other process."""

    def map(self, description, function, items, *shared, **keys):
        return [function(item, *shared) for item in items]


def classified(labelled, scores, estimators=None, **scoring):
    return classify(labelled, scores, Scoring(**scoring), 0, estimators or {}, Uncached())


def accuracies(result):
    rows = pd.DataFrame(scores.metric("balanced_accuracy") for scores in result.cv_scores)
    return rows.set_index(["inputs", "model", "held_out"]).sort_index()


def decoded(labelled, scores, estimators=None, **scoring):
    """Return the classification result, and its balanced accuracies by inputs, model and scheme."""
    result, _ = classified(labelled, scores, estimators, **scoring)
    return result, accuracies(result)
