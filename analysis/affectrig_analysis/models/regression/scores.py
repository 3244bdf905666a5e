"""Turns held-out predictions into each participant's scores, p-values and the tests between models."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from affectrig.data.recording import Samples
from affectrig_analysis.features.trials import Row
from affectrig_analysis.models.evaluation import agreement
from affectrig_analysis.models.evaluation.comparison import against_zero, compare, fisher_z
from affectrig_analysis.models.evaluation.inference import Null, estimate_mean
from affectrig_analysis.models.evaluation.model_rows import ModelName
from affectrig_analysis.models.evaluation.permutation import centred, shifted_correlations
from affectrig_analysis.models.regression.rows import Rows

BASELINE = "mean_trace"
Predictions = dict[tuple[str, str], Samples]
"""By model, and by what was held out."""


@dataclass(frozen=True)
class Metric:
    by_participant: Samples
    null: Null | None = None


@dataclass(frozen=True)
class ModelScores:
    summary: list[Row]
    """The rows of models.csv."""
    by_participant: pd.DataFrame
    differences: list[Row]
    """Between each two models' r within clips, where clips were held out."""


def others_mean(values: Samples, rows: Rows) -> Samples:
    """The other participants' mean at the same second of the same clip; where there is none, over all their rows."""
    people = rows.units.participants
    moments = pd.factorize(rows.units.stimuli * (rows.seconds.max() + 1) + rows.seconds)[0]
    own = pd.factorize(moments * rows.units.people + people)[0]
    total = np.bincount(moments, values)[moments] - np.bincount(own, values)[own]
    count = np.bincount(moments)[moments] - np.bincount(own)[own]
    overall = (values.sum() - np.bincount(people, values)) / (len(values) - np.bincount(people))
    return np.where(count > 0, total / np.maximum(count, 1), overall[people])


def _metrics(rows: Rows, predicted: Samples, model: str, held_out: str, seed: int) -> dict[str, Metric]:
    """With clips held out, a correlation across them mostly shows which ones were left for training.

    With only participants held out, a model can learn each clip's time course by heart, and shifts do not undo that.
    So r has no test there. The partial r has one, since what people share is taken out of it.
    """
    traces = rows.rated, predicted, rows.units.participants
    error = {"mse": Metric(agreement.mse(*traces))}
    if held_out != "participant":
        return {"r_within": _tested_correlation(rows.rated, predicted, rows, seed)} | error
    metrics = {
        "r": Metric(agreement.correlation(*traces)),
        "ccc": Metric(agreement.concordance(*traces)),
        "r_within": Metric(agreement.correlation(*traces, within=rows.viewings)),
    }
    if model != BASELINE:
        metrics["r_partial"] = _tested_correlation(*_departures(rows, predicted), rows, seed)
    return metrics | error


def _tested_correlation(rated: Samples, predicted: Samples, rows: Rows, seed: int) -> Metric:
    null = Null(shifted_correlations(rated, predicted, rows.units, rows.viewings, seed), is_correlation=True)
    return Metric(agreement.correlation(rated, predicted, rows.units.participants, within=rows.viewings), null)


def _departures(rows: Rows, predicted: Samples) -> tuple[Samples, Samples]:
    """Each person's ratings and predictions, less the others' mean of each.

    They are taken out by regression, since people follow what they share to different degrees.
    """
    own = np.column_stack([centred(values, rows.viewings) for values in (rows.rated, predicted)])
    shared = np.column_stack([centred(others_mean(values, rows), rows.viewings) for values in (rows.rated, predicted)])
    for person in pd.Series(rows.rated).groupby(rows.units.participants).indices.values():
        own[person] -= shared[person] @ np.linalg.lstsq(shared[person], own[person], rcond=1e-8)[0]
    return own[:, 0], own[:, 1]


def judge(name: ModelName, rows: Rows, participants: list[str], predictions: Predictions, seed: int) -> ModelScores:
    summary, each = [], []
    with_new_clips: dict[str, dict[str, Metric]] = {}
    for (model, held_out), predicted in predictions.items():
        named = replace(name, model=model, held_out=held_out)
        named = replace(named, inputs="none", features="none") if model == BASELINE else named
        metrics = _metrics(rows, predicted, model, held_out, seed)
        for metric, found in metrics.items():
            summary.append(named.row(metric, found.by_participant, found.null))
            keys = {"participant": participants, "model": model, "held_out": held_out, "metric": metric}
            each.append(pd.DataFrame(keys | {"value": found.by_participant}))
        if held_out != "participant":
            with_new_clips.setdefault(held_out, {})[model] = metrics["r_within"]
    differences = [row for held_out, models in with_new_clips.items() for row in _differences(held_out, models)]
    return ModelScores(summary, pd.concat(each, ignore_index=True), differences)


def _differences(held_out: str, models: dict[str, Metric]) -> list[Row]:
    """All models met the same shifts. An ANOVA over participants would overlook that the clips are a sample too."""
    pairs, rows = list(combinations(models.items(), 2)), []
    for (first_name, first), (second_name, second) in pairs:
        assert first.null and second.null
        null = Null(second.null.draws - first.null.draws, comparisons=len(pairs))
        names: Row = {"held_out": held_out, "metric": "r_within", "model": second_name, "against": first_name}
        rows.append(names | estimate_mean(second.by_participant - first.by_participant, (-2, 2), null))
    return rows


def model_tests(by_participant: pd.DataFrame, recipe: str) -> list[Row]:
    """Compare the models for new participants who watch the same clips.

    Only the paper's recipe tests each r against 0, because recognising the clips is enough to pass that test.
    """
    chosen = by_participant[(by_participant["held_out"] == "participant") & (by_participant["model"] != BASELINE)]
    tests = []
    for metric in ("r", "mse"):
        scores = chosen[chosen["metric"] == metric]
        values = scores.pivot(index="participant", columns="model", values="value")[scores["model"].unique()]
        if metric == "r" and recipe != "paper":
            metric, values = "Fisher z of r", values.apply(fisher_z)
        found = [row for model in values if metric == "r" for row in against_zero(model, values[model].to_numpy())]
        tests += [{"metric": metric} | row for row in found + compare(values, assume_sphericity=recipe == "paper")]
    return tests
