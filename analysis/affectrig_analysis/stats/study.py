"""Runs all statistics that a study's data allow, and collects their tables."""

from collections.abc import Iterator

import pandas as pd

from affectrig.config.study_file import StudySettings
from affectrig_analysis.execution.workers import Task, Workers
from affectrig_analysis.features.cohort_scores import CohortScores
from affectrig_analysis.features.time_courses import rating_groups
from affectrig_analysis.models.classification.analysis import ClassificationResult
from affectrig_analysis.models.classification.inputs import features_of
from affectrig_analysis.models.classification.labels import LabelledTrials
from affectrig_analysis.models.recipes import RECIPES
from affectrig_analysis.models.regression.analysis import RegressionResult
from affectrig_analysis.stats.comparison import Statistics, classification_statistics, regression_statistics
from affectrig_analysis.stats.eeg_correlations import eeg_statistics
from affectrig_analysis.stats.effects.study import StudyEffects
from affectrig_analysis.stats.face_agreement import brain_predictions, face_statistics
from affectrig_analysis.stats.ratings import rating_statistics
from affectrig_analysis.stats.responses import design_factors, label_statistics, measure_statistics, responses_of
from affectrig_analysis.stats.screening import screening_statistics
from affectrig_analysis.stats.steering import steering_statistics
from affectrig_analysis.stats.waveforms import Waveforms, waveform_statistics


def study_statistics(
    scores: CohortScores,
    data: pd.DataFrame,
    averages: pd.DataFrame,
    effects: StudyEffects,
    waveforms: list[Waveforms],
    settings: StudySettings,
    regressions: list[RegressionResult],
    classes: list[tuple[LabelledTrials, ClassificationResult | None]],
    workers: Workers,
) -> Statistics:
    """Return every table of statistics by its file name. `data` and `averages` are the tables of those names."""
    steered = scores.steered_by_signals
    tasks = [
        Task(label_statistics, responses_of(scores, effects.variables)),
        Task(screening_statistics, (effects.variables, data)),
        *(Task(waveform_statistics, (each, settings.seed)) for each in waveforms if each.block not in steered),
        Task(steering_statistics, (data, scores.decisions, scores.scales)),
        *_tasks(scores, averages, settings, classes),
    ]
    parts = workers.map("Statistics", _compute, tasks, key=Task.key)
    parts += [regression_statistics(result, RECIPES[settings.scoring.recipe]) for result in regressions]
    parts += [classification_statistics(result) for _, result in classes if result]
    return {name: table for part in parts for name, table in part.items()}


def _tasks(
    scores: CohortScores,
    averages: pd.DataFrame,
    settings: StudySettings,
    classes: list[tuple[LabelledTrials, ClassificationResult | None]],
) -> Iterator[Task[Statistics]]:
    """Yield the statistics that are slow enough in a large study to be shared among the workers and cached."""
    recipe, factors = RECIPES[settings.scoring.recipe], design_factors(scores)
    for name, rows in averages.groupby("measure", sort=False):
        yield Task(measure_statistics, (name, rows, factors))
    for traces in rating_groups(scores.traces):
        yield Task(rating_statistics, (traces,))
    for labelled, result in classes:
        if not labelled.can_be_compared:
            continue
        if "eeg" in scores.features and (bands := features_of(labelled, scores.features["eeg"])).size:
            yield Task(eeg_statistics, (labelled, bands, recipe, settings.seed))
        if "face" in scores.features:
            yield Task(face_statistics, (labelled, scores.features["face"], brain_predictions(result, recipe)))


def _compute(task: Task[Statistics]) -> Statistics:
    return task.function(*task.arguments)
