"""The named ways of holding out. Rows are never split at random: neighbours in time would give each other away."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Literal

import numpy as np
import pandas as pd

from affectrig.data.timeline import Indices

HeldOut = Literal["participant", "stimulus", "both", "paper"]
HELD_OUT_WORDS: dict[str, str] = {
    "participant": "participants",
    "stimulus": "stimuli",
    "both": "participants and stimuli",
    "paper": "the paper's split",
}

LEAST_PARTICIPANTS = 3
STIMULUS_GROUPS = 5
PARTICIPANT_GROUPS_WITH_STIMULI = 4
MOST_SINGLE_PARTICIPANTS = 60
"""Beyond this many, participants are held out in groups, so that the time does not grow with their square."""
PARTICIPANT_GROUPS = 10


@dataclass(frozen=True)
class Groups:
    """For each row, the numbers of its participant and its stimulus."""

    participants: Indices
    stimuli: Indices
    strata: Indices
    """For each stimulus, the number of its label."""
    sessions: Indices | None = None
    """Numbered through all participants."""
    stimulus_groups: int = STIMULUS_GROUPS

    @classmethod
    def of(cls, rows: pd.DataFrame) -> "Groups":
        """From the columns participant, stimulus and label. A stimulus with no name is taken to be seen once."""
        unnamed = "\0" + rows["participant"] + "/" + rows["session"].astype(str) + "/" + rows["trial"].astype(str)
        stimuli = pd.factorize(rows["stimulus"].where(rows["stimulus"] != "", unnamed), sort=True)[0]
        labels = rows.groupby([stimuli, "label"]).size().unstack(fill_value=0).to_numpy().argmax(axis=1)
        sessions = rows.groupby(["participant", "session"], sort=False).ngroup().to_numpy()
        return cls(pd.factorize(rows["participant"])[0], stimuli, labels, sessions)

    def for_classes(self) -> "Groups":
        """With no more groups than can each hold two labels. Alone in its group, a stimulus scores far below chance."""
        counts = np.sort(np.bincount(self.strata))
        can_balance = len(counts) > 1 and counts[-2] > 1
        return replace(self, stimulus_groups=min(int(counts[-2]), STIMULUS_GROUPS)) if can_balance else self

    @property
    def people(self) -> int:
        return int(self.participants.max()) + 1


@dataclass(frozen=True)
class Fold:
    """Tests the rows of these participants and stimuli, and trains on rows that share neither. None holds none out."""

    participants: tuple[int, ...] | None
    stimuli: tuple[int, ...] | None

    def split(self, units: Groups) -> tuple[Indices, Indices]:
        pairs = ((units.participants, self.participants), (units.stimuli, self.stimuli))
        held = np.array([np.isin(rows, chosen) for rows, chosen in pairs if chosen is not None])
        return np.flatnonzero(~held.any(axis=0)), np.flatnonzero(held.all(axis=0))


def make_folds(
    units: Groups, held_out: HeldOut, participant_groups: int | None = None, least_training: int = 1
) -> list[Fold]:
    """Each row is tested once. There are no folds if one of them would have too little to train on."""
    single = units.people if units.people <= MOST_SINGLE_PARTICIPANTS else PARTICIPANT_GROUPS
    people = np.arange(units.people)
    match held_out:
        case "participant":
            folds = [Fold(group, None) for group in _dealt(people, participant_groups or single)]
        case "stimulus":
            folds = [Fold(None, group) for group in stimulus_groups(units)]
        case "both":
            pairs = product(_dealt(people, PARTICIPANT_GROUPS_WITH_STIMULI), stimulus_groups(units))
            folds = [Fold(*pair) for pair in pairs]
        case "paper":
            folds = [Fold(None, group) for group in _dealt(np.arange(len(units.strata)), MOST_SINGLE_PARTICIPANTS)]
    sizes = [tuple(map(len, fold.split(units))) for fold in folds]
    if any(test and train < least_training for train, test in sizes):
        return []
    return [fold for fold, (_, test) in zip(folds, sizes, strict=True) if test]


def stimulus_groups(units: Groups) -> list[tuple[int, ...]]:
    """Balanced by label. One stimulus at a time would leave its label the rarer one in training."""
    return _dealt(np.argsort(units.strata, kind="stable"), units.stimulus_groups)


def _dealt(members: Indices, groups: int) -> list[tuple[int, ...]]:
    return [tuple(members[start::groups].tolist()) for start in range(min(groups, len(members)))]
