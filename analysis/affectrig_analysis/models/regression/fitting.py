"""Runs every model over every way of holding out, and explains the forest."""

from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from affectrig_analysis.execution.workers import Workers
from affectrig_analysis.models.evaluation.folds import Fold, HeldOut, make_folds
from affectrig_analysis.models.regression.models import Explanation, Fitted, Fitting, fit_fold
from affectrig_analysis.models.regression.rows import Rows
from affectrig_analysis.models.regression.scores import BASELINE, Predictions, others_mean

PAIRED_WINDOWS = 2000
LSTM_PARTICIPANT_GROUPS = 5
LEAST_TRAINING_WINDOWS = 20
WINDOWS_IN_A_PIECE = 4000


@dataclass(frozen=True)
class Modelling:
    models: tuple[str, ...]
    recipe: str
    seed: int
    estimators: dict[str, Any] = field(default_factory=dict)

    @property
    def held_outs(self) -> tuple[HeldOut, ...]:
        return ("participant",) if self.recipe == "paper" else ("participant", "stimulus", "both")

    def folds(self, rows: Rows, model: str, held_out: HeldOut) -> list[Fold]:
        grouped = model == "lstm" and self.recipe != "paper"
        return make_folds(rows.units, held_out, LSTM_PARTICIPANT_GROUPS if grouped else None, LEAST_TRAINING_WINDOWS)


def fit_all(
    title: str, rows: Rows, modelling: Modelling, workers: Workers, explain: bool = True
) -> tuple[Predictions, Explanation | None]:
    def run(what: str, fittings: list[Fitting]) -> list[Fitted]:
        # Nothing tells when the code of a lab's own estimator has changed, so its work is never cached.
        shared = rows, modelling.recipe, modelling.seed
        return workers.map(
            f"{title}: {what}", fit_fold, fittings, *shared, key=lambda f: None if f.estimator is not None else f
        )

    count = len(rows.rated)
    paired = np.random.default_rng(modelling.seed).permutation(count)[:PAIRED_WINDOWS]
    predictions: Predictions = {}
    explained: list[Fitted] = []
    for model in (*modelling.models, *modelling.estimators):
        planned = []
        for held_out in modelling.held_outs:
            for fold in modelling.folds(rows, model, held_out):
                fitting = Fitting(model, fold, estimator=modelling.estimators.get(model))
                if explain and (model, held_out, modelling.recipe) == ("forest", "participant", "default"):
                    test = fold.split(rows.units)[1]
                    fitting = Fitting(model, fold, test, np.intersect1d(test, paired))
                planned.append((held_out, fitting))
        done = run(model, [fitting for _, fitting in planned])
        for (held_out, _), fitted in zip(planned, done, strict=True):
            predictions.setdefault((model, held_out), np.full(count, np.nan))[fitted.rows] = fitted.predicted
        explained += done
        if explain and model == "forest" and modelling.recipe == "paper":
            errors = [np.mean((fitted.predicted - rows.rated[fitted.rows]) ** 2) for fitted in done]
            best = planned[int(np.argmin(errors))][1].fold
            pieces = np.array_split(np.arange(count), 1 + count // WINDOWS_IN_A_PIECE)
            explained += run("SHAP", [Fitting(model, best, piece, piece) for piece in pieces])
    predictions[BASELINE, "participant"] = others_mean(rows.rated, rows)
    parts = [fitted.explanation for fitted in explained if fitted.explanation]
    joined = (np.concatenate([getattr(part, item.name) for part in parts]) for item in fields(Explanation))
    return predictions, Explanation(*joined) if parts else None
