"""Predicts each block's continuous ratings from each signal, and from combinations of signals."""

from collections import Counter, defaultdict
from dataclasses import asdict, dataclass, field, replace
from itertools import product
from typing import Any, Literal

import numpy as np
import pandas as pd

from affectrig.config.scoring import Scoring
from affectrig.data.recording import Samples
from affectrig.errors import suggest
from affectrig_analysis.execution.fingerprints import library_versions
from affectrig_analysis.execution.result_files import file_name
from affectrig_analysis.execution.workers import Workers
from affectrig_analysis.features.cohort_scores import STEERED, CohortScores, Omissions
from affectrig_analysis.features.modalities import MODALITIES
from affectrig_analysis.features.time_courses import RatingTrace, TimeCourse
from affectrig_analysis.features.trials import WINDOW_SECONDS, Row, Viewing
from affectrig_analysis.models.evaluation.inference import ModelName
from affectrig_analysis.models.evaluation.splitters import HELD_OUT_WORDS, LEAST_PARTICIPANTS, make_splitter
from affectrig_analysis.models.recipes import RECIPES
from affectrig_analysis.models.regression.dataset import Dataset, build_dataset, model_inputs
from affectrig_analysis.models.regression.fitting import (
    DEFAULT_REGRESSORS,
    LEAST_TRAINING_WINDOWS,
    REGRESSORS,
    Explanation,
    RegressionSettings,
    cross_validate,
)
from affectrig_analysis.models.regression.scores import score_predictions
from affectrig_analysis.models.regression.windows import SEQUENCE_WINDOWS
from affectrig_signals.emg.muscles import facial_muscles

Movement = Literal["kept", "left out"]
LEAST_WINDOWS = 60
MOST_FEATURES_EXPLAINED = 100
"""The time and memory of SHAP's interaction values grow with the square of the number of features."""
NO_TORCH = 'The LSTM was skipped, since it needs PyTorch. In your clone, run: pip install ".[lstm]"'


@dataclass(frozen=True)
class RegressionResult:
    """All models' results for one block, one rated dimension and one combination of signals."""

    name: ModelName
    data: Dataset
    predicted: dict[str, dict[str, Samples]]
    """The prediction for each row of `data`, by cross-validation scheme and then by model."""
    summary: list[Row]
    """The rows of models.csv."""
    by_participant: pd.DataFrame
    differences: list[Row]
    """The permutation tests between models, under the schemes that hold out clips."""
    explanation: Explanation | None
    folds: list[Row]
    """The number of folds of each model under each scheme."""
    mode: str = "online"
    """Whether the ratings were given while watching (`online`) or in cued `recall`."""
    channels: list[str] = field(default_factory=list)
    movement: Movement | None = None
    """What was done with the seconds that were marked as movement. None if movement could not be detected."""
    movement_seconds: int = 0
    viewings_left_out: int = 0
    """The number of viewings that were left out in whole or in part."""

    def file_name(self, content: str) -> str:
        """Return the name of one of this result's tables or figures, without folder or extension."""
        return file_name("dynamics", self.name.block, self.name.target, self.name.inputs.replace("+", "_"), content)

    def predictions(self, held_out: str, rows: slice) -> pd.DataFrame:
        """Return these rows' keys and ratings, with a column for each model's prediction."""
        keys = self.data.keys(rows).assign(held_out=held_out, rated=self.data.rated[rows])
        columns = {model: values[rows] for model, values in self.predicted[held_out].items()}
        return keys.join(pd.DataFrame(columns, keys.index))


def predict_ratings(
    scores: CohortScores, scoring: Scoring, seed: int, estimators: dict[str, Any], workers: Workers
) -> tuple[list[RegressionResult], Omissions]:
    """Run every regression that the data allow, and return the results together with what was left out and why."""
    results, omissions, recipe = [], Omissions(), RECIPES[scoring.recipe]
    models = scoring.models_among(REGRESSORS, DEFAULT_REGRESSORS)
    if "lstm" in models and "torch" not in library_versions():
        models = tuple(model for model in models if model != "lstm") or DEFAULT_REGRESSORS
        omissions.notes.append(NO_TORCH)
    settings, first_viewings = RegressionSettings(models, recipe, seed, estimators), scores.first_viewings()
    sets, keep_movement = _channel_sets(scores, scoring, omissions), not scoring.rejects_emg_artifacts
    all_channels = [name for names in sets.values() for name in names]
    inputs = model_inputs(scores.courses, all_channels, recipe.scale_signals, keep_movement)
    for ((block, target), traces), (modalities, channels) in product(_targets(scores.traces).items(), sets.items()):
        if not scoring.asks_for(block, target):
            continue
        omissions.attempted.add((block, target))
        durations = {viewing: duration for viewing, duration in first_viewings.items() if viewing.block == block}
        data, left_out = build_dataset(durations, inputs, traces, channels, SEQUENCE_WINDOWS if "lstm" in models else 1)
        what = f"{target} from {modalities.replace('emg', 'EMG')}"
        if "+" not in modalities:  # a combination loses only what its parts lose, which is already listed
            omissions.left_out += [asdict(viewing) | {"what": what, "reason": why} for viewing, why in left_out]
        if reason := _why_unusable(data):
            omissions.skip(block, f"models of {what}", reason)
            continue
        assert data
        name = ModelName("valence_dynamics", block, target, recipe.name, modalities, "windows", "", "")
        explain = modalities == next(iter(sets)) and len(data.names) <= MOST_FEATURES_EXPLAINED
        if is_steered := block in scores.steered_by_signals:
            omissions.skip(block, f"p for {what}", STEERED)
        result = fit_and_score(name, data, replace(settings, has_p=not is_steered), workers, explain)
        for held_out in sorted(set(recipe.regression_schemes) - {fold["held_out"] for fold in result.folds}):
            reason = f"each fold needs {LEAST_TRAINING_WINDOWS} windows of other clips to train on"
            omissions.skip(block, f"models of {what}, holding out {HELD_OUT_WORDS[held_out]}", reason)
        courses = [course for course in scores.courses if course.viewing in durations]
        marked = {(c.viewing, second) for c in courses if c.name.casefold() in channels for second in c.artifacts}
        if "emg" in modalities and _can_detect_movement(courses):
            result = replace(result, movement="kept" if keep_movement else "left out", movement_seconds=len(marked))
        mode = next(iter(traces.values())).mode
        results.append(replace(result, mode=mode, channels=channels, viewings_left_out=len(left_out)))
    return results, omissions


def fit_and_score(
    name: ModelName, data: Dataset, settings: RegressionSettings, workers: Workers, explain: bool
) -> RegressionResult:
    """Cross-validate every model on one dataset, and score its predictions."""
    title, schemes = f"{name.block}, {name.target} from {name.inputs}", settings.recipe.regression_schemes
    predictions, explanation = cross_validate(title, data, settings, workers, explain)
    summary, by_participant, differences = score_predictions(name, data, predictions, settings.seed, settings.has_p)
    predicted: dict[str, dict[str, Samples]] = {
        held_out: columns
        for held_out in schemes
        if (columns := {model: values for (model, scheme), values in predictions.items() if scheme == held_out})
    }
    folds = [
        {"model": model, "held_out": held_out, "folds": count}
        for model, held_out in product((*settings.models, *settings.estimators), schemes)
        if (count := len(settings.folds(data, model, held_out)))
    ]
    return RegressionResult(name, data, predicted, summary, by_participant, differences, explanation, folds)


def _channel_sets(scores: CohortScores, scoring: Scoring, omissions: Omissions) -> dict[str, list[str]]:
    """Return the channels of each signal and each combination, by its name in the `inputs` column of models.csv."""
    sets = {"emg": _muscles(scores, scoring, omissions)} if "emg" in scores.features else {}
    recorded = {(course.modality, course.name) for course in scores.courses}
    for modality in sorted(MODALITIES, key=lambda modality: modality.source != "face"):
        if names := sorted(name for of, name in recorded if of == modality.name):
            sets.setdefault(modality.name, names)
        if modality.name == "face" and names and sets.get("emg"):
            sets["emg+face"] = sets["emg"] + names
    if len(body := [m.name for m in MODALITIES if m.source == "body" and sets.get(m.name)]) > 1:
        sets["+".join(body)] = [name for kind in body for name in sets[kind]]
    return sets


def _muscles(scores: CohortScores, scoring: Scoring, omissions: Omissions) -> list[str]:
    """Return `scoring.muscles`; or corrugator and zygomaticus; or else all EMG channels that most sessions have."""
    courses = [course for course in scores.courses if course.modality == "emg"]
    recorded = {(course.viewing.participant, course.viewing.session, course.name.casefold()) for course in courses}
    counts = Counter(name for *_, name in recorded)
    usual = sorted(name for name, count in counts.items() if 2 * count > max(counts.values()))
    chosen = list(dict.fromkeys(map(str.casefold, scoring.muscles or facial_muscles(usual))))
    for name in sorted(set(chosen) - counts.keys()) if counts else []:
        hint = suggest(name, sorted(counts))
        omissions.notes.append(f"scoring.muscles names '{name}', but no session has that channel. {hint}")
    for name in sorted(counts.keys() - set(chosen)) if scores.traces else []:
        omissions.skip("", f"{name}, for predicting ratings", "it is not among scoring.muscles")
    return chosen


def _can_detect_movement(courses: list[TimeCourse]) -> bool:
    """Detecting movement takes two facial muscles in one viewing, whether or not the models use both."""
    muscles = [course for course in courses if course.modality == "emg" and np.isfinite(course.values).any()]
    facial = facial_muscles(list({course.name for course in muscles}))
    return max(Counter(course.viewing for course in muscles if course.name in facial).values(), default=0) > 1


def _targets(traces: list[RatingTrace]) -> dict[tuple[str, str], dict[Viewing, RatingTrace]]:
    """Group first ratings by block and target. A dimension that was also recalled gets `_online` while watching."""
    recalled = {(trace.viewing.block, trace.dimension) for trace in traces if trace.mode == "recall"}
    targets: dict[tuple[str, str], dict[Viewing, RatingTrace]] = defaultdict(dict)
    for trace in filter(lambda trace: trace.is_first, traces):
        block, target = trace.viewing.block, trace.dimension
        if trace.mode == "online" and (block, target) in recalled:
            target += "_online"
        targets[block, target][trace.viewing] = trace
    return targets


def _why_unusable(data: Dataset | None) -> str | None:
    """Say why no model can be fitted to this dataset, or return None if one can."""
    participants = data.groups.n_participants if data else 0
    if participants < LEAST_PARTICIPANTS or not data:
        wanted = f"{LEAST_PARTICIPANTS} participants with a signal and ratings of clips of {WINDOW_SECONDS} s or more"
        return f"they need {wanted}, and there {'is' if participants == 1 else 'are'} {participants}"
    if len(data.rated) < LEAST_WINDOWS:
        return f"they need {LEAST_WINDOWS} windows, and there are {len(data.rated)}"
    if not make_splitter(data.groups, "participant", least_training=LEAST_TRAINING_WINDOWS).folds:
        return "nearly all windows come from one participant"
    return None if data.rated.std() > 1e-9 else "all the ratings are the same"
