"""Turns held-out predictions into each participant's scores, p-values and the tests between models."""

from dataclasses import replace

import numpy as np
import pandas as pd

from affectrig.recording import Samples
from affectrig_analysis.dynamics.rows import Rows
from affectrig_analysis.evaluation import agreement
from affectrig_analysis.evaluation.comparison import against_zero, compare, fisher_z
from affectrig_analysis.evaluation.model_rows import ModelName
from affectrig_analysis.evaluation.permutation import centred, shift_test
from affectrig_analysis.trials import Row

BASELINE = "mean_trace"
Predictions = dict[tuple[str, str], Samples]
"""By model, and by what was held out."""


def others_mean(values: Samples, rows: Rows) -> Samples:
    """The other participants' mean at the same second of the same clip; where there is none, over all their rows."""
    people = rows.units.participants
    moments = pd.factorize(rows.units.stimuli * (rows.seconds.max() + 1) + rows.seconds)[0]
    own = pd.factorize(moments * rows.units.people + people)[0]
    total = np.bincount(moments, values)[moments] - np.bincount(own, values)[own]
    count = np.bincount(moments)[moments] - np.bincount(own)[own]
    overall = (values.sum() - np.bincount(people, values)) / (len(values) - np.bincount(people))
    return np.where(count > 0, total / np.maximum(count, 1), overall[people])


def scores(rows: Rows, predicted: Samples, held_out: str) -> dict[str, Samples]:
    """With clips held out, a correlation across them mostly shows which ones were left for training."""
    traces = rows.rated, predicted, rows.units.participants
    always = {"r_within": agreement.correlation(*traces, within=rows.viewings), "mse": agreement.mse(*traces)}
    if held_out != "participant":
        return always
    return {"r": agreement.correlation(*traces), "ccc": agreement.concordance(*traces)} | always


def p_values(rows: Rows, predictions: Predictions, seed: int) -> dict[tuple[str, str], float]:
    """A model that was trained on a clip can learn its time course by heart, and shifts do not undo that.

    So with only participants held out, two tests that this cannot pass stand in, Bonferroni-corrected: the same model
    with both held out, and each person's departure from the others' mean trace.
    """
    tested = {
        name: shift_test(rows.rated, predicted, rows.units, rows.viewings, seed)
        for name, predicted in predictions.items()
        if name[1] != "participant"
    }
    for (model, held_out), predicted in predictions.items():
        if held_out == "participant" and model != BASELINE:
            own = shift_test(*_departures(rows, predicted), rows.units, rows.viewings, seed)
            both = tested.get((model, "both"))
            tested[model, held_out] = own if both is None else min(2 * min(own, both), 1.0)
    return tested


def _departures(rows: Rows, predicted: Samples) -> tuple[Samples, Samples]:
    """By regression, since people follow what they share to different degrees."""
    own = np.column_stack([centred(values, rows.viewings) for values in (rows.rated, predicted)])
    shared = np.column_stack([centred(others_mean(values, rows), rows.viewings) for values in (rows.rated, predicted)])
    for person in pd.Series(rows.rated).groupby(rows.units.participants).indices.values():
        own[person] -= shared[person] @ np.linalg.lstsq(shared[person], own[person], rcond=1e-8)[0]
    return own[:, 0], own[:, 1]


def judge(
    name: ModelName, rows: Rows, participants: list[str], predictions: Predictions, seed: int
) -> tuple[list[Row], pd.DataFrame]:
    """The rows of models.csv, and the participants' own values."""
    tested, summary, each = p_values(rows, predictions, seed), [], []
    for (model, held_out), predicted in predictions.items():
        own = replace(name, model=model, held_out=held_out)
        own = replace(own, inputs="none", features="none") if model == BASELINE else own
        for metric, values in scores(rows, predicted, held_out).items():
            summary.append(own.row(metric, values, tested.get((model, held_out)) if metric[0] == "r" else None))
            keys = {"participant": participants, "model": model, "held_out": held_out, "metric": metric}
            each.append(pd.DataFrame(keys | {"value": values}))
    return summary, pd.concat(each, ignore_index=True)


def model_tests(by_participant: pd.DataFrame, recipe: str) -> list[Row]:
    """With participants held out: each model's r against 0, and the models against each other."""
    chosen = by_participant[(by_participant["held_out"] == "participant") & (by_participant["model"] != BASELINE)]
    tests = []
    for metric in ("r", "mse"):
        own = chosen[chosen["metric"] == metric]
        values = own.pivot(index="participant", columns="model", values="value")[own["model"].unique()]
        if metric == "r" and recipe != "paper":
            metric, values = "Fisher z of r", values.apply(fisher_z)
        found = [row for model in values if metric != "mse" for row in against_zero(model, values[model].to_numpy())]
        tests += [{"metric": metric} | row for row in found + compare(values, assume_sphericity=recipe == "paper")]
    return tests
