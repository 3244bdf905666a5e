"""The classifiers. Each does what does not depend on labels once, so that fitting it again under the null is cheap."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import linalg
from sklearn.base import clone
from sklearn.covariance import ledoit_wolf
from sklearn.metrics.pairwise import euclidean_distances, polynomial_kernel
from sklearn.svm import SVC, _libsvm

from affectrig.data.recording import Samples
from affectrig.data.timeline import Indices

Scorer = Callable[[Indices], Samples]
"""From the training rows' classes, numbered without holes, to a score for each tested row and class."""
NEIGHBOURS = 5


def standardised(train: Samples, test: Samples) -> tuple[Samples, Samples]:
    """By the training rows alone. A missing value becomes their mean, and a feature that most of them lack goes."""
    usable = np.isfinite(train).mean(axis=0) >= 0.5
    if not usable.any():
        return np.zeros((len(train), 1)), np.zeros((len(test), 1))
    centre, spread = np.nanmean(train[:, usable], axis=0), np.nanstd(train[:, usable], axis=0)
    spread = np.where(spread > 1e-12 * np.abs(centre), spread, np.inf)
    return np.nan_to_num((train[:, usable] - centre) / spread), np.nan_to_num((test[:, usable] - centre) / spread)


def svm(train: Samples, test: Samples, balanced: bool) -> Scorer:
    inner, outer = (polynomial_kernel(rows, train, degree=3, coef0=1) for rows in (train, test))

    def score(classes: Indices) -> Samples:
        counts = np.bincount(classes)
        weights = (counts.mean() / counts)[classes] if balanced else np.ones(len(classes))
        if len(counts) > 2:
            return np.asarray(SVC(C=1, kernel="precomputed").fit(inner, classes, weights).decision_function(outer))
        # SVC's own solver, without the checks that take most of each refit. The tests hold it to SVC's results.
        _libsvm.set_verbosity_wrap(0)
        support, _, _, (duals,), (intercept,), *_ = _libsvm.fit(
            inner, classes.astype(float), kernel="precomputed", C=1, sample_weight=weights, class_weight=np.ones(2)
        )
        return _for_each_class(-(outer[:, support] @ duals + intercept))

    return score


def nearest_neighbours(train: Samples, test: Samples, balanced: bool) -> Scorer:
    nearest = np.argsort(euclidean_distances(test, train), axis=1, kind="stable")[:, :NEIGHBOURS]
    # A tie goes to the class of the nearer neighbours.
    votes = 1 + 1e-6 * np.arange(nearest.shape[1], 0, -1)

    def score(classes: Indices) -> Samples:
        counts = np.bincount(classes)
        tally = np.einsum("rnc,n->rc", np.eye(len(counts))[classes[nearest]], votes) / (counts if balanced else 1)
        return np.asarray(tally / tally.sum(axis=1, keepdims=True))

    return score


def qda(train: Samples, test: Samples, balanced: bool) -> Scorer:
    return lambda classes: _gaussians(train, test, classes, True) + (0 if balanced else np.log(np.bincount(classes)))


def mahalanobis(train: Samples, test: Samples, balanced: bool) -> Scorer:
    return lambda classes: _gaussians(train, test, classes, False)


def _gaussians(train: Samples, test: Samples, classes: Indices, with_volume: bool) -> Samples:
    """Minus half the squared distance from each class, by its own covariance with Ledoit and Wolf's shrinkage."""
    scores = []
    for own in (train[classes == one] for one in range(classes.max() + 1)):
        covariance = ledoit_wolf(own)[0] if len(own) > 2 else np.eye(own.shape[1])
        root = linalg.cholesky(covariance + 1e-6 * np.eye(own.shape[1]), lower=True)
        distances = np.sum(linalg.solve_triangular(root, (test - own.mean(axis=0)).T, lower=True) ** 2, axis=0)
        scores.append(-distances / 2 - with_volume * np.log(root.diagonal()).sum())
    return np.column_stack(scores)


def own_estimator(estimator: Any, train: Samples, test: Samples) -> Scorer:
    def score(classes: Indices) -> Samples:
        fitted = clone(estimator).fit(train, classes)
        if hasattr(fitted, "decision_function"):
            return _for_each_class(fitted.decision_function(test))
        if hasattr(fitted, "predict_proba"):
            return np.asarray(fitted.predict_proba(test))
        return np.asarray(np.eye(classes.max() + 1)[fitted.predict(test)])

    return score


def _for_each_class(decisions: Samples) -> Samples:
    return np.column_stack([-decisions, decisions]) / 2 if decisions.ndim == 1 else decisions


CLASSIFIERS: dict[str, Callable[[Samples, Samples, bool], Scorer]] = {
    "svm": svm,
    "qda": qda,
    "knn": nearest_neighbours,
    "mahalanobis": mahalanobis,
}
