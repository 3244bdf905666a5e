"""Cross-validates one classifier on one feature set, for the true labels and for each permutation of them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import sklearn
from sklearn.feature_selection import f_classif

from affectrig.data.recording import Samples
from affectrig.data.timeline import Indices
from affectrig_analysis.models.classification.classifiers import make_classifier, score_labellings
from affectrig_analysis.models.classification.inputs import Inputs
from affectrig_analysis.models.evaluation.splitters import GroupSplitter

UNSEEN = -1e6
"""The score of a class that does not occur in the training rows."""


@dataclass(frozen=True)
class Decoding:
    """One piece of work for a worker."""

    inputs: Inputs
    model: str
    cv: GroupSplitter
    labellings: Samples
    """Labellings × trials. The first holds the true classes, and any others are permutations."""
    estimator: Any = None
    """The user's own classifier, if `model` names one."""


def decode(job: Decoding, balanced: bool) -> Samples:
    """Return the scores that each trial got while it was held out, as labellings × trials × classes."""
    scores = np.full((*job.labellings.shape, job.labellings.max() + 1), UNSEEN, np.float32)
    pipeline, present = make_classifier(job.model, balanced, job.estimator), job.inputs.present
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=job.estimator is None):
        for split in job.cv.split():
            train, test = (rows[present[rows]] for rows in split)
            if len(train) and len(test):
                # Labellings that differ only outside the training rows need a single fit.
                labellings = job.labellings[:, train]
                places = pd.factorize(np.array([row.tobytes() for row in labellings], object))[0]
                distinct = labellings[np.unique(places, return_index=True)[1]]
                scores[:, test] = _fold_scores(pipeline, job.inputs, train, distinct, test, scores.shape[2])[places]
    scores[:, ~present] = 0
    return scores


def _fold_scores(
    pipeline: Any, inputs: Inputs, train: Indices, labellings: Indices, test: Indices, n_classes: int
) -> Samples:
    """Fit the pipeline's preprocessing once, since it uses no labels, and its classifier to each labelling."""
    candidates, preprocess = [], pipeline["standardize"]
    for values in inputs.candidates():
        candidates.append((preprocess.fit_transform(values[train]), preprocess.transform(values[test])))
    batches: dict[tuple[int, tuple[int, ...]], list[int]] = {}
    for row, classes in enumerate(labellings):
        choice = np.argmax([_mean_f(values, classes) for values, _ in candidates]) if len(candidates) > 1 else 0
        batches.setdefault((int(choice), tuple(np.flatnonzero(np.bincount(classes)))), []).append(row)
    scores = np.full((len(labellings), len(test), n_classes), UNSEEN, np.float32)
    for (chosen, seen), rows in batches.items():
        (train_values, test_values), cells = candidates[chosen], np.ix_(rows, range(len(test)), seen)
        if len(seen) == 1:
            scores[cells] = 0
        else:
            renumbered = np.searchsorted(seen, labellings[rows])
            scores[cells] = score_labellings(pipeline["classify"], train_values, renumbered, test_values)
    return scores


def _mean_f(values: Samples, classes: Indices) -> float:
    """Return the mean ANOVA F of standardised features between the classes. The group with the highest is used."""
    varying = values.any(axis=0)
    return float(np.mean(f_classif(values[:, varying], classes)[0])) if varying.any() else 0.0
