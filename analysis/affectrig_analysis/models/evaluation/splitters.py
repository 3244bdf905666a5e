"""Cross-validation that holds out participants, stimuli or both.

Rows are never split at random, because rows that are close in time would leak into each other's training data.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd
from sklearn.model_selection import BaseCrossValidator

from affectrig.data.timeline import Indices
from affectrig_analysis.models.recipes import HeldOut

HELD_OUT_WORDS: dict[str, str] = {
    "participant": "participants",
    "stimulus": "stimuli",
    "both": "participants and stimuli",
    "paper": "single stimuli (Sun et al., 2020)",
}

LEAST_PARTICIPANTS = 3
STIMULUS_FOLDS = 5
PARTICIPANT_FOLDS_WITH_STIMULI = 4
MOST_LEFT_OUT_SINGLY = 60
"""Beyond this many, participants are held out in groups, so that the time does not grow with their number squared."""
PARTICIPANT_FOLDS = 10


@dataclass(frozen=True)
class Groups:
    """The participant, stimulus and session of each row, as numbers from 0."""

    participants: Indices
    stimuli: Indices
    strata: Indices
    """The number of each stimulus's most frequent label. The folds of stimuli are stratified by it."""
    sessions: Indices | None = None
    """No two participants have a session with the same number."""
    stimulus_folds: int = STIMULUS_FOLDS

    @classmethod
    def of(cls, rows: pd.DataFrame) -> "Groups":
        """Number a table of trials. Each trial whose stimulus has no name counts as a stimulus of its own."""
        unnamed = "\0" + rows["participant"] + "/" + rows["session"].astype(str) + "/" + rows["trial"].astype(str)
        stimuli = pd.factorize(rows["stimulus"].where(rows["stimulus"] != "", unnamed), sort=True)[0]
        labels = rows.groupby([stimuli, "label"]).size().unstack(fill_value=0).to_numpy().argmax(axis=1)
        sessions = rows.groupby(["participant", "session"], sort=False).ngroup().to_numpy()
        return cls(pd.factorize(rows["participant"])[0], stimuli, labels, sessions)

    def for_classes(self) -> "Groups":
        """Limit the folds of stimuli so that each holds two labels. A fold with one label scores far below chance."""
        counts = np.sort(np.bincount(self.strata))
        can_balance = len(counts) > 1 and counts[-2] > 1
        return replace(self, stimulus_folds=min(int(counts[-2]), STIMULUS_FOLDS)) if can_balance else self

    @property
    def n_participants(self) -> int:
        return int(self.participants.max()) + 1

    @property
    def n_stimuli(self) -> int:
        return len(self.strata)


@dataclass(frozen=True)
class Fold:
    """The participants and stimuli that one fold tests. None means that this factor is not held out."""

    participants: tuple[int, ...] | None
    stimuli: tuple[int, ...] | None

    def split(self, groups: Groups) -> tuple[Indices, Indices]:
        """Return the training rows, which share no held-out participant or stimulus, and the test rows."""
        pairs = ((groups.participants, self.participants), (groups.stimuli, self.stimuli))
        held = np.array([np.isin(rows, chosen) for rows, chosen in pairs if chosen is not None])
        return np.flatnonzero(~held.any(axis=0)), np.flatnonzero(held.all(axis=0))


@dataclass(frozen=True)
class GroupSplitter(BaseCrossValidator):  # type: ignore[misc]
    """A scikit-learn cross-validator. Unlike GroupKFold, it can hold out participants and stimuli together."""

    row_groups: Groups
    folds: list[Fold]

    def split(self, X: object = None, y: object = None, groups: object = None) -> Iterator[tuple[Indices, Indices]]:
        return (fold.split(self.row_groups) for fold in self.folds)

    def get_n_splits(self, X: object = None, y: object = None, groups: object = None) -> int:
        return len(self.folds)


def make_splitter(
    groups: Groups, held_out: HeldOut, participant_folds: int | None = None, least_training: int = 1
) -> GroupSplitter:
    """Return folds that test each row once, or no folds if one would have fewer than `least_training` rows to fit."""
    participants = np.arange(groups.n_participants)
    match held_out:
        case "participant":
            count = len(participants) if len(participants) <= MOST_LEFT_OUT_SINGLY else PARTICIPANT_FOLDS
            folds = [Fold(group, None) for group in _round_robin(participants, participant_folds or count)]
        case "stimulus":
            folds = [Fold(None, group) for group in stimulus_groups(groups)]
        case "both":
            pairs = product(_round_robin(participants, PARTICIPANT_FOLDS_WITH_STIMULI), stimulus_groups(groups))
            folds = [Fold(*pair) for pair in pairs]
        case "paper":
            folds = [Fold(None, group) for group in _round_robin(np.arange(groups.n_stimuli), MOST_LEFT_OUT_SINGLY)]
    sizes = [tuple(map(len, fold.split(groups))) for fold in folds]
    if any(test and train < least_training for train, test in sizes):
        return GroupSplitter(groups, [])
    return GroupSplitter(groups, [fold for fold, (_, test) in zip(folds, sizes, strict=True) if test])


def stimulus_groups(groups: Groups) -> list[tuple[int, ...]]:
    """Divide the stimuli into folds, stratified by label so that no label becomes the rarer one in training."""
    return _round_robin(np.argsort(groups.strata, kind="stable"), groups.stimulus_folds)


def _round_robin(members: Indices, count: int) -> list[tuple[int, ...]]:
    return [tuple(members[start::count].tolist()) for start in range(min(count, len(members)))]
