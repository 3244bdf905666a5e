"""Fits a model that can be saved as plain numbers, and cross-validates that method."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

from affectrig.data.recording import Samples
from affectrig_analysis.models.evaluation.agreement import correlation
from affectrig_analysis.models.evaluation.splitters import HELD_OUT_WORDS, PARTICIPANT_FOLDS, Groups, make_splitter
from affectrig_analysis.models.recipes import HeldOut
from affectrig_analysis.models.regression.fitting import DEPTH, LEAST_TRAINING_WINDOWS, TREES
from affectrig_signals.causal.model import Forest, HeldOutScore, Linear, Tree

MODELS = ("linear", "forest")
RIDGE_PENALTY = 0.05
"""For each row, on standardised features. It keeps the weights of features that nearly repeat each other small."""
LEAST_ROWS_IN_A_LEAF, MOST_ROWS_OF_A_TREE = 10, 5000


def fit(model: str, features: Samples, rated: Samples, seed: int) -> Linear | Forest:
    if model == "linear":
        scaler = StandardScaler().fit(features)
        ridge = Ridge(RIDGE_PENALTY * len(rated)).fit(scaler.transform(features), rated)
        weights = ridge.coef_ / scaler.scale_
        return Linear(intercept=ridge.intercept_ - weights @ scaler.mean_, weights=weights.tolist())
    forest = RandomForestRegressor(
        TREES,
        max_depth=DEPTH,
        min_samples_leaf=LEAST_ROWS_IN_A_LEAF,
        max_features=0.5,
        max_samples=min(len(rated), MOST_ROWS_OF_A_TREE),
        random_state=seed,
    )
    return saved_forest(forest.fit(features, rated))


def saved_forest(forest: RandomForestRegressor) -> Forest:
    trees = [
        Tree(
            feature=tree.feature.tolist(),
            threshold=tree.threshold.tolist(),
            below=tree.children_left.tolist(),
            above=tree.children_right.tolist(),
            value=tree.value.ravel().tolist(),
        )
        for tree in (estimator.tree_ for estimator in forest.estimators_)
    ]
    return Forest(trees=trees)


def held_out_scores(
    model: str, rows: pd.DataFrame, features: Samples, scale: tuple[float, float], seed: int
) -> Iterator[HeldOutScore]:
    """Score new participants, and new participants and stimuli at once. For one participant, stimuli are held out.

    `rows` has each row's trial keys, its rating under `rated`, and under `rating` a number that the rows of one rating
    share. Their predictions are averaged, as the live estimate is over a stimulus.
    """
    groups, rated = Groups.of(rows), rows["rated"].to_numpy()
    schemes: tuple[HeldOut, ...] = ("participant", "both") if groups.n_participants > 1 else ("stimulus",)
    for held_out in schemes:
        splitter = make_splitter(groups, held_out, PARTICIPANT_FOLDS, LEAST_TRAINING_WINDOWS)
        predicted, means = np.full((2, len(rated)), np.nan)
        for train, test in splitter.split():
            predicted[test] = fit(model, features[train], rated[train], seed).predict(features[test]).clip(*scale)
            means[test] = rated[train].mean()
        if splitter.folds:
            table = pd.DataFrame({"rated": rated, "predicted": predicted, "mean": means, "person": groups.participants})
            table = table.groupby(rows["rating"].to_numpy()).mean()
            r = correlation(table["rated"].to_numpy(), table["predicted"].to_numpy(), table["person"].to_numpy(int))
            rmse, of_mean = (np.sqrt(np.mean((table[name] - table["rated"]) ** 2)) for name in ("predicted", "mean"))
            mean_r = float(np.nanmean(r)) if np.isfinite(r).any() else None
            yield HeldOutScore(held_out=HELD_OUT_WORDS[held_out], r=mean_r, rmse=rmse, rmse_of_mean=of_mean)
