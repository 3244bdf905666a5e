"""Turns held-out predictions of continuous ratings into each participant's scores, and tests them."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from affectrig.data.recording import Samples
from affectrig_analysis.features.trials import Row
from affectrig_analysis.models.evaluation.agreement import centred, concordance, correlation, mse
from affectrig_analysis.models.evaluation.inference import ModelName, Null, estimate_mean
from affectrig_analysis.models.evaluation.permutation import shifted_correlations
from affectrig_analysis.models.regression.dataset import Dataset

BASELINE = "mean_trace"
"""The model that predicts the other participants' mean rating, and uses no signal."""
Predictions = dict[tuple[str, str], Samples]
"""The prediction for each row, by model and cross-validation scheme."""


def score_predictions(
    name: ModelName, data: Dataset, predictions: Predictions, seed: int, has_p: bool = True
) -> tuple[list[Row], pd.DataFrame, list[Row]]:
    """Return the rows of models.csv, each participant's scores, and the differences between models on new clips."""
    summary, by_participant, participants = [], [], list(data.viewing_keys["participant"].unique())
    on_new_clips: dict[str, dict[str, tuple[Samples, Null]]] = {}
    for (model, held_out), predicted in predictions.items():
        named = replace(name, model=model, held_out=held_out)
        if model == BASELINE:
            named = replace(named, inputs="none", features="none")
        metrics, nulls = _metrics(data, predicted, model, held_out, seed)
        nulls = nulls if has_p else {metric: replace(null, draws=null.draws[:0]) for metric, null in nulls.items()}
        for metric, values in metrics.items():
            summary.append(named.row(metric, values, nulls.get(metric)))
            keys = {"participant": participants, "model": model, "held_out": held_out, "metric": metric}
            by_participant.append(pd.DataFrame(keys | {"value": values}))
        if held_out != "participant":
            on_new_clips.setdefault(held_out, {})[model] = metrics["r_within"], nulls["r_within"]
    differences = [row for held_out, models in on_new_clips.items() for row in _differences(held_out, models)]
    return summary, pd.concat(by_participant, ignore_index=True), differences


def others_mean(values: Samples, data: Dataset) -> Samples:
    """Return the other participants' mean at the same second of the same clip, or else their overall mean."""
    participants = data.groups.participants
    moments = pd.factorize(data.groups.stimuli * (data.seconds.max() + 1) + data.seconds)[0]
    cells = pd.factorize(moments * data.groups.n_participants + participants)[0]
    total = np.bincount(moments, values)[moments] - np.bincount(cells, values)[cells]
    count = np.bincount(moments)[moments] - np.bincount(cells)[cells]
    overall = (values.sum() - np.bincount(participants, values)) / (len(values) - np.bincount(participants))
    return np.where(count > 0, total / np.maximum(count, 1), overall[participants])


def _metrics(
    data: Dataset, predicted: Samples, model: str, held_out: str, seed: int
) -> tuple[dict[str, Samples], dict[str, Null]]:
    """Return the metrics that are meaningful under this scheme, and the null distribution of the one that is tested.

    When clips are held out, a correlation across clips mostly reflects which clips were left for training, so only r
    within clips is given. When only participants are held out, a model can memorise each clip's time course, and
    circular shifts do not control for that. Only the partial r is then tested, since it removes what people share.
    """
    participants, metrics, nulls = data.groups.participants, {}, {}

    def add_tested(metric: str, rated: Samples, predicted: Samples) -> None:
        metrics[metric] = correlation(rated, predicted, participants, within=data.viewings)
        draws = shifted_correlations(rated, predicted, data.groups, data.viewings, seed)
        nulls[metric] = Null(draws, is_correlation=True)

    if held_out == "participant":
        metrics["r"] = correlation(data.rated, predicted, participants)
        metrics["ccc"] = concordance(data.rated, predicted, participants)
        metrics["r_within"] = correlation(data.rated, predicted, participants, within=data.viewings)
        if model != BASELINE:
            add_tested("r_partial", *_residuals(data, predicted))
    else:
        add_tested("r_within", data.rated, predicted)
    return metrics | {"mse": mse(data.rated, predicted, participants)}, nulls


def _residuals(data: Dataset, predicted: Samples) -> tuple[Samples, Samples]:
    """Regress the others' mean rating and mean prediction out of each participant's ratings and predictions.

    Subtracting them would not be enough, because people follow the shared response to different degrees.
    """
    series = np.column_stack([centred(values, data.viewings) for values in (data.rated, predicted)])
    shared = np.column_stack([centred(others_mean(values, data), data.viewings) for values in (data.rated, predicted)])
    for rows in pd.Series(data.rated).groupby(data.groups.participants).indices.values():
        series[rows] -= shared[rows] @ np.linalg.lstsq(shared[rows], series[rows], rcond=1e-8)[0]
    return series[:, 0], series[:, 1]


def _differences(held_out: str, models: dict[str, tuple[Samples, Null]]) -> list[Row]:
    """Test the difference in r within clips between each two models, against the difference on the same shifts.

    An ANOVA over participants would ignore that the clips are a random sample too.
    """
    pairs, rows = list(combinations(models.items(), 2)), []
    for (first, (first_r, first_null)), (second, (second_r, second_null)) in pairs:
        null = Null(second_null.draws - first_null.draws, comparisons=len(pairs))
        names: Row = {"held_out": held_out, "metric": "r_within", "model": second, "against": first}
        rows.append(names | estimate_mean(second_r - first_r, (-2, 2), null))
    return rows
