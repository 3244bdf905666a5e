"""How classes were decoded."""

import pandas as pd

from affectrig.config.scoring import FEATURE_SETS, Scoring
from affectrig_analysis.features.cohort_scores import KEYS, CohortScores
from affectrig_analysis.models.classification.analysis import VOTE, Decoded
from affectrig_analysis.models.classification.inputs import BRAIN
from affectrig_analysis.models.evaluation.folds import HELD_OUT_WORDS
from affectrig_analysis.report.document import listed
from affectrig_analysis.report.methods.regression import P_AND_INTERVAL

_MODELS = {
    "svm": "a polynomial SVM (degree 3, coef0 1, C 1)",
    "qda": "quadratic discriminant analysis (Ledoit–Wolf covariances)",
    "knn": "five nearest neighbours",
    "mahalanobis": "the nearest class by Mahalanobis distance (Ledoit–Wolf covariances)",
}
_EXCHANGES = {
    "stimuli": "labels swapped between stimuli, alike for everyone and within any held-out groups of stimuli",
    "viewings": "classes swapped between each person's viewings of one stimulus",
    "runs": "classes swapped between each person's runs of trials of one class",
}


def class_methods(results: list[Decoded], scores: CohortScores, scoring: Scoring) -> list[str]:
    differences = [] if scoring.recipe == "paper" else _differences(results, scores, scoring)
    opening = "This differs from the published EEG and fNIRS analysis (scoring.recipe: paper) as follows"
    closing = [f"{opening}: {'; '.join(differences)}."] if differences else []
    if not results:
        return closing
    names = [judged.name for result in results for judged in result.judged]
    models = dict.fromkeys(name.model for name in names if not name.model.endswith(VOTE))
    described = [_MODELS.get(model, f"the lab's own estimator '{model}'") for model in models]
    text = [
        *map(_design, results),
        "Features were standardised, and missing ones set to the mean, within each training fold, for "
        f"{listed(described)}.",
    ]
    if further := [words for key, words in FEATURE_SETS.items() if any(name.features == key for name in names)]:
        text.append(f"Further features, each tested alone, were {listed(further)}.")
    if any(result.paired for result in results):
        text.append(
            "Signals were fused by joining their features, and by adding their classifiers' scores (vote); each "
            "fusion was compared with its parts on the trials that had all of them."
        )
    text.append(
        "Balanced accuracy and ROC area were worked out within each participant, then averaged, with t intervals "
        "widened by √2."
    )
    if any(result.has_p for result in results):
        text.append(P_AND_INTERVAL)
    return [" ".join(text), *closing]


def _design(result: Decoded) -> str:
    words = HELD_OUT_WORDS | {"paper": "stimuli as in the paper"}
    folds = "; ".join(f"{words[held_out]} ({count} folds)" for held_out, count in result.folds.items())
    text = f"In '{result.labelled.block}', the classes were {result.labelled.rule}. Held out were {folds}."
    if result.has_p:
        text += f" The permutation test took {result.permutations} refits with {_EXCHANGES[result.exchanged]}."
    return text


def _differences(results: list[Decoded], scores: CohortScores, scoring: Scoring) -> list[str]:
    """The sentences about each signal give its parameters, so none is repeated here."""
    scored = {name for name in BRAIN if name in scores.features and _has_values(scores.features[name])}
    classified = {judged.name.inputs for result in results for judged in result.judged}
    differences = []
    if "eeg" in scored:
        differences.append("band power is taken against the baseline's power, not its voltage")
    if "eeg" in classified:
        differences.append("correlations of band power with the classes are within participants")
    if "fnirs" in scored:
        differences.append("the fNIRS window follows the delayed response, and slow drift is removed")
        differences.append("fNIRS is not reduced to its best ICA component, since that choice flatters noise")
    if classified & set(BRAIN) and {"svm", "qda", "knn"} & set(scoring.models_among(tuple(_MODELS), ("svm",))):
        differences.append("classes are weighted equally")
    return differences


def _has_values(features: pd.DataFrame) -> bool:
    return bool(features.drop(columns=[*KEYS, "simulated"]).notna().any(axis=None))
