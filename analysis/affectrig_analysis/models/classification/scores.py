"""Turns held-out scores into the rows of models.csv and what the report draws."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from affectrig.data.recording import Samples
from affectrig.data.timeline import Indices
from affectrig_analysis.features.trials import Row
from affectrig_analysis.models.classification.inputs import Inputs
from affectrig_analysis.models.evaluation.class_scores import accuracy, balanced_accuracies, confusions, pooled_auc, roc
from affectrig_analysis.models.evaluation.inference import Null, estimate_mean
from affectrig_analysis.models.evaluation.model_rows import ModelName


@dataclass(frozen=True)
class CVScores:
    name: ModelName
    is_main: bool
    predicted: Indices
    """−1 for a trial that lacks the signal."""
    by_participant: dict[str, Samples]
    curves: Samples
    """Each participant's ROC curve."""
    confused: Samples
    """True × predicted class, over everybody."""
    summary: list[Row]


def judge(name: ModelName, inputs: Inputs, labellings: Indices, scores: Samples, people: Indices) -> CVScores:
    everyone, answers = int(people.max()) + 1, np.where(inputs.present, scores[0].argmax(axis=1), -1)
    labellings, scores, people = labellings[:, inputs.present], scores[:, inputs.present], people[inputs.present]
    predicted, count = scores.argmax(axis=2), scores.shape[2]
    confused = confusions(labellings[0], predicted[0], people, everyone, count)
    balanced = balanced_accuracies(labellings, predicted, people, everyone, count)
    nulls = {"balanced_accuracy": _null(balanced[1:], 1 / count)}
    areas, curves = roc(labellings[0], scores[0], people, everyone)
    each = {"balanced_accuracy": balanced[0], "accuracy": accuracy(confused), "auc": areas}
    summary = [name.row(metric, values, nulls.get(metric)) for metric, values in each.items()]
    if name.held_out == "paper" and count == 2 == len(set(labellings[0])):
        area, error = pooled_auc(labellings[0], scores[0])
        ends = {"low": max(area - 1.96 * error, 0.0), "high": min(area + 1.96 * error, 1.0)}
        summary.append(name.row("auc_pooled", each["accuracy"]) | {"value": area} | ends)
    return CVScores(name, inputs.is_main, answers, each, curves, confused.sum(axis=0), summary)


def fusion_gain(fusion: Inputs, labellings: Indices, fused: Samples, alone: Samples, people: Indices) -> Row:
    """The fusion's balanced accuracy less one part's, from the scores of each, on the trials that the fusion has."""
    trials, sizes = fusion.present, (int(people.max()) + 1, fused.shape[2])
    with_all, with_one = (
        balanced_accuracies(labellings[:, trials], scores[:, trials].argmax(axis=2), people[trials], *sizes)
        for scores in (fused, alone)
    )
    gains = with_all - with_one
    found = estimate_mean(gains[0], (-1, 1), _null(gains[1:], 0.0))
    return {"gain": found.pop("value")} | found


def _null(by_participant: Samples, value: float) -> Null:
    """From labellings × people. A labelling that leaves nobody with two classes shows no effect."""
    return Null(pd.DataFrame(by_participant).mean(axis=1).fillna(value).to_numpy(), value)
