"""Null distributions for the permutation tests: circular shifts of ratings, and permutations of class labels.

Both treat a stimulus alike for every participant, because stimuli are a random sample too.
benchmarks/false_positives.py measures the false-positive rates.
"""

from typing import Literal

import numpy as np
import pandas as pd

from affectrig.data.recording import Samples
from affectrig.data.timeline import Indices
from affectrig_analysis.models.evaluation.agreement import CONSTANT, centred
from affectrig_analysis.models.evaluation.inference import WIDENING, fisher_z
from affectrig_analysis.models.evaluation.splitters import Groups, stimulus_groups
from affectrig_analysis.models.recipes import HeldOut

SHIFTS = 999
Exchanged = Literal["runs", "viewings", "stimuli"]
MOST_UNCHANGED = 0.04
"""No p is given if this share of the permutations leaves the classes unchanged, because p could not fall below it."""
IN_RUNS = 0.4
"""Classes come in runs if they change at most this often, relative to a random order."""
BY_STIMULUS = 0.7
"""Classes follow the stimuli if more than this share of the trials has its stimulus's most frequent class."""
WITHIN_STIMULUS = 0.6
"""Classes vary within stimuli if more than this share of the trials has a stimulus that also came in another class."""
TOO_FEW = "the labels can be permuted in too few ways, so there is no p, and scores can be far from chance by luck"
CONFOUNDED = "each class has its own stimuli and its own session or stretch of time, so there is no p"


def shifted_correlations(rated: Samples, predicted: Samples, groups: Groups, viewings: Indices, seed: int) -> Samples:
    """Return the mean correlation within clips for each of `SHIFTS` random circular shifts of the ratings.

    The predictions stay fixed, so they must come from models that were not trained on what these ratings share.
    Fisher's z of the results is widened, because each fold's ratings trained the models of the other folds.
    """
    rated, predicted = centred(rated, viewings), centred(predicted, viewings)
    squares = np.array([np.bincount(groups.participants, values**2) for values in (rated, predicted)])
    varies, norms = squares > CONSTANT * np.bincount(groups.participants), np.sqrt(squares.prod(axis=0))
    shares = np.random.default_rng(seed).random((groups.n_stimuli, SHIFTS))
    total = np.zeros(SHIFTS)
    for rows in pd.Series(viewings).groupby(viewings).indices.values():
        participant = groups.participants[rows[0]]
        if varies[:, participant].all():
            spectrum = np.fft.rfft(rated[rows]) * np.fft.rfft(predicted[rows]).conj()
            by_shift = np.fft.irfft(spectrum, len(rows)) / norms[participant]
            total += by_shift[(shares[groups.stimuli[rows[0]]] * len(rows)).astype(int)]
    return np.asarray(np.tanh(WIDENING * fisher_z(total / max(varies[0].sum(), 1))))


def null_labellings(
    classes: Indices, groups: Groups, held_out: HeldOut, count: int, seed: int
) -> tuple[Indices, str | None]:
    """Return `count` permutations of the classes; or no permutations, and the reason why the design allows no test."""
    no_labellings, partition = np.empty((0, len(classes)), np.intp), pd.factorize(classes)[0]
    if not count:
        return no_labellings, None
    if _runs(classes, groups) is not None and _share_by_stimulus(classes, groups) > BY_STIMULUS:
        return no_labellings, CONFOUNDED

    def share_unchanged(draws: int) -> float:
        # Merely renaming the classes changes no score. The seed is fixed so that every study seed decides alike.
        drawn = permute_labels(classes, groups, held_out, draws, 0)
        return float(np.mean([np.array_equal(pd.factorize(row)[0], partition) for row in drawn]))

    rough = share_unchanged(100)
    if rough > 4 * MOST_UNCHANGED or (rough and share_unchanged(2000) >= MOST_UNCHANGED):
        return no_labellings, TOO_FEW
    return permute_labels(classes, groups, held_out, count, seed), None


def what_is_exchanged(classes: Indices, groups: Groups) -> Exchanged:
    """Name the units that are exchangeable under the null hypothesis.

    They are whole runs of one class; or one person's viewings of a stimulus, if those differ in class; or stimuli.
    """
    if _runs(classes, groups) is not None:
        return "runs"
    differing = pd.Series(classes).groupby(_viewings(groups)).transform("nunique") > 1
    return "viewings" if differing.mean() > WITHIN_STIMULUS else "stimuli"


def permute_labels(classes: Indices, groups: Groups, held_out: HeldOut, count: int, seed: int) -> Indices:
    """Return permutations × trials. Held-out stimuli are permuted within their folds, which so stay balanced."""
    rng, exchanged = np.random.default_rng(seed), what_is_exchanged(classes, groups)
    if exchanged == "viewings":
        return _shuffled(classes, _viewings(groups), count, rng)
    if exchanged == "runs" and (runs := _runs(classes, groups)) is not None:
        firsts = np.unique(runs, return_index=True)[1]
        return _shuffled(classes[firsts], groups.participants[firsts], count, rng)[:, runs]
    folds = stimulus_groups(groups) if held_out in ("stimulus", "both") else [tuple(range(groups.n_stimuli))]
    # If the labels belong to stimuli that people share, it does not matter who saw which.
    owners = np.zeros_like(groups.participants) if _share_by_stimulus(classes, groups) == 1 else _passes(groups)
    known = np.full((owners.max() + 1, groups.n_stimuli), -1, np.int8)
    known[owners, groups.stimuli] = classes
    drawn = np.empty((count, len(classes)), np.intp)
    for row in drawn:
        permutation = np.arange(groups.n_stimuli)
        for fold in folds:
            permutation[list(fold)] = rng.permutation(fold)
        partners = permutation[groups.stimuli]
        # Someone who did not see that stimulus takes the next one in the permutation's cycle that they did see.
        while len(lacking := np.flatnonzero(known[owners, partners] < 0)):
            partners[lacking] = permutation[partners[lacking]]
        row[:] = np.where(partners == groups.stimuli, classes, known[owners, partners])
    return drawn


def _runs(classes: Indices, groups: Groups) -> Indices | None:
    """Number the runs of one class, if classes come in long runs, as in a blocked design or a drug study.

    The trials of a run share electrode contact and drift, so they are one unit. The rows must be in order of time.
    """
    participants, sessions = groups.participants, _sessions(groups)
    counts = _contingency(participants, classes)
    by_chance = np.sum(counts.sum(axis=1) - (counts**2).sum(axis=1) / counts.sum(axis=1))
    changes = pd.Series(classes).groupby(participants).diff().fillna(0) != 0
    if changes.sum() > IN_RUNS * by_chance and (_contingency(sessions, classes) > 0).sum(axis=1).max() > 1:
        return None
    return np.asarray(changes.groupby([sessions, changes.groupby(participants).cumsum().to_numpy()]).ngroup())


def _share_by_stimulus(classes: Indices, groups: Groups) -> float:
    """Return the share of trials that have their stimulus's most frequent class, or 0 if stimuli are not shared."""
    if len(classes) < 2 * groups.n_stimuli:
        return 0.0
    return float(_contingency(groups.stimuli, classes).max(axis=1).sum() / len(classes))


def _contingency(rows: Indices, columns: Indices) -> Indices:
    """Count each pair of numbers. pandas.crosstab does the same, but would take most of a small analysis's time."""
    counts = np.zeros((rows.max() + 1, columns.max() + 1), np.intp)
    np.add.at(counts, (rows, columns), 1)
    return counts


def _sessions(groups: Groups) -> Indices:
    """Return each row's session, or its participant if most sessions have a single trial."""
    if groups.sessions is None or len(groups.sessions) < 2 * (groups.sessions.max() + 1):
        return groups.participants
    return groups.sessions


def _viewings(groups: Groups) -> Indices:
    """Give all viewings of one stimulus in one session the same number."""
    return _sessions(groups) * groups.n_stimuli + groups.stimuli


def _passes(groups: Groups) -> Indices:
    """Number each session's passes through the stimuli. No stimulus comes twice in a pass, and no label leaves it."""
    rows = pd.DataFrame({"session": _sessions(groups), "stimulus": groups.stimuli})
    rows["repeat"] = rows.groupby(["session", "stimulus"]).cumcount()
    return np.asarray(rows.groupby(["session", "repeat"]).ngroup())


def _shuffled(classes: Indices, blocks: Indices, count: int, rng: np.random.Generator) -> Indices:
    """Return `count` permutations of the classes, each of which keeps every class within its block."""
    drawn = np.tile(classes, (count, 1))
    for rows in pd.Series(blocks).groupby(blocks).indices.values():
        drawn[:, rows] = rng.permuted(drawn[:, rows], axis=1)
    return drawn
