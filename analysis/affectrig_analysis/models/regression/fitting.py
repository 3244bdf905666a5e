"""Fits the regression models on each cross-validation fold, and explains the forest with SHAP."""

from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from affectrig.data.recording import Samples
from affectrig.data.timeline import Indices
from affectrig.errors import UserError
from affectrig_analysis.execution.workers import Workers
from affectrig_analysis.models.evaluation.splitters import Fold, make_splitter
from affectrig_analysis.models.recipes import AnalysisRecipe, HeldOut
from affectrig_analysis.models.regression.dataset import Dataset
from affectrig_analysis.models.regression.scores import BASELINE, Predictions, others_mean

REGRESSORS, DEFAULT_REGRESSORS = ("linear", "forest", "lstm"), ("linear", "forest")
TREES, DEPTH = 20, 6
BOOTSTRAP_SHARE = 0.632
"""The share of distinct rows in a bootstrap sample. LightGBM draws this share without replacement."""
INTERACTION_WINDOWS = 2000
"""SHAP interaction values are slow to compute, so by default only this many windows get them."""
LEAST_TRAINING_WINDOWS = 20
WINDOWS_IN_A_JOB = 4000


@dataclass(frozen=True)
class RegressionSettings:
    """Which models to fit, and how."""

    models: tuple[str, ...]
    recipe: AnalysisRecipe
    seed: int
    estimators: dict[str, Any] = field(default_factory=dict)
    """The user's own regressors, by name."""
    has_p: bool = True

    def folds(self, data: Dataset, model: str, held_out: HeldOut) -> list[Fold]:
        participant_folds = self.recipe.lstm_folds if model == "lstm" else None
        return make_splitter(data.groups, held_out, participant_folds, LEAST_TRAINING_WINDOWS).folds


@dataclass(frozen=True)
class FoldJob:
    """One model on one fold, which is one piece of work for a worker."""

    model: str
    fold: Fold
    explained: tuple[Indices, Indices] | None = None
    """The rows to compute SHAP values for, and those among them to compute interaction values for."""
    estimator: Any = None


@dataclass(frozen=True)
class Explanation:
    """The SHAP values of a forest."""

    rows: Indices
    base: Samples
    values: Samples
    """Rows × features. Together with `base`, they add up to each row's prediction."""
    interaction_rows: Indices
    interactions: Samples
    """Interaction rows × features × features."""

    def importance(self, names: list[str]) -> pd.Series:
        """Return each feature's mean absolute SHAP value, with the largest first."""
        return pd.Series(np.abs(self.values).mean(axis=0), names).sort_values(ascending=False, kind="stable")

    def interaction_strength(self) -> Samples:
        """Return the mean absolute interaction value of each pair of features."""
        return np.asarray(np.abs(self.interactions).mean(axis=0))


@dataclass(frozen=True)
class FoldResult:
    rows: Indices
    predicted: Samples
    explanation: Explanation | None = None


def make_regressor(model: str, recipe: AnalysisRecipe, seed: int) -> Any:
    """Return the unfitted scikit-learn estimator for `linear` or `forest`."""
    from sklearn.ensemble import RandomForestRegressor
    from sklearn.linear_model import LinearRegression

    if model == "linear":
        return LinearRegression(copy_X=False)
    if recipe.forest_library == "scikit-learn":
        return RandomForestRegressor(TREES, max_depth=DEPTH, random_state=seed)
    try:
        from lightgbm import LGBMRegressor
    except OSError:
        remedy = "Run 'brew install libomp' on macOS, or install libgomp1 on Linux."
        raise UserError("the forest needs OpenMP, which this machine lacks.", remedy) from None
    # LightGBM looks for splits in histograms, and so fits twenty times as fast as scikit-learn's forest.
    trees = {"n_estimators": TREES, "max_depth": DEPTH, "num_leaves": 2**DEPTH, "min_child_samples": 5}
    bagging = {"boosting_type": "rf", "subsample": BOOTSTRAP_SHARE, "subsample_freq": 1, "random_state": seed}
    return LGBMRegressor(**trees, **bagging, n_jobs=1, deterministic=True, force_col_wise=True, verbose=-1)


def fit_fold(job: FoldJob, data: Dataset, recipe: AnalysisRecipe, seed: int) -> FoldResult:
    """Fit one model to the training rows of a fold, and predict its test rows."""
    train, test = job.fold.split(data.groups)
    if job.model == "lstm":
        from affectrig_analysis.models.regression.lstm import predict_with_lstm

        return FoldResult(test, predict_with_lstm(data, train, test, recipe.lstm_validates_on_test, seed))
    model = make_regressor(job.model, recipe, seed) if job.estimator is None else clone(job.estimator)
    model = model.fit(features := data.features_of(train), data.rated[train])
    explanation = _explain(model, features, data, *job.explained) if job.explained else None
    return FoldResult(test, np.ravel(model.predict(data.features_of(test))), explanation)


def cross_validate(
    title: str, data: Dataset, settings: RegressionSettings, workers: Workers, explain: bool = True
) -> tuple[Predictions, Explanation | None]:
    """Return every model's held-out predictions under every scheme, and the forest's SHAP values if asked."""
    recipe, count = settings.recipe, len(data.rated)

    def run(what: str, jobs: list[FoldJob]) -> list[FoldResult]:
        # A change to the code of a user's estimator cannot be detected, so its results are never cached.
        shared = data, recipe, settings.seed
        return workers.map(
            f"{title}: {what}", fit_fold, jobs, *shared, key=lambda job: None if job.estimator is not None else job
        )

    interaction_rows = np.random.default_rng(settings.seed).permutation(count)[:INTERACTION_WINDOWS]
    predictions: Predictions = {}
    results: list[FoldResult] = []
    for model in (*settings.models, *settings.estimators):
        is_explained, schemes, jobs = explain and model == "forest", [], []
        for held_out in recipe.regression_schemes:
            for fold in settings.folds(data, model, held_out):
                explained = None
                if is_explained and held_out == "participant" and not recipe.explain_best_fold:
                    test = fold.split(data.groups)[1]
                    explained = test, np.intersect1d(test, interaction_rows)
                schemes.append(held_out)
                jobs.append(FoldJob(model, fold, explained, settings.estimators.get(model)))
        fitted = run(model, jobs)
        for held_out, result in zip(schemes, fitted, strict=True):
            predictions.setdefault((model, held_out), np.full(count, np.nan))[result.rows] = result.predicted
        results += fitted
        if is_explained and recipe.explain_best_fold:
            errors = [np.mean((result.predicted - data.rated[result.rows]) ** 2) for result in fitted]
            best, parts = jobs[np.argmin(errors)].fold, np.array_split(np.arange(count), 1 + count // WINDOWS_IN_A_JOB)
            results += run("SHAP", [FoldJob(model, best, (rows, rows)) for rows in parts])
    predictions[BASELINE, "participant"] = others_mean(data.rated, data)
    explanations = [result.explanation for result in results if result.explanation]
    joined = (np.concatenate([getattr(part, item.name) for part in explanations]) for item in fields(Explanation))
    return predictions, Explanation(*joined) if explanations else None


def _explain(model: Any, training: Samples, data: Dataset, rows: Indices, interaction_rows: Indices) -> Explanation:
    import shap

    predicted, count = model.predict(training), len(data.names)
    interactions = np.zeros((len(interaction_rows), count, count), np.float32)
    if np.ptp(predicted) < 1e-12:  # SHAP cannot read trees that never split
        return Explanation(
            rows, np.full(len(rows), predicted[0]), np.zeros((len(rows), count)), interaction_rows, interactions
        )
    # For LightGBM, SHAP explains the sum over the trees, whereas the forest predicts their mean.
    trees, share = (model.booster_, 1 / model.booster_.num_trees()) if hasattr(model, "booster_") else (model, 1.0)
    explainer = shap.TreeExplainer(trees)
    values = share * explainer.shap_values(data.features_of(rows), check_additivity=False)
    base = np.full(len(rows), share * np.ravel(explainer.expected_value)[0])
    if len(interaction_rows):
        interactions[:] = share * explainer.shap_interaction_values(data.features_of(interaction_rows))
    return Explanation(rows, base, values, interaction_rows, interactions)
