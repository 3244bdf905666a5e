"""Names each setting of `scoring` that had no effect in this study, so that none is silently ignored."""

from collections.abc import Iterator

from affectrig.config.scoring import Analysis, Scoring
from affectrig.errors import suggest
from affectrig_analysis.features.cohort_scores import CohortScores
from affectrig_analysis.models.classification.analysis import ClassificationResult
from affectrig_analysis.models.classification.classifiers import CLASSIFIERS
from affectrig_analysis.models.classification.labels import LabelledTrials
from affectrig_analysis.models.evaluation.inference import ALPHA, LEAST_PERMUTATIONS
from affectrig_analysis.models.regression.analysis import RegressionResult

_NO_CLASSES, _NO_RATINGS = "no classes were decoded", "no continuous rating was predicted"
_SIGNAL_SETTINGS = {
    "reference": "no EEG was scored, except by measures that set their own reference",
    "emg_artifacts": "no EMG was scored",
    "motion_correction": "no fNIRS was scored",
    "path_factor": "no fNIRS was converted to haemoglobin",
    "spacing_mm": "no fNIRS that was converted to haemoglobin lacks its optodes' spacing",
}
"""For each setting that applies to a signal, the reason to give if no session used it."""


def unused_settings(
    scoring: Scoring,
    estimators: list[str],
    scores: CohortScores,
    regressions: list[RegressionResult],
    classes: list[tuple[LabelledTrials, ClassificationResult | None]],
    attempted: set[tuple[str, str]],
) -> Iterator[str]:
    """Yield a sentence for each setting that had no effect on the analyses that ran."""
    yield from _unused_for_signals(scoring, scores)
    decoded = [result for _, result in classes if result]
    ran = [cv.name for result in decoded for cv in result.cv_scores] + [result.name for result in regressions]
    done = {_key(name.block, name.target) for name in ran}
    yield from _unused_analyses(scoring, scores, {_key(*pair) for pair in attempted}, done, classes)
    for model in scoring.models:
        if not (decoded if model in CLASSIFIERS else regressions):
            yield _no_effect(f"'{model}' in scoring.models", _NO_CLASSES if model in CLASSIFIERS else _NO_RATINGS)
    fitted = {name.model for name in ran} | {fold["model"] for result in regressions for fold in result.folds}
    for estimator in estimators:
        if estimator not in fitted:
            yield _no_effect(f"The estimator '{estimator}'", "no analysis of its kind ran")
    if scoring.muscles and not any("emg" in result.name.inputs for result in regressions):
        yield _no_effect("scoring.muscles", f"{_NO_RATINGS} from EMG")
    for features in scoring.features:
        if not any(table.partition("_")[2] == features for table in scores.features):
            yield _no_effect(f"'{features}' in scoring.features", "no trial has the signal that it needs")
    if scoring.channel_sets and not any(name.inputs.startswith("eeg") for name in ran):
        yield _no_effect("scoring.channel_sets", f"{_NO_CLASSES} from EEG")
    yield from _unused_permutations(scoring.permutations, decoded)


def _unused_for_signals(scoring: Scoring, scores: CohortScores) -> Iterator[str]:
    used = {key for session in scores.sessions for key in session.results.settings_used}
    for key, reason in _SIGNAL_SETTINGS.items():
        if key not in used and getattr(scoring, key) != getattr(Scoring(), key):
            yield _no_effect(f"scoring.{key}", reason)
    for key in ("face_model", "face_trained"):
        if getattr(scoring, key) and "face" not in scores.features:
            yield _no_effect(f"scoring.{key}", "no face was scored")
    blocks = scores.trials["block"].unique()
    for name, measure in scoring.measures.items():
        unknown = [block for block in measure.blocks if block.casefold() not in map(str.casefold, blocks)]
        for block in unknown:
            sentence = _no_effect(f"'{block}' in the blocks of the measure {name}", "no session has that block")
            yield f"{sentence} {suggest(block, blocks)}"
        if not unknown and name not in scores.features.get("measures", ()):
            steps = dict.fromkeys([measure.at, (measure.baseline and measure.baseline.at) or measure.at])
            yield _no_effect(f"The measure {name}", f"no trial that was scored has the step {' and '.join(steps)}")


def _unused_analyses(
    scoring: Scoring,
    scores: CohortScores,
    attempted: set[tuple[str, str]],
    done: set[tuple[str, str]],
    classes: list[tuple[LabelledTrials, ClassificationResult | None]],
) -> Iterator[str]:
    with_classes = {_key(labelled.block, labelled.target) for labelled, _ in classes}
    earlier: dict[tuple[str, str], Analysis] = {}
    for wanted in scoring.analyses or ():
        key, about = _key(wanted.block, wanted.target), f"'{wanted.target}' in '{wanted.block}'"
        if earlier.setdefault(key, wanted) != wanted:
            yield _no_effect(f"A second entry for {about} in scoring.analyses", "only the first is used")
        elif key not in attempted:
            blocks = scores.trials["block"].unique()
            hint = "" if key[0] in map(str.casefold, blocks) else suggest(wanted.block, blocks)
            yield (
                f"scoring.analyses asks for {about}, but no session has that rating or label there together with a "
                f"signal to predict it from. {hint}".strip()
            )
        elif key not in done:
            yield f"scoring.analyses asks for {about}, but no model could be fitted. left_out.csv has the reason."
        elif wanted.split is not None and key not in with_classes:
            yield _no_effect(
                f"The split of {about} in scoring.analyses", "a continuous rating is not split into classes"
            )


def _unused_permutations(permutations: int, decoded: list[ClassificationResult]) -> Iterator[str]:
    has_p = any(result.has_p for result in decoded)
    if has_p and permutations < LEAST_PERMUTATIONS:
        yield (
            f"With scoring.permutations at {permutations}, no classifier's p can be under {ALPHA}, so its interval "
            f"spans every value. Give at least {LEAST_PERMUTATIONS}, or remove the setting."
        )
    elif permutations != Scoring().permutations and not decoded:
        yield _no_effect("scoring.permutations", f"it is for classifiers, and {_NO_CLASSES}")
    elif permutations not in (0, Scoring().permutations) and not has_p:
        yield _no_effect("scoring.permutations", "no classifier could be given a p. left_out.csv has the reason")


def _no_effect(setting: str, reason: str) -> str:
    return f"{setting} had no effect, because {reason}."


def _key(block: str, target: str) -> tuple[str, str]:
    return block.casefold(), target.casefold()
