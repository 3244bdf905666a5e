"""How well classes were told apart, for each participant. Someone with only one class has no score."""

import numpy as np
from sklearn.metrics import roc_auc_score, roc_curve

from affectrig.data.recording import Samples
from affectrig.data.timeline import Indices

ROC_GRID = np.linspace(0, 1, 101)


def confusions(classes: Indices, predicted: Indices, people: Indices, everyone: int, count: int) -> Samples:
    """People × true class × predicted class."""
    cells = (people * count + classes) * count + predicted
    return np.bincount(cells, minlength=everyone * count**2).reshape(-1, count, count)


def balanced_accuracy(confused: Samples) -> Samples:
    """Within each person, so that knowing who someone is, and which class they favour, gains nothing."""
    totals = confused.sum(axis=2)
    recalls, present = confused.diagonal(axis1=1, axis2=2) / np.maximum(totals, 1), (totals > 0).sum(axis=1)
    return np.where(present > 1, recalls.sum(axis=1) / np.maximum(present, 1), np.nan)


def balanced_accuracies(labellings: Indices, predicted: Indices, people: Indices, everyone: int, count: int) -> Samples:
    """Labellings × people, from the classes and the predictions of labellings × trials."""
    groups = np.arange(len(labellings))[:, None] * everyone + people
    confused = confusions(labellings.ravel(), predicted.ravel(), groups.ravel(), len(labellings) * everyone, count)
    return balanced_accuracy(confused).reshape(-1, everyone)


def accuracy(confused: Samples) -> Samples:
    totals = confused.sum(axis=(1, 2))
    return np.asarray(confused.trace(axis1=1, axis2=2) / np.where(totals, totals, np.nan))


def one_against_the_rest(classes: Indices, scores: Samples) -> list[tuple[Samples, Samples]]:
    """For each class that can be told from others, who belongs to it and by what margin. Two classes give one."""
    margins = [scores[:, one] - np.delete(scores, one, axis=1).max(axis=1) for one in range(scores.shape[1])]
    pairs = [(classes == one, margins[one]) for one in (range(len(margins)) if len(margins) > 2 else [1])]
    return [(belongs, margin) for belongs, margin in pairs if 0 < belongs.sum() < len(belongs)]


def roc(classes: Indices, scores: Samples, people: Indices, everyone: int) -> tuple[Samples, Samples]:
    """Each person's area, and their curve on ROC_GRID."""
    areas, curves = np.full(everyone, np.nan), np.full((everyone, len(ROC_GRID)), np.nan)
    for person in range(len(areas)):
        if pairs := one_against_the_rest(classes[people == person], scores[people == person]):
            each = [roc_curve(*pair)[:2] for pair in pairs]
            areas[person] = np.mean([np.trapezoid(hits, false_alarms) for false_alarms, hits in each])
            curves[person] = np.mean([np.interp(ROC_GRID, *curve) for curve in each], axis=0)
    return areas, curves


def pooled_auc(classes: Indices, scores: Samples) -> tuple[float, float]:
    """Over all trials of two classes, with Hanley and McNeil's standard error, which takes them to be independent."""
    ((belongs, margin),) = one_against_the_rest(classes, scores)
    area, positive, negative = float(roc_auc_score(belongs, margin)), belongs.sum(), (~belongs).sum()
    spread = (positive - 1) * (area / (2 - area) - area**2) + (negative - 1) * (2 * area**2 / (1 + area) - area**2)
    return area, float(np.sqrt(max(area * (1 - area) + spread, 0) / (positive * negative)))
