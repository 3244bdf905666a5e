"""The null for classes: labels are swapped between stimuli, alike for everyone, and the model is fitted again."""

from typing import Literal

import numpy as np
import pandas as pd

from affectrig.data.timeline import Indices
from affectrig_analysis.models.evaluation.folds import Groups, HeldOut, stimulus_groups

Exchanged = Literal["runs", "viewings", "stimuli"]
MOST_UNCHANGED = 0.04
"""The share of swaps that leave the classes as they were. p cannot fall below it."""
IN_RUNS = 0.4
"""Of the changes of class that a random order has."""
BY_STIMULUS, WITHIN_STIMULUS = 0.7, 0.6
"""Shares of the trials: whose class is their stimulus's usual one, and whose stimulus also came in another class."""
TOO_FEW = "the labels can be swapped in too few ways, so there is no p, and the scores can be far from chance by luck"
CONFOUNDED = "each class has its own stimuli and its own session or stretch of time, so there is no p"


def null_labellings(classes: Indices, units: Groups, held_out: HeldOut, count: int, seed: int) -> tuple[Indices, str]:
    """Count × rows; or none, and why no p can be had."""
    none, groups = np.empty((0, len(classes)), np.intp), pd.factorize(classes)[0]
    if not count:
        return none, ""
    if _runs(classes, units) is not None and _share_by_stimulus(classes, units) > BY_STIMULUS:
        return none, CONFOUNDED

    def unchanged(draws: int) -> float:
        """With the classes' names exchanged, a model scores just the same. The study's seed has no say in this."""
        drawn = relabellings(classes, units, held_out, draws, 0)
        return float(np.mean([np.array_equal(pd.factorize(row)[0], groups) for row in drawn]))

    rough = unchanged(100)
    if rough > 4 * MOST_UNCHANGED or (rough and unchanged(2000) >= MOST_UNCHANGED):
        return none, TOO_FEW
    return relabellings(classes, units, held_out, count, seed), ""


def what_is_exchanged(classes: Indices, units: Groups) -> Exchanged:
    """Runs of one class; or one person's viewings of a stimulus, where those differ in class; or else stimuli."""
    if _runs(classes, units) is not None:
        return "runs"
    differing = pd.Series(classes).groupby(_viewings(units)).transform("nunique") > 1
    return "viewings" if differing.mean() > WITHIN_STIMULUS else "stimuli"


def relabellings(classes: Indices, units: Groups, held_out: HeldOut, count: int, seed: int) -> Indices:
    """Count × rows. Where stimuli are held out, swaps stay within their groups, which so keep their balance."""
    rng, stimuli = np.random.default_rng(seed), len(units.strata)
    if (runs := _runs(classes, units)) is not None:
        firsts = np.unique(runs, return_index=True)[1]
        return _shuffled(classes[firsts], units.participants[firsts], count, rng)[:, runs]
    if what_is_exchanged(classes, units) == "viewings":
        return _shuffled(classes, _viewings(units), count, rng)
    groups = stimulus_groups(units) if held_out in ("stimulus", "both") else [tuple(range(stimuli))]
    # If labels belong to stimuli that people share, it does not matter who saw which.
    owners = np.zeros_like(units.participants) if _share_by_stimulus(classes, units) == 1 else _passes(units)
    known = np.full((owners.max() + 1, stimuli), -1, np.int8)
    known[owners, units.stimuli] = classes
    drawn = np.empty((count, len(classes)), np.intp)
    for row in drawn:
        swap = np.arange(stimuli)
        for group in groups:
            swap[list(group)] = rng.permutation(group)
        partners = swap[units.stimuli]
        # Someone who lacks that stimulus takes the next along the swap's cycle that they have.
        while len(lacking := np.flatnonzero(known[owners, partners] < 0)):
            partners[lacking] = swap[partners[lacking]]
        row[:] = np.where(partners == units.stimuli, classes, known[owners, partners])
    return drawn


def _runs(classes: Indices, units: Groups) -> Indices | None:
    """Numbers the runs of one class, if classes come in long ones: as a drug does, or a block of one condition.

    A run's trials share its electrodes and its drift, so they count as one. The rows are in the order of time.
    """
    rows = pd.DataFrame({"person": units.participants, "sitting": _sittings(units), "class": classes})
    counts = pd.crosstab(rows["person"], rows["class"]).to_numpy()
    by_chance = np.sum(counts.sum(axis=1) - (counts**2).sum(axis=1) / counts.sum(axis=1))
    changes = rows.groupby("person")["class"].diff().fillna(0) != 0
    if changes.sum() > IN_RUNS * by_chance and rows.groupby("sitting")["class"].nunique().max() > 1:
        return None
    return np.asarray(rows.groupby(["sitting", changes.groupby(rows["person"]).cumsum().to_numpy()]).ngroup())


def _share_by_stimulus(classes: Indices, units: Groups) -> float:
    """Of the trials, those whose class is their stimulus's commonest. 0 unless people share stimuli."""
    if len(classes) < 2 * len(units.strata):
        return 0.0
    return float(pd.crosstab(units.stimuli, classes).max(axis=1).sum() / len(classes))


def _sittings(units: Groups) -> Indices:
    """Each row's session; or its person, if most sessions have a single trial."""
    if units.sessions is None or len(units.sessions) < 2 * (units.sessions.max() + 1):
        return units.participants
    return units.sessions


def _viewings(units: Groups) -> Indices:
    """Gives the viewings of one stimulus in one sitting the same number."""
    return _sittings(units) * len(units.strata) + units.stimuli


def _passes(units: Groups) -> Indices:
    """Numbers each sitting's passes through the stimuli, in which none comes twice. Labels stay within them."""
    rows = pd.DataFrame({"sitting": _sittings(units), "stimulus": units.stimuli})
    rows["repeat"] = rows.groupby(["sitting", "stimulus"]).cumcount()
    return np.asarray(rows.groupby(["sitting", "repeat"]).ngroup())


def _shuffled(classes: Indices, groups: Indices, count: int, rng: np.random.Generator) -> Indices:
    """Count × rows, within each group by itself."""
    drawn = np.tile(classes, (count, 1))
    for own in pd.Series(groups).groupby(groups).indices.values():
        drawn[:, own] = rng.permuted(drawn[:, own], axis=1)
    return drawn
