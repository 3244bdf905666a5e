"""Fits one model on one fold, and predicts the rows that it held out."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from affectrig.data.recording import Samples
from affectrig.data.timeline import Indices
from affectrig.errors import UserError
from affectrig_analysis.models.evaluation.folds import Fold
from affectrig_analysis.models.regression.rows import Rows

MODELS, USUAL_MODELS = ("linear", "forest", "lstm"), ("linear", "forest")
TREES, DEPTH = 20, 6
BOOTSTRAP_SHARE = 0.632
"""Of the rows, as many as a bootstrap sample holds."""


@dataclass(frozen=True)
class Fitting:
    model: str
    fold: Fold
    explained: Indices | None = None
    """The rows to get SHAP values for."""
    paired: Indices | None = None
    """Those among them to get interaction values for."""
    estimator: Any = None
    """The lab's own."""


@dataclass(frozen=True)
class Explanation:
    rows: Indices
    base: Samples
    values: Samples
    """With `base`, they add up to each row's prediction."""
    paired: Indices
    interactions: Samples


@dataclass(frozen=True)
class Fitted:
    rows: Indices
    predicted: Samples
    explanation: Explanation | None = None


def fit_fold(fitting: Fitting, rows: Rows, recipe: str, seed: int) -> Fitted:
    train, test = fitting.fold.split(rows.units)
    if fitting.model == "lstm":
        from affectrig_analysis.models.regression.lstm import predict_with_lstm

        return Fitted(test, predict_with_lstm(rows, train, test, recipe, seed))
    model = _estimator(fitting, recipe, seed).fit(rows.features_of(train), rows.rated[train])
    explanation = None
    if fitting.explained is not None and fitting.paired is not None:
        explanation = _explain(model, rows.features, fitting.explained, fitting.paired)
    return Fitted(test, np.ravel(model.predict(rows.features_of(test))), explanation)


def _estimator(fitting: Fitting, recipe: str, seed: int) -> Any:
    from sklearn.base import clone
    from sklearn.ensemble import RandomForestRegressor
    from sklearn.linear_model import LinearRegression

    if fitting.estimator is not None:
        return clone(fitting.estimator)
    if fitting.model == "linear":
        return LinearRegression()
    return RandomForestRegressor(TREES, max_depth=DEPTH, random_state=seed) if recipe == "paper" else _Forest(seed)


class _Forest:
    """LightGBM's random forest, which looks for splits in histograms and so fits twenty times as fast."""

    def __init__(self, seed: int):
        self._settings = {"objective": "l2", "boosting": "rf", "max_depth": DEPTH, "num_leaves": 2**DEPTH}
        self._settings |= {"bagging_fraction": BOOTSTRAP_SHARE, "bagging_freq": 1, "min_data_in_leaf": 5, "seed": seed}
        self._settings |= {"num_threads": 1, "deterministic": True, "force_col_wise": True, "verbose": -1}

    def fit(self, features: Samples, rated: Samples) -> "_Forest":
        try:
            import lightgbm
        except OSError:
            remedy = "Run 'brew install libomp' on macOS, or install libgomp1 on Linux."
            raise UserError("the forest needs OpenMP, which this machine lacks.", remedy) from None
        self.booster = lightgbm.train(self._settings, lightgbm.Dataset(features, rated), TREES)
        return self

    def predict(self, features: Samples) -> Samples:
        return np.asarray(self.booster.predict(features, num_threads=1))


def _explain(model: Any, features: Samples, explained: Indices, paired: Indices) -> Explanation:
    import shap

    count, everywhere = features.shape[1], model.predict(features)
    if np.ptp(everywhere) < 1e-12:  # SHAP cannot read trees that never split
        nothing = np.zeros((len(explained), count)), paired, np.zeros((len(paired), count, count), np.float32)
        return Explanation(explained, everywhere[explained], *nothing)
    # For LightGBM, SHAP gives the sum over the trees, where the forest predicts their mean.
    trees, share = (model.booster, 1 / model.booster.num_trees()) if isinstance(model, _Forest) else (model, 1.0)
    explainer = shap.TreeExplainer(trees)
    values = share * explainer.shap_values(features[explained], check_additivity=False)
    base = np.full(len(explained), share * np.ravel(explainer.expected_value)[0])
    pairs = share * explainer.shap_interaction_values(features[paired]) if len(paired) else np.zeros((0, count, count))
    return Explanation(explained, base, values, paired, pairs.astype(np.float32))
