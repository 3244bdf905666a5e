"""Decodes one block's classes from each set of features, with every classifier and way of holding out."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from affectrig.config.scoring import Scoring
from affectrig.data.recording import Samples
from affectrig.data.timeline import Indices
from affectrig_analysis.execution.workers import Workers
from affectrig_analysis.features.cohort_scores import CohortScores
from affectrig_analysis.features.trials import Row
from affectrig_analysis.models.classification.classifiers import CLASSIFIERS
from affectrig_analysis.models.classification.decoding import Decoding, decode
from affectrig_analysis.models.classification.inputs import BRAIN, Inputs, gather_inputs
from affectrig_analysis.models.classification.labels import MOST_CLASSES, NO_LABEL, Labelled
from affectrig_analysis.models.classification.scores import CVScores, fusion_gain, judge
from affectrig_analysis.models.evaluation.folds import (
    HELD_OUT_WORDS,
    LEAST_PARTICIPANTS,
    Fold,
    Groups,
    HeldOut,
    make_folds,
)
from affectrig_analysis.models.evaluation.model_rows import ModelName
from affectrig_analysis.models.evaluation.relabelling import Exchanged, null_labellings, what_is_exchanged

HELD_OUTS: tuple[HeldOut, ...] = ("both", "participant", "stimulus", "paper")
"""The first that is possible is the headline."""
VOTE = "_vote"
UNNAMED = "its stimuli have no names, so there is no p, and a model may merely recognise the stimulus"
LEAST_TRIALS_OF_A_CLASS = 6
MOST_TRIALS_FOR_EVERY_P, MOST_TRIALS_FOR_ANY_P, MOST_TRIALS = 600, 3000, 10_000
"""A kernel grows with the square of the trials, and a fit faster still."""


@dataclass(frozen=True)
class Decoded:
    labelled: Labelled
    """With the trials that were used."""
    judged: list[CVScores]
    paired: list[Row]
    folds: dict[str, int]
    permutations: int
    caution: str
    """Why the headline has no p."""
    exchanged: Exchanged
    """What the permutations exchanged."""

    @property
    def headline(self) -> str:
        return next(iter(self.folds))

    @property
    def has_p(self) -> bool:
        return any(judged.summary[0]["p"] is not None for judged in self.judged)


def analyse_classes(
    labelled: Labelled, scores: CohortScores, scoring: Scoring, seed: int, estimators: dict[str, Any], workers: Workers
) -> Decoded | None:
    """Adds to `scores` why it could not, or which parts."""
    if (
        labelled.classes == [NO_LABEL]
        or not scores.features
        or not (labelled.is_asked_for or any(name in scores.features for name in (*BRAIN, "face", "eda", "ecg")))
    ):
        return None
    usable, inputs = gather_inputs(labelled, scores, scoring)
    what = f"classifying {labelled.target}"
    scores.attempted.add((labelled.block, labelled.target))
    labelled = _without_rare_classes(labelled, usable, scores)
    kept = labelled.trials.index.to_numpy()
    inputs = [replace(one, values=one.values[np.searchsorted(np.flatnonzero(usable), kept)]) for one in inputs]
    labelled = replace(labelled, trials=labelled.trials.reset_index(drop=True))
    if reason := labelled.fault or _too_little(labelled):
        scores.skip(labelled.block, what, reason)
        return None
    trials = labelled.trials
    classes = pd.factorize(trials["class"], sort=True)[0]
    units = Groups.of(trials.assign(label=_strata(labelled))).for_classes()
    inputs = _with_enough_people(inputs, labelled, scores)
    is_named = (trials["stimulus"] != "").mean() > 0.5
    folds = {name: own for name in (HELD_OUTS if is_named else HELD_OUTS[1:2]) if (own := _folds(units, classes, name))}
    for held_out in [held_out for held_out in HELD_OUTS if held_out not in folds]:
        reason = "each class must remain in training, which takes two stimuli and two participants for each"
        scores.skip(labelled.block, f"{what}, holding out {HELD_OUT_WORDS[held_out]}", reason if is_named else UNNAMED)
    if not folds or not inputs:
        return None
    name = ModelName(labelled.analysis, labelled.block, labelled.target, scoring.recipe, "", "", "", "")
    models = dict.fromkeys(scoring.models_among(tuple(CLASSIFIERS), ("svm",))) | estimators
    jobs, caution = {}, "" if is_named else UNNAMED
    for held_out, own in folds.items():
        is_headline = held_out == next(iter(folds))
        limit = MOST_TRIALS_FOR_ANY_P if is_headline else MOST_TRIALS_FOR_EVERY_P
        has_p = is_named and held_out != "paper" and len(classes) <= limit
        null, why_not = null_labellings(classes, units, held_out, scoring.permutations * has_p, seed)
        if is_named and held_out != "paper" and scoring.permutations and len(classes) > limit:
            why_not = f"refitting over {limit:,} trials would take too long, so there is no p"
        if is_headline and not caution:
            caution = why_not if scoring.permutations else "scoring.permutations is 0, so there is no p"
        if why_not:
            scores.skip(labelled.block, f"p for {labelled.target}, holding out {HELD_OUT_WORDS[held_out]}", why_not)
        for one in inputs:
            labellings = np.vstack([classes, null if is_headline or one.is_main else null[:0]]).astype(np.int8)
            for model, estimator in models.items():
                named = replace(name, inputs=one.name, features=one.features, model=model, held_out=held_out)
                jobs[named] = Decoding(one, model, own, labellings, estimator)
    done = workers.map(
        f"{labelled.block}, {labelled.target}: classifiers",
        decode,
        list(jobs.values()),
        units,
        scoring.recipe != "paper",
        key=lambda job: None if job.estimator is not None else job,
    )
    judged, paired = _judge_all(jobs, dict(zip(jobs, done, strict=True)), inputs, units)
    counts = {str(held): len(own) for held, own in folds.items()}
    return Decoded(labelled, judged, paired, counts, scoring.permutations, caution, what_is_exchanged(classes, units))


def _strata(labelled: Labelled) -> pd.Series:
    """What balances the groups of stimuli. A participant's own answers must have no say in their own folds."""
    trials = labelled.trials
    agreeing = (
        trials.groupby(["stimulus", "class"]).size().groupby("stimulus").max() / trials.groupby("stimulus").size()
    )
    if labelled.is_of_stimuli and agreeing.min() > 0.65:
        return trials["class"]
    return trials["label"] if labelled.target != "label" else pd.Series("", trials.index)


def _with_enough_people(inputs: list[Inputs], labelled: Labelled, scores: CohortScores) -> list[Inputs]:
    reasons = [_too_little(replace(labelled, trials=labelled.trials[one.present])) for one in inputs]
    lacking = {one.name for one, reason in zip(inputs, reasons, strict=True) if reason and one.is_main}
    for one, reason in zip(inputs, reasons, strict=True):
        if reason:
            scores.skip(labelled.block, f"classifying {labelled.target} from {one.name} ({one.features})", reason)
    return [one for one, reason in zip(inputs, reasons, strict=True) if not reason and not lacking & set(one.parts)]


def _without_rare_classes(labelled: Labelled, usable: Samples, scores: CohortScores) -> Labelled:
    trials = labelled.trials[usable]
    counts = trials["class"].value_counts()
    rare = counts.index[counts < LEAST_TRIALS_OF_A_CLASS] if 2 < len(counts) <= MOST_CLASSES else []
    for name in rare:
        reason = f"a class needs {LEAST_TRIALS_OF_A_CLASS} trials, and it has {counts[name]}"
        scores.skip(labelled.block, f"the class '{name}' of {labelled.target}", reason)
    return replace(labelled, trials=trials[~trials["class"].isin(rare)])


def _too_little(labelled: Labelled) -> str:
    trials, counts = labelled.trials, labelled.trials["class"].value_counts()
    people = int((trials.groupby("participant")["class"].nunique() > 1).sum())
    if len(counts) > MOST_CLASSES:
        return f"it has {len(counts)} different values, and the limit is {MOST_CLASSES} classes"
    if people < LEAST_PARTICIPANTS:
        wanted = f"{LEAST_PARTICIPANTS} participants with usable trials of two classes or more in this block"
        return f"it needs {wanted}, and there {'is' if people == 1 else 'are'} {people}"
    if counts.min() < LEAST_TRIALS_OF_A_CLASS:
        return f"each class needs {LEAST_TRIALS_OF_A_CLASS} trials, and '{counts.idxmin()}' has {counts.min()}"
    return f"it has {len(trials):,} trials, and the limit is {MOST_TRIALS:,}" if len(trials) > MOST_TRIALS else ""


def _folds(units: Groups, classes: Indices, held_out: HeldOut) -> list[Fold]:
    folds = make_folds(units, held_out)
    return folds if all(len(set(classes[fold.split(units)[0]])) > classes.max() for fold in folds) else []


def _judge_all(
    jobs: dict[ModelName, Decoding], scores: dict[ModelName, Samples], inputs: list[Inputs], units: Groups
) -> tuple[list[CVScores], list[Row]]:
    judged = {
        name: judge(name, job.inputs, job.labellings, scores[name], units.participants) for name, job in jobs.items()
    }
    main, paired = {one.name: one.features for one in inputs if one.is_main}, []
    for name, job in jobs.items():
        if parts := [replace(name, inputs=part, features=main[part]) for part in job.inputs.parts]:
            vote, summed = replace(name, model=name.model + VOTE), np.sum([scores[part] for part in parts], axis=0)
            judged[vote] = judge(vote, job.inputs, job.labellings, summed, units.participants)
            for fusion, fused in ((name, scores[name]), (vote, summed)):
                keys = {"held_out": name.held_out, "model": fusion.model, "fusion": name.inputs}
                for part in parts:
                    gain = fusion_gain(job.inputs, job.labellings, fused, scores[part], units.participants)
                    paired.append(keys | {"against": part.inputs} | gain)
    return list(judged.values()), paired
