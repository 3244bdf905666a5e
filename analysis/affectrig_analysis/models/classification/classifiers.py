"""The classifiers, as scikit-learn pipelines that standardise the features first.

A permutation test fits each classifier hundreds of times to the same features. `score_labellings` therefore takes many
labellings at once, and computes kernels and distances only once. Refitting a whole pipeline takes ten times as long.
"""

from typing import Any, Self

import numpy as np
from scipy import linalg
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin, clone
from sklearn.covariance import ledoit_wolf
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC

from affectrig.data.recording import Samples
from affectrig.data.timeline import Indices

NEIGHBOURS = 5


class Standardizer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Z-scores each feature, imputes missing values with the mean, and drops features that most training rows lack."""

    def fit(self, X: Samples, y: object = None) -> Self:
        X = np.asarray(X, float)
        self.usable_ = np.isfinite(X).mean(axis=0) >= 0.5
        self.mean_, deviation = np.nanmean(X[:, self.usable_], axis=0), np.nanstd(X[:, self.usable_], axis=0)
        self.scale_ = np.where(deviation > 1e-12 * np.abs(self.mean_), deviation, np.inf)
        return self

    def transform(self, X: Samples) -> Samples:
        if not self.usable_.any():
            return np.zeros((len(X), 1))
        return np.asarray(np.nan_to_num((np.asarray(X, float)[:, self.usable_] - self.mean_) / self.scale_))


class RefittableClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A scikit-learn classifier that can be refitted cheaply. If `balanced`, each class has the same weight."""

    def __init__(self, balanced: bool = True):
        self.balanced = balanced

    def score_labellings(self, train: Samples, labellings: Indices, test: Samples) -> Samples:
        """Fit to each labelling of the training rows, and return scores as labellings × test rows × classes.

        Every labelling must hold all of the classes, numbered from 0. The highest score marks the predicted class.
        """
        raise NotImplementedError

    def fit(self, X: Samples, y: Samples) -> Self:
        self.train_, (self.classes_, self.labelling_) = X, np.unique(y, return_inverse=True)
        return self

    def decision_function(self, X: Samples) -> Samples:
        scores = self.score_labellings(self.train_, self.labelling_[None], X)[0]
        return np.asarray(scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores)

    def predict(self, X: Samples) -> Samples:
        return np.asarray(self.classes_[_for_each_class(self.decision_function(X)).argmax(axis=1)])


class PolynomialSVM(RefittableClassifier):
    """Equals SVC(kernel="poly", degree=3, coef0=1, gamma="auto", C=1). It fits SVC to a precomputed kernel."""

    def score_labellings(self, train: Samples, labellings: Indices, test: Samples) -> Samples:
        kernel, test_kernel = (_cubic_kernel(rows, train) for rows in (train, test))
        counts = np.array([np.bincount(classes) for classes in labellings])
        weights = counts.mean(axis=1, keepdims=True) / counts if self.balanced else np.ones(counts.shape)
        # SVC makes a new random generator for each fit unless it is given one, although it does not use it here.
        model, decisions = SVC(kernel="precomputed", random_state=np.random.RandomState(0)), []
        with config_context(assume_finite=True, skip_parameter_validation=True):
            for classes, costs in zip(labellings, np.take_along_axis(weights, labellings, axis=1), strict=True):
                model.fit(kernel, classes, costs)
                if counts.shape[1] == 2:  # this equals decision_function, without the checks that take most of its time
                    decisions.append(test_kernel[:, model.support_] @ model.dual_coef_[0] + model.intercept_[0])
                else:
                    decisions.append(model.decision_function(test_kernel))
        return np.array([_for_each_class(decision) for decision in decisions])


class NearestNeighbours(RefittableClassifier):
    """A vote among the five nearest training rows. A tie goes to the class of the nearer neighbours."""

    def score_labellings(self, train: Samples, labellings: Indices, test: Samples) -> Samples:
        nearest = np.argsort(euclidean_distances(test, train), axis=1, kind="stable")[:, :NEIGHBOURS]
        votes, members = 1 + 1e-6 * np.arange(nearest.shape[1], 0, -1), np.eye(labellings.max() + 1)[labellings]
        tally = np.einsum("lrnc,n->lrc", members[:, nearest], votes)
        if self.balanced:
            tally /= members.sum(axis=1, keepdims=True)
        return np.asarray(tally / tally.sum(axis=2, keepdims=True))


class ShrinkageLDA(RefittableClassifier):
    """Linear discriminant analysis, whose pooled covariance shrinks by the Ledoit–Wolf factor of all training rows."""

    def score_labellings(self, train: Samples, labellings: Indices, test: Samples) -> Samples:
        # The pooled covariance is the total covariance less that of the class means. The total is whitened once, and
        # each labelling then only needs Woodbury's identity on its few means.
        centre, (total, shrinkage) = train.mean(axis=0), ledoit_wolf(train)
        root = linalg.cholesky(total + 1e-6 * np.eye(len(total)), lower=True)
        train, test = (linalg.solve_triangular(root, (rows - centre).T, lower=True).T for rows in (train, test))
        scores = []
        for classes in labellings:
            counts = np.bincount(classes)
            means = np.eye(len(counts))[classes].T @ train / counts[:, None]
            between = means * np.sqrt((1 - shrinkage) * counts / len(classes))[:, None]
            weights = means + means @ between.T @ linalg.solve(np.eye(len(counts)) - between @ between.T, between)
            priors = 0 if self.balanced else np.log(counts)
            scores.append(test @ weights.T - np.sum(weights * means, axis=1) / 2 + priors)
        return np.array(scores)


class ShrinkageQDA(RefittableClassifier):
    """Quadratic discriminant analysis with a Ledoit–Wolf covariance for each class."""

    def score_labellings(self, train: Samples, labellings: Indices, test: Samples) -> Samples:
        scores = np.array([_log_densities(train, classes, test, normalise=True) for classes in labellings])
        if not self.balanced:
            scores += np.log([np.bincount(classes) for classes in labellings])[:, None]
        return scores


class NearestMahalanobis(RefittableClassifier):
    """Predicts the nearest class by Mahalanobis distance, with a Ledoit–Wolf covariance for each class."""

    def score_labellings(self, train: Samples, labellings: Indices, test: Samples) -> Samples:
        return np.array([_log_densities(train, classes, test, normalise=False) for classes in labellings])


CLASSIFIERS: dict[str, type[RefittableClassifier]] = {
    "svm": PolynomialSVM,
    "lda": ShrinkageLDA,
    "qda": ShrinkageQDA,
    "knn": NearestNeighbours,
    "mahalanobis": NearestMahalanobis,
}


def default_classifier(feature_set: str) -> str:
    """An embedding has hundreds of correlated features, in which a network has already made the classes linear."""
    return "lda" if feature_set == "whisper" else "svm"


def make_classifier(model: str, balanced: bool = True, estimator: Any = None) -> Pipeline:
    """Return the unfitted pipeline of a built-in classifier, or of the user's `estimator` if one is given."""
    classifier = CLASSIFIERS[model](balanced) if estimator is None else estimator
    return Pipeline([("standardize", Standardizer()), ("classify", classifier)])


def score_labellings(classifier: Any, train: Samples, labellings: Indices, test: Samples) -> Samples:
    """Do what `RefittableClassifier.score_labellings` does, for any scikit-learn classifier."""
    if isinstance(classifier, RefittableClassifier):
        return classifier.score_labellings(train, labellings, test)
    return np.array([_class_scores(clone(classifier).fit(train, classes), classes, test) for classes in labellings])


def _cubic_kernel(rows: Samples, train: Samples) -> Samples:
    kernel = rows @ (train / train.shape[1]).T
    kernel += 1
    for part in np.array_split(kernel, 1 + kernel.size // 50_000):  # a power would take ten times as long
        part *= part * part
    return np.asarray(kernel)


def _class_scores(fitted: Any, classes: Indices, test: Samples) -> Samples:
    if hasattr(fitted, "decision_function"):
        return _for_each_class(fitted.decision_function(test))
    if hasattr(fitted, "predict_proba"):
        return np.asarray(fitted.predict_proba(test))
    return np.asarray(np.eye(classes.max() + 1)[fitted.predict(test)])


def _log_densities(train: Samples, classes: Indices, test: Samples, normalise: bool) -> Samples:
    """Return test rows × classes: minus half the squared Mahalanobis distance, and if asked the Gaussian's volume."""
    scores, identity = [], np.eye(train.shape[1])
    for members in (train[classes == number] for number in range(classes.max() + 1)):
        covariance = ledoit_wolf(members)[0] if len(members) > 2 else identity
        root = linalg.cholesky(covariance + 1e-6 * identity, lower=True)
        distances = np.sum(linalg.solve_triangular(root, (test - members.mean(axis=0)).T, lower=True) ** 2, axis=0)
        scores.append(-distances / 2 - (np.log(root.diagonal()).sum() if normalise else 0))
    return np.column_stack(scores)


def _for_each_class(decisions: Samples) -> Samples:
    """Turn the single margin of a two-class problem into a score for each class."""
    return np.column_stack([-decisions, decisions]) / 2 if decisions.ndim == 1 else decisions
