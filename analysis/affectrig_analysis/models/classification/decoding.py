"""One classifier on one set of features, over the folds of one way of holding out."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import sklearn
from sklearn.feature_selection import f_classif

from affectrig.data.recording import Samples
from affectrig.data.timeline import Indices
from affectrig_analysis.models.classification.classifiers import CLASSIFIERS, Scorer, own_estimator, standardised
from affectrig_analysis.models.classification.inputs import Inputs
from affectrig_analysis.models.evaluation.folds import Fold, Groups

UNSEEN = -1e6
"""The score of a class that the training rows lack."""


@dataclass(frozen=True)
class Decoding:
    inputs: Inputs
    model: str
    folds: list[Fold]
    labellings: Samples
    """The true classes, and then any number from the null."""
    estimator: Any = None


def decode(job: Decoding, units: Groups, balanced: bool) -> Samples:
    """Labellings × trials × classes: the scores that each trial got while it was held out."""
    distinct, places = np.unique(job.labellings, axis=0, return_inverse=True)
    scores = np.full((*distinct.shape, distinct.max() + 1), UNSEEN, np.float32)
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=job.estimator is None):
        for fold in job.folds:
            train, test = (rows[job.inputs.present[rows]] for rows in fold.split(units))
            if not len(train) or not len(test):
                continue
            scorer = _scorer(job, job.inputs.values[train], job.inputs.values[test], balanced)
            for own, labelling in zip(scores, distinct, strict=True):
                present, classes = np.unique(labelling[train], return_inverse=True)
                own[np.ix_(test, present)] = scorer(classes) if len(present) > 1 else 0
    scores[:, ~job.inputs.present] = 0
    return np.asarray(scores[places])


def _scorer(job: Decoding, train: Samples, test: Samples, balanced: bool) -> Scorer:
    choices = job.inputs.choices

    @cache
    def prepared(choice: int) -> tuple[Samples, Scorer]:
        columns = slice(None) if choices is None else choices == choice
        rows = standardised(train[:, columns], test[:, columns])
        own = job.estimator is not None
        return rows[0], own_estimator(job.estimator, *rows) if own else CLASSIFIERS[job.model](*rows, balanced)

    def choosing(classes: Indices) -> Samples:
        """Takes the group of features that differs most between the training rows' classes."""
        assert choices is not None
        groups = (prepared(choice)[0] for choice in range(choices.max() + 1))
        merits = [
            np.mean(f_classif(rows[:, varying], classes)[0]) if (varying := rows.any(axis=0)).any() else 0
            for rows in groups
        ]
        return prepared(int(np.argmax(merits)))[1](classes)

    return prepared(0)[1] if choices is None else choosing
