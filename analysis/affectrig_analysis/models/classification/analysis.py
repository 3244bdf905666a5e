"""Decodes the classes of one block from each feature set, with every classifier and cross-validation scheme."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from affectrig.config.scoring import Scoring
from affectrig.data.recording import Samples
from affectrig.data.timeline import Indices
from affectrig_analysis.execution.workers import Workers
from affectrig_analysis.features.cohort_scores import STEERED, CohortScores, Omissions
from affectrig_analysis.features.modalities import BY_NAME
from affectrig_analysis.features.trials import Row
from affectrig_analysis.models.classification.classifiers import CLASSIFIERS, default_classifier
from affectrig_analysis.models.classification.decoding import Decoding, decode
from affectrig_analysis.models.classification.inputs import Inputs, gather_inputs
from affectrig_analysis.models.classification.labels import MOST_CLASSES, NO_LABEL, LabelledTrials
from affectrig_analysis.models.classification.scores import CVScores, fusion_gain, summarize_scores
from affectrig_analysis.models.evaluation.inference import ModelName
from affectrig_analysis.models.evaluation.permutation import Exchanged, null_labellings, what_is_exchanged
from affectrig_analysis.models.evaluation.splitters import (
    HELD_OUT_WORDS,
    LEAST_PARTICIPANTS,
    Groups,
    GroupSplitter,
    make_splitter,
)
from affectrig_analysis.models.recipes import RECIPES, HeldOut

SCHEMES: tuple[HeldOut, ...] = ("both", "participant", "stimulus", "paper")
"""The first of these that the design allows is the primary scheme, whose results the report leads with."""
VOTE = "_vote"
"""Ends the name of a model that fuses signals by adding the scores of their classifiers."""
UNNAMED = "the stimuli have no names, so there is no p, and a model may merely recognise the stimulus"
LEAST_TRIALS_OF_A_CLASS = 6
MOST_TRIALS_FOR_EVERY_P, MOST_TRIALS_FOR_ANY_P, MOST_TRIALS = 600, 3000, 10_000
"""A kernel grows with the square of the number of trials, and the time for a fit grows faster still."""


@dataclass(frozen=True)
class ClassificationResult:
    """All classifiers' results for one block and target."""

    labelled: LabelledTrials
    """The trials that were used."""
    cv_scores: list[CVScores]
    fusion_gains: list[Row]
    folds: dict[str, int]
    """The number of folds of each scheme that ran. The primary scheme comes first."""
    permutations: int
    why_no_p: str | None
    """Why the primary scheme has no permutation test."""
    exchanged: Exchanged

    @property
    def primary(self) -> str:
        return next(iter(self.folds))

    @property
    def has_p(self) -> bool:
        return any(scores.metric("balanced_accuracy")["p"] is not None for scores in self.cv_scores)

    def main_scores(self, held_out: str) -> list[CVScores]:
        """Return the first classifier's scores under one scheme: for each signal, and then for each fusion."""
        model = self.cv_scores[0].name.model
        main = [s for s in self.cv_scores if s.is_main and s.name.model.removesuffix(VOTE) == model]
        main.sort(key=lambda scores: (scores.name.inputs.count("+"), scores.name.model.endswith(VOTE)))
        return [scores for scores in main if scores.name.held_out == held_out]

    def predicted_classes(self, scores: CVScores) -> Samples:
        """Return the name of each trial's predicted class, which is empty if the trial lacks the signal."""
        return np.asarray(np.array([*self.labelled.classes, ""])[scores.predicted])


def classify(
    labelled: LabelledTrials,
    scores: CohortScores,
    scoring: Scoring,
    seed: int,
    estimators: dict[str, Any],
    workers: Workers,
) -> tuple[ClassificationResult | None, Omissions]:
    """Return the results, or None if nothing could be classified, together with what was left out and why."""
    omissions, block, what = Omissions(), labelled.block, f"classifying {labelled.target}"
    # With EMG alone, the tests by label already answer the question.
    is_wanted = labelled.is_asked_for or any(name in scores.features for name in BY_NAME.keys() - {"emg"})
    if labelled.classes == [NO_LABEL] or not scores.features or not is_wanted:
        return None, omissions
    omissions.attempted.add((block, labelled.target))
    usable, feature_sets = gather_inputs(labelled, scores.features, scoring, omissions)
    trials = _without_rare_classes(labelled, usable, omissions)
    kept = np.searchsorted(np.flatnonzero(usable), trials.index.to_numpy())
    feature_sets = [replace(inputs, values=inputs.values[kept]) for inputs in feature_sets]
    labelled = replace(labelled, trials=trials.reset_index(drop=True))
    if reason := labelled.fault or _why_unusable(trials):
        omissions.skip(block, what, reason)
        return None, omissions
    classes = pd.factorize(trials["class"], sort=True)[0]
    groups = Groups.of(labelled.trials.assign(label=_strata(labelled))).for_classes()
    feature_sets = _with_enough_trials(feature_sets, labelled, omissions)
    splitters = _possible_splitters(labelled, groups, classes, omissions)
    if not splitters or not feature_sets:
        return None, omissions
    jobs, why_no_p, about = {}, None, (labelled.analysis, block, labelled.target, scoring.recipe)
    for held_out, cv in splitters.items():
        is_primary = held_out == next(iter(splitters))
        count = scoring.permutations if labelled.has_stimulus_names and held_out != "paper" else 0
        count = 0 if labelled.is_steered else count
        limit = MOST_TRIALS_FOR_ANY_P if is_primary else MOST_TRIALS_FOR_EVERY_P
        null, reason = null_labellings(classes, groups, held_out, count if len(classes) <= limit else 0, seed)
        if count and len(classes) > limit:
            reason = f"a permutation test on more than {limit:,} trials would take too long, so there is no p"
        if reason := STEERED if labelled.is_steered else reason:
            omissions.skip(block, f"p for {labelled.target}, holding out {HELD_OUT_WORDS[held_out]}", reason)
        if is_primary:
            why_no_p = reason if scoring.permutations else "scoring.permutations is 0, so there is no p"
        for inputs in feature_sets:
            labellings = np.vstack([classes, null if is_primary or inputs.is_main else null[:0]]).astype(np.int8)
            models = scoring.models_among(tuple(CLASSIFIERS), (default_classifier(inputs.features),))
            for model, estimator in (dict.fromkeys(models) | estimators).items():
                name = ModelName(*about, inputs.name, inputs.features, model, held_out)
                jobs[name] = Decoding(inputs, model, cv, labellings, estimator)
    decoded = workers.map(
        f"{block}, {labelled.target}: classifiers",
        decode,
        list(jobs.values()),
        RECIPES[scoring.recipe].balance_classes,
        key=lambda job: None if job.estimator is not None else job,
    )
    cv_scores, gains = _summarize(jobs, dict(zip(jobs, decoded, strict=True)), groups.participants)
    folds = {str(held_out): cv.get_n_splits() for held_out, cv in splitters.items()}
    why_no_p, exchanged = why_no_p if labelled.has_stimulus_names else UNNAMED, what_is_exchanged(classes, groups)
    return ClassificationResult(labelled, cv_scores, gains, folds, scoring.permutations, why_no_p, exchanged), omissions


def _strata(labelled: LabelledTrials) -> pd.Series:
    """Return what the folds of stimuli are stratified by. A participant's answers must not shape their own folds."""
    trials = labelled.trials
    most_frequent = trials.groupby(["stimulus", "class"]).size().groupby("stimulus").max()
    if labelled.is_of_stimuli and (most_frequent / trials.groupby("stimulus").size()).min() > 0.65:
        return trials["class"]
    return trials["label"] if labelled.target != "label" else pd.Series("", trials.index)


def _without_rare_classes(labelled: LabelledTrials, usable: Samples, omissions: Omissions) -> pd.DataFrame:
    trials = labelled.trials[usable]
    counts = trials["class"].value_counts()
    rare = counts.index[counts < LEAST_TRIALS_OF_A_CLASS] if 2 < len(counts) <= MOST_CLASSES else []
    for name in rare:
        reason = f"a class needs {LEAST_TRIALS_OF_A_CLASS} trials, and it has {counts[name]}"
        omissions.skip(labelled.block, f"the class '{name}' of {labelled.target}", reason)
    return trials[~trials["class"].isin(rare)]


def _with_enough_trials(feature_sets: list[Inputs], labelled: LabelledTrials, omissions: Omissions) -> list[Inputs]:
    """Drop the feature sets that too few trials or participants have, and the fusions that depend on them."""
    kept, lacking = [], set()
    for inputs in feature_sets:
        if reason := _why_unusable(labelled.trials[inputs.present]):
            what = f"classifying {labelled.target} from {inputs.name} ({inputs.features})"
            omissions.skip(labelled.block, what, reason)
            if inputs.is_main:
                lacking.add(inputs.name)
        else:
            kept.append(inputs)
    return [inputs for inputs in kept if not lacking.intersection(inputs.parts)]


def _why_unusable(trials: pd.DataFrame) -> str | None:
    """Say why these trials cannot be classified, or return None if they can."""
    counts = trials["class"].value_counts()
    participants = int((trials.groupby("participant")["class"].nunique() > 1).sum())
    if len(counts) > MOST_CLASSES:
        return f"it has {len(counts)} different values, and the limit is {MOST_CLASSES} classes"
    if participants < LEAST_PARTICIPANTS:
        wanted = f"{LEAST_PARTICIPANTS} participants with usable trials of two classes or more in this block"
        return f"it needs {wanted}, and there {'is' if participants == 1 else 'are'} {participants}"
    if counts.min() < LEAST_TRIALS_OF_A_CLASS:
        return f"each class needs {LEAST_TRIALS_OF_A_CLASS} trials, and '{counts.idxmin()}' has {counts.min()}"
    return f"it has {len(trials):,} trials, and the limit is {MOST_TRIALS:,}" if len(trials) > MOST_TRIALS else None


def _possible_splitters(
    labelled: LabelledTrials, groups: Groups, classes: Indices, omissions: Omissions
) -> dict[HeldOut, GroupSplitter]:
    """Return the cross-validation schemes that leave every class in the training rows of every fold."""
    splitters, is_named = {}, labelled.has_stimulus_names
    reason = "each class must remain in training, which takes two stimuli and two participants for each class"
    for held_out in SCHEMES:
        cv = make_splitter(groups, held_out) if is_named or held_out == "participant" else None
        if cv and cv.folds and all(len(set(classes[train])) > classes.max() for train, _ in cv.split()):
            splitters[held_out] = cv
        else:
            what = f"classifying {labelled.target}, holding out {HELD_OUT_WORDS[held_out]}"
            omissions.skip(labelled.block, what, reason if is_named else UNNAMED)
    return splitters


def _summarize(
    jobs: dict[ModelName, Decoding], scores: dict[ModelName, Samples], participants: Indices
) -> tuple[list[CVScores], list[Row]]:
    """Compute every job's metrics, add the fusions by vote, and compare each fusion with each of its parts."""
    cv_scores = [summarize_scores(name, j.inputs, j.labellings, scores[name], participants) for name, j in jobs.items()]
    main, gains = {job.inputs.name: job.inputs.features for job in jobs.values() if job.inputs.is_main}, []
    for name, job in jobs.items():
        if parts := [replace(name, inputs=part, features=main[part]) for part in job.inputs.parts]:
            vote, summed = replace(name, model=name.model + VOTE), np.sum([scores[part] for part in parts], axis=0)
            cv_scores.append(summarize_scores(vote, job.inputs, job.labellings, summed, participants))
            for fusion, fused in ((name, scores[name]), (vote, summed)):
                keys = {"held_out": name.held_out, "model": fusion.model, "fusion": name.inputs}
                for part in parts:
                    gain = fusion_gain(job.inputs, job.labellings, fused, scores[part], participants)
                    gains.append(keys | {"against": part.inputs} | gain)
    return cv_scores, gains
