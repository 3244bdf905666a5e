"""Finds each block and rating that can be predicted from the body or the face, and does it."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from itertools import product
from typing import Any, Literal

import numpy as np
import pandas as pd

from affectrig.config.scoring import Scoring
from affectrig.data.recording import Samples
from affectrig.errors import suggest
from affectrig_analysis.execution.fingerprints import library_versions
from affectrig_analysis.execution.workers import Workers
from affectrig_analysis.features.cohort_scores import CohortScores
from affectrig_analysis.features.emg.features import facial_muscles
from affectrig_analysis.features.measures.autonomic import QUANTITIES
from affectrig_analysis.features.time_courses import RatingTrace, TimeCourse, Viewing
from affectrig_analysis.features.trials import Row
from affectrig_analysis.models.evaluation.folds import HELD_OUT_WORDS, LEAST_PARTICIPANTS, make_folds
from affectrig_analysis.models.evaluation.model_rows import ModelName
from affectrig_analysis.models.regression.fitting import LEAST_TRAINING_WINDOWS, Modelling, fit_all
from affectrig_analysis.models.regression.models import MODELS, USUAL_MODELS, Explanation
from affectrig_analysis.models.regression.rows import Joined, Rows, join, model_inputs
from affectrig_analysis.models.regression.scores import judge, model_tests
from affectrig_analysis.models.regression.windows import SEQUENCE_WINDOWS, WINDOW_SECONDS

Movement = Literal["not marked", "kept", "left out"]
LEAST_WINDOWS = 60
NO_TORCH = 'The LSTM was skipped, since it needs PyTorch. In your clone, run: pip install ".[lstm]"'


@dataclass(frozen=True)
class Dynamics:
    name: ModelName
    mode: str
    channels: list[str]
    rows: Rows
    predicted: dict[str, dict[str, Samples]]
    """By what was held out, and by model."""
    summary: list[Row]
    by_participant: pd.DataFrame
    tests: list[Row]
    """Between the models, with participants held out."""
    differences: list[Row]
    """Between the models, with clips held out."""
    explanation: Explanation | None
    viewings: pd.DataFrame
    clips: tuple[str, ...]
    """The stimulus of each of `viewings`, named by its content."""
    folds: list[Row]
    artefacts: int
    movement: Movement
    """What became of the seconds that looked like movement."""
    viewings_touched: int
    """Those that were left out in whole or in part."""

    def keys(self, part: slice) -> pd.DataFrame:
        """The viewing and time of these rows, under their numbers."""
        keys = self.viewings.iloc[self.rows.viewings[part]].assign(time=self.rows.seconds[part])
        return keys.set_axis(range(len(self.rows.rated))[part])

    def predictions(self, held_out: str, part: slice) -> pd.DataFrame:
        keys = self.keys(part).assign(held_out=held_out, rated=self.rows.rated[part])
        return keys.join(
            pd.DataFrame({model: own[part] for model, own in self.predicted[held_out].items()}, keys.index)
        )


def analyse_dynamics(
    scores: CohortScores, scoring: Scoring, seed: int, estimators: dict[str, Any], workers: Workers
) -> Iterator[Dynamics]:
    """Adds to `scores` what it leaves out, and each analysis that it cannot do."""
    models = scoring.models_among(MODELS, USUAL_MODELS)
    if "lstm" in models and "torch" not in library_versions():
        models = tuple(model for model in models if model != "lstm") or USUAL_MODELS
        scores.notes.append(NO_TORCH)
    modelling, lengths = Modelling(models, scoring.recipe, seed, estimators), scores.first_viewings()
    sets = {"emg": _muscles(scores, scoring)} if "emg" in scores.features else {}
    sets |= {"face": face} if (face := sorted({c.name for c in scores.courses if c.modality == "face"})) else {}
    sets |= {"emg+face": sets["emg"] + face} if sets.get("emg") and face else {}
    sets |= {kind: [name] for kind, name in QUANTITIES.items() if any(c.modality == kind for c in scores.courses)}
    if len(body := [kind for kind in ("emg", *QUANTITIES) if sets.get(kind)]) > 1:
        sets["+".join(body)] = [name for kind in body for name in sets[kind]]
    inputs = model_inputs(
        scores.courses,
        [name for names in sets.values() for name in names],
        as_recorded=scoring.recipe == "paper",
        keep_movement=not scoring.rejects_emg_artifacts,
    )
    for ((block, target), traces), (modalities, channels) in product(_targets(scores.traces).items(), sets.items()):
        if not scoring.asks_for(block, target):
            continue
        scores.attempted.add((block, target))
        own = {viewing: length for viewing, length in lengths.items() if viewing.block == block}
        joined = join(own, inputs, traces, channels, SEQUENCE_WINDOWS if "lstm" in models else 1)
        what = f"{target} from {modalities.replace('emg', 'EMG')}"
        if "+" not in modalities:  # the two together lack just what each does
            scores.left_out += [asdict(viewing) | {"what": what, "reason": why} for viewing, why in joined.left_out]
        if reason := _too_little(joined):
            scores.skip(block, f"models of {what}", reason)
            continue
        name = ModelName("valence_dynamics", block, target, scoring.recipe, modalities, "windows", "", "")
        result = _analyse(name, joined, modelling, workers, explain=modalities == next(iter(sets)))
        for held_out in sorted(set(modelling.held_outs) - {fold["held_out"] for fold in result.folds}):
            reason = f"each fold needs {LEAST_TRAINING_WINDOWS} windows of other clips to train on"
            scores.skip(block, f"models of {what}, holding out {HELD_OUT_WORDS[held_out]}", reason)
        used = (course for course in scores.courses if course.viewing in own and course.name.casefold() in channels)
        marked = {(course.viewing, second) for course in used for second in course.artefacts}
        if "emg" in modalities and _can_mark_movement([c for c in scores.courses if c.viewing in own]):
            result = replace(result, movement="left out" if scoring.rejects_emg_artifacts else "kept")
        yield replace(result, mode=next(iter(traces.values())).mode, channels=channels, artefacts=len(marked))


def _can_mark_movement(courses: list[TimeCourse]) -> bool:
    """It takes two facial muscles in one viewing, whether or not the models use both."""
    muscles = [course for course in courses if course.modality == "emg" and np.isfinite(course.values).any()]
    facial = facial_muscles(list({course.name for course in muscles}))
    return max(Counter(course.viewing for course in muscles if course.name in facial).values(), default=0) > 1


def _muscles(scores: CohortScores, scoring: Scoring) -> list[str]:
    """By default corrugator and zygomaticus; unless both are found, all the channels that most sessions have."""
    courses = [course for course in scores.courses if course.modality == "emg"]
    counts = Counter(
        name for *_, name in {(c.viewing.participant, c.viewing.session, c.name.casefold()) for c in courses}
    )
    usual = sorted(name for name, count in counts.items() if 2 * count > max(counts.values()))
    chosen = list(dict.fromkeys(map(str.casefold, scoring.muscles or facial_muscles(usual))))
    for name in sorted(set(chosen) - counts.keys()) if counts else []:
        scores.notes.append(f"scoring.muscles has '{name}', and no session does. {suggest(name, sorted(counts))}")
    for name in sorted(counts.keys() - set(chosen)) if scores.traces else []:
        scores.skip("", f"{name}, for predicting ratings", "it is not among scoring.muscles")
    return chosen


def _targets(traces: list[RatingTrace]) -> dict[tuple[str, str], dict[Viewing, RatingTrace]]:
    """Where a dimension was rated both ways, the rating while watching is called valence_online, say."""
    recalled = {(trace.viewing.block, trace.dimension) for trace in traces if trace.mode == "recall"}
    targets: dict[tuple[str, str], dict[Viewing, RatingTrace]] = defaultdict(dict)
    for trace in filter(lambda trace: trace.is_first, traces):
        both_ways = trace.mode == "online" and (trace.viewing.block, trace.dimension) in recalled
        targets[trace.viewing.block, trace.dimension + "_online" * both_ways][trace.viewing] = trace
    return targets


def _too_little(joined: Joined) -> str:
    people = joined.rows.units.people if joined.rows else 0
    if people < LEAST_PARTICIPANTS or not joined.rows:
        wanted = f"{LEAST_PARTICIPANTS} participants with a signal and ratings of clips of {WINDOW_SECONDS} s or more"
        return f"they need {wanted}, and there {'is' if people == 1 else 'are'} {people}"
    if len(joined.rows.rated) < LEAST_WINDOWS:
        return f"they need {LEAST_WINDOWS} windows, and there are {len(joined.rows.rated)}"
    if not make_folds(joined.rows.units, "participant", least_training=LEAST_TRAINING_WINDOWS):
        return "nearly all windows are one participant's"
    return "" if joined.rows.rated.std() > 1e-9 else "all the ratings are the same"


def _analyse(name: ModelName, joined: Joined, modelling: Modelling, workers: Workers, explain: bool) -> Dynamics:
    rows, keys = joined.rows, joined.viewings
    assert rows
    predictions, explanation = fit_all(
        f"{name.block}, {name.target} from {name.inputs}", rows, modelling, workers, explain
    )
    scored = judge(name, rows, list(keys["participant"].unique()), predictions, modelling.seed)
    predicted: dict[str, dict[str, Samples]] = {
        held_out: columns
        for held_out in modelling.held_outs
        if (columns := {model: values for (model, held), values in predictions.items() if held == held_out})
    }
    folds = [
        {"model": model, "held_out": held_out, "folds": count}
        for model in (*modelling.models, *modelling.estimators)
        for held_out in modelling.held_outs
        if (count := len(modelling.folds(rows, model, held_out)))
    ]
    return Dynamics(
        name=name,
        mode="",
        channels=[],
        rows=rows,
        predicted=predicted,
        summary=scored.summary,
        by_participant=scored.by_participant,
        tests=model_tests(scored.by_participant, modelling.recipe),
        differences=scored.differences,
        explanation=explanation,
        viewings=keys,
        clips=joined.clips,
        folds=folds,
        artefacts=0,
        movement="not marked",
        viewings_touched=len(joined.left_out),
    )
