"""Finds the factors of one variable from its trials, and builds the contrasts of their cell means."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from affectrig.data.recording import Samples
from affectrig.phrases import counted
from affectrig_analysis.models.evaluation.splitters import LEAST_PARTICIPANTS
from affectrig_analysis.stats.effects.variables import VISIT, DependentVariable

MOST_LEVELS, MOST_CELLS = 12, 96
FEW_STIMULI = 5
"""With fewer stimuli than this for each label, their variance is too uncertain to generalise from."""
NO_LEVEL = "none"
WITHOUT_TRANSFORM = "Comparing the groups' overall levels takes a measure without that transform."
EQUAL_MEANS = (
    "Standardising gave every participant the same mean, so groups were compared only in their differences between "
    f"conditions. {WITHOUT_TRANSFORM}"
)
RELATIVE_MEANS = (
    "The values were standardised within participants over all blocks, so groups can differ here only relative to "
    "their other blocks."
)


class UntestableError(Exception):
    """Says in a sentence why a test cannot be made."""


@dataclass(frozen=True)
class Factor:
    name: str
    levels: tuple[str, ...]
    columns: tuple[str, ...]
    """Its columns in data.csv. There are several if factors had to be joined."""
    is_within: bool
    """Whether it varies within participants."""
    varies_within_stimuli: bool = False


@dataclass(frozen=True)
class Design:
    """A factorial design without an empty cell. Cells are numbered with the last factor changing fastest."""

    factors: tuple[Factor, ...]
    """The between-participant factors come first."""
    rows: pd.DataFrame
    has_stimuli: bool
    """Whether the stimuli can be a random effect."""
    notes: tuple[str, ...] = ()
    has_equal_means: bool = False
    """Whether standardising has removed the differences between participants, and so between groups."""

    def can_test(self, names: Collection[str]) -> bool:
        """Whether a term or a contrast of these factors could differ from zero."""
        return not self.has_equal_means or not set(names) <= {factor.name for factor in self.between}

    @property
    def within(self) -> tuple[Factor, ...]:
        return tuple(factor for factor in self.factors if factor.is_within)

    @property
    def between(self) -> tuple[Factor, ...]:
        return tuple(factor for factor in self.factors if not factor.is_within)

    @property
    def terms(self) -> list[tuple[Factor, ...]]:
        """The main effects and interactions that can be tested."""
        return [term for term in subsets(self.factors) if self.can_test([factor.name for factor in term])]

    def cells(self, factors: Sequence[Factor]) -> Samples:
        """Each row's cell among the combinations of these factors."""
        cells = np.zeros(len(self.rows), int)
        for factor in factors:
            cells = cells * len(factor.levels) + pd.Index(factor.levels).get_indexer(self.rows[factor.name])
        return cells


def count_cells(factors: Sequence[Factor]) -> int:
    return math.prod(len(factor.levels) for factor in factors)


def subsets(factors: Sequence[Factor], smallest: int = 1) -> list[tuple[Factor, ...]]:
    """The main effects and interactions of these factors."""
    return [term for size in range(smallest, len(factors) + 1) for term in combinations(factors, size)]


def cell_weights(factors: Sequence[Factor], weights: Mapping[str, Samples]) -> Samples:
    """Contrasts × cells. `weights` has contrasts × levels for some factors, and the others are averaged over."""
    cells = np.ones((1, 1))
    for factor in factors:
        cells = np.asarray(
            np.kron(cells, weights.get(factor.name, np.full(len(factor.levels), 1 / len(factor.levels))))
        )
    return cells


def design_of(variable: DependentVariable) -> Design | None:
    """Return None if the block has no conditions to compare. Raises UntestableError if they cannot be compared."""
    rows, notes = variable.rows.copy(), []
    columns: dict[str, tuple[str, ...]] = {}
    for name, column in variable.factors.items():
        rows[name] = rows[name].replace("", NO_LEVEL)
        if (levels := rows[name].nunique()) > MOST_LEVELS:
            notes.append(f"{name} has {levels} levels, where {MOST_LEVELS} can be compared, so it is not a factor.")
        elif levels > 1:
            columns[name] = (column,)
            if (is_empty := variable.rows[name] == "").any():
                people = counted(rows.loc[is_empty, "participant"].nunique(), "participant")
                notes.append(f"{name} is empty in trials of {people}, which were compared as the level '{NO_LEVEL}'.")
    if VISIT in columns and (reason := _why_visits_are_pooled(rows, list(columns))):
        notes.append(f"The visits were pooled, because {reason}.")
        del columns[VISIT]
    if not columns:
        if notes:
            raise UntestableError(" ".join(notes))
        return None
    if (participants := rows["participant"].nunique()) < LEAST_PARTICIPANTS:
        raise UntestableError(f"A test needs {LEAST_PARTICIPANTS} participants, and only {participants} had a value.")
    if rows["value"].nunique() == 1:
        raise UntestableError("All values are the same.")
    while incomplete := next(
        (p for size in range(2, len(columns) + 1) for p in combinations(columns, size) if _has_empty_cell(rows, p)),
        None,
    ):
        joined = "/".join(incomplete)
        rows[joined] = rows[incomplete[0]].str.cat(rows[list(incomplete[1:])], sep="/")
        columns[joined] = tuple(column for name in incomplete for column in columns.pop(name))
        notes.append(
            f"Some combinations of {' and '.join(incomplete)} have no trial, so the others were compared as one factor."
        )
    has_stimuli = _can_sample_stimuli(variable, rows, list(columns), notes)
    factors = [_factor(rows, name, columns[name], has_stimuli) for name in columns]
    if count_cells(factors) > MOST_CELLS:
        raise UntestableError(f"The design has {count_cells(factors)} cells, and the limit is {MOST_CELLS}.")
    factors.sort(key=lambda factor: factor.is_within)
    has_equal_means = False
    if variable.is_standardised and not factors[0].is_within:
        has_equal_means = bool(rows.groupby("participant")["value"].mean().std() < 1e-6)
        if has_equal_means and not factors[-1].is_within:
            raise UntestableError(f"Standardising gave every participant the same mean. {WITHOUT_TRANSFORM}")
        notes.append(EQUAL_MEANS if has_equal_means else RELATIVE_MEANS)
    return Design(tuple(factors), rows, has_stimuli, tuple(notes), has_equal_means)


def _factor(rows: pd.DataFrame, name: str, columns: tuple[str, ...], has_stimuli: bool) -> Factor:
    is_within, within_stimuli = (bool(rows.groupby(by)[name].nunique().max() > 1) for by in ("participant", "stimulus"))
    levels = tuple(sorted(rows[name].unique()))
    return Factor(name, levels, columns, is_within, has_stimuli and is_within and within_stimuli and name != VISIT)


def _has_empty_cell(rows: pd.DataFrame, names: Sequence[str]) -> bool:
    return len(rows[list(names)].drop_duplicates()) < math.prod(rows[name].nunique() for name in names)


def _why_visits_are_pooled(rows: pd.DataFrame, names: list[str]) -> str | None:
    visits, others = rows.groupby("participant")[VISIT].nunique(), [name for name in names if name != VISIT]
    if (visits == rows[VISIT].nunique()).mean() < 0.5:
        return "under half of the participants have values from all of them"
    cells = len(rows[others].drop_duplicates()) if others else 1
    if len(rows[names].drop_duplicates()) < cells * rows[VISIT].nunique():
        return "not every condition occurs in every visit"
    return "the design would have too many cells" if cells * rows[VISIT].nunique() > MOST_CELLS else None


def _can_sample_stimuli(variable: DependentVariable, rows: pd.DataFrame, factors: list[str], notes: list[str]) -> bool:
    """Whether several stimuli stand for a label, and each is seen more than once. Adds a note on what that limits."""
    per_label = rows.groupby("label")["stimulus"].nunique()
    if variable.is_averaged or (rows["stimulus"] == "").any():
        if len(per_label) > 1:
            reason = "The measure is taken from averages" if variable.is_averaged else "The stimuli have no names"
            notes.append(f"{reason}, so the tests do not generalise to other stimuli.")
        return False
    if per_label.max() == 1:
        each = "Each label has only one stimulus" if len(per_label) > 1 else "There is only one stimulus"
        notes.append(f"{each}, so the tests hold for {'these' if len(per_label) > 1 else 'it'} alone.")
        return False
    if rows.groupby(factors)["stimulus"].nunique().max() == 1:  # as when two cues swap roles between groups
        notes.append("Each condition has only one stimulus, so the tests hold for these alone.")
        return False
    if per_label.min() < FEW_STIMULI:
        notes.append(
            f"A label has only {counted(per_label.min(), 'stimulus', 'stimuli')}, which is too few to generalise from."
        )
    return bool(rows["stimulus"].duplicated().any())


def factors_to_draw(variable: DependentVariable) -> tuple[Factor, ...]:
    """The factors that vary, also if there are too few participants to test them."""
    rows = variable.rows
    varying = {name: column for name, column in variable.factors.items() if 1 < rows[name].nunique() <= MOST_LEVELS}
    return tuple(_factor(rows, name, (column,), False) for name, column in varying.items())
