"""Turns a classifier's held-out scores into balanced accuracy, accuracy and ROC area.

Each metric is computed within each participant, so a classifier gains nothing by recognising a person and the class
that they favour. A participant who has only one class has no balanced accuracy and no area.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score, roc_curve

from affectrig.data.recording import Samples
from affectrig.data.timeline import Indices
from affectrig_analysis.features.trials import Row
from affectrig_analysis.models.classification.inputs import Inputs
from affectrig_analysis.models.evaluation.inference import ModelName, Null, estimate_mean

ROC_GRID = np.linspace(0, 1, 101)
"""The false-positive rates at which the participants' ROC curves are averaged."""


@dataclass(frozen=True)
class CVScores:
    """The results of one classifier on one feature set, under one cross-validation scheme."""

    name: ModelName
    is_main: bool
    """Whether the features are a signal's main set, or a fusion of main sets."""
    predicted: Indices
    """Each trial's predicted class, or −1 if the trial lacks the signal."""
    by_participant: dict[str, Samples]
    curves: Samples
    """Each participant's ROC curve, on `ROC_GRID`."""
    confusion: Samples
    """Counts of true × predicted class, over all participants."""
    summary: list[Row]
    """The rows of models.csv."""

    def metric(self, name: str) -> Row:
        return next(row for row in self.summary if row["metric"] == name)


def summarize_scores(
    name: ModelName, inputs: Inputs, labellings: Indices, scores: Samples, participants: Indices
) -> CVScores:
    """Compute all metrics from the output of `decode`. Balanced accuracy is tested against the permutations."""
    present, sizes = inputs.present, (int(participants.max()) + 1, scores.shape[2])
    predicted = np.where(present, scores[0].argmax(axis=1), -1)
    labellings, scores, participants = labellings[:, present], scores[:, present], participants[present]
    confusions = _confusions(labellings, scores, participants, *sizes)
    balanced, totals = _balanced_accuracy(confusions), confusions[0].sum(axis=(1, 2))
    accuracy = confusions[0].trace(axis1=1, axis2=2) / np.where(totals, totals, np.nan)
    areas, curves = _roc(labellings[0], scores[0], participants, sizes[0])
    metrics = {"balanced_accuracy": balanced[0], "accuracy": accuracy, "auc": areas}
    nulls = {"balanced_accuracy": _null(balanced[1:], 1 / sizes[1])}
    summary = [name.row(metric, values, nulls.get(metric)) for metric, values in metrics.items()]
    if name.held_out == "paper" and sizes[1] == 2 == len(set(labellings[0])):
        area, error = pooled_auc(labellings[0], scores[0])
        ends = {"low": max(area - 1.96 * error, 0.0), "high": min(area + 1.96 * error, 1.0)}
        summary.append(name.row("auc_pooled", accuracy) | {"value": area} | ends)
    return CVScores(name, inputs.is_main, predicted, metrics, curves, confusions[0].sum(axis=0), summary)


def fusion_gain(fusion: Inputs, labellings: Indices, fused: Samples, alone: Samples, participants: Indices) -> Row:
    """Test the balanced accuracy of a fusion against that of one of its parts, on the trials that the fusion has."""
    trials, sizes = fusion.present, (int(participants.max()) + 1, fused.shape[2])
    with_all, with_one = (
        _balanced_accuracy(_confusions(labellings[:, trials], scores[:, trials], participants[trials], *sizes))
        for scores in (fused, alone)
    )
    gains = with_all - with_one
    estimate = estimate_mean(gains[0], (-1, 1), _null(gains[1:], 0.0))
    return {"gain": estimate.pop("value")} | estimate


def pooled_auc(classes: Indices, scores: Samples) -> tuple[float, float]:
    """Return the ROC area over all trials, and Hanley and McNeil's standard error, which assumes independent trials."""
    ((belongs, margin),) = _one_vs_rest(classes, scores)
    area, positive, negative = float(roc_auc_score(belongs, margin)), belongs.sum(), (~belongs).sum()
    spread = (positive - 1) * (area / (2 - area) - area**2) + (negative - 1) * (2 * area**2 / (1 + area) - area**2)
    return area, float(np.sqrt(max(area * (1 - area) + spread, 0) / (positive * negative)))


def _confusions(
    labellings: Indices, scores: Samples, participants: Indices, n_participants: int, n_classes: int
) -> Samples:
    """Count the trials, as labellings × participants × true class × predicted class."""
    shape = len(labellings), n_participants, n_classes, n_classes
    places = np.arange(len(labellings))[:, None], participants, labellings, scores.argmax(axis=2)
    return np.bincount(np.ravel_multi_index(places, shape).ravel(), minlength=np.prod(shape)).reshape(shape)


def _balanced_accuracy(confusions: Samples) -> Samples:
    totals = confusions.sum(axis=-1)
    recalls, present = confusions.diagonal(axis1=-2, axis2=-1) / np.maximum(totals, 1), (totals > 0).sum(axis=-1)
    return np.where(present > 1, recalls.sum(axis=-1) / np.maximum(present, 1), np.nan)


def _roc(classes: Indices, scores: Samples, participants: Indices, n_participants: int) -> tuple[Samples, Samples]:
    """Return each participant's ROC area and curve. With over two classes, these are means of one against the rest."""
    areas, curves = np.full(n_participants, np.nan), np.full((n_participants, len(ROC_GRID)), np.nan)
    for number in range(n_participants):
        if problems := _one_vs_rest(classes[participants == number], scores[participants == number]):
            rates = [roc_curve(*problem)[:2] for problem in problems]
            areas[number] = np.mean([np.trapezoid(hits, false_alarms) for false_alarms, hits in rates])
            curves[number] = np.mean([np.interp(ROC_GRID, *curve) for curve in rates], axis=0)
    return areas, curves


def _one_vs_rest(classes: Indices, scores: Samples) -> list[tuple[Samples, Samples]]:
    """For each class that occurs beside others, return which trials belong to it and their margins over the rest."""
    numbers = range(scores.shape[1]) if scores.shape[1] > 2 else [1]
    problems = [(classes == n, scores[:, n] - np.delete(scores, n, axis=1).max(axis=1)) for n in numbers]
    return [(belongs, margin) for belongs, margin in problems if 0 < belongs.sum() < len(belongs)]


def _null(by_participant: Samples, value: float) -> Null:
    """Average permutations × participants. A permutation that leaves nobody with two classes counts as no effect."""
    return Null(pd.DataFrame(by_participant).mean(axis=1).fillna(value).to_numpy(), value)
