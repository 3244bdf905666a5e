"""Screens the participants for data that need a look, and gives each variable's split-half reliability."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import stats

from affectrig_analysis.features.trials import Row
from affectrig_analysis.stats.comparison import Statistics
from affectrig_analysis.stats.effects.variables import VISIT, DependentVariable

LEAST_USABLE_SHARE = 0.5
REVERSED_P, LEAST_AGREEING, LEAST_OTHERS = 0.005, 0.8, 4
"""Someone counts as reversed if that is significant in their own trials, and this share of the others agree."""
FLAG_COLUMNS = ["participant", "block", "measure", "flag", "detail"]


def screening_statistics(variables: list[DependentVariable], data: pd.DataFrame) -> Statistics:
    """Return the tables `flags` and `reliability`. `data` is the table of data.csv."""
    analysed = data[data["excluded"] == ""]
    flags, reliabilities = [], []
    for variable in variables:
        about = {"block": variable.block, "measure": variable.name}
        for participant, flag, detail in (*_few_trials(variable, analysed), *_unusual(variable)):
            flags.append(about | {"participant": participant, "flag": flag, "detail": detail})
        rows = variable.rows
        if variable.is_standardised:  # the halves of z-scores mirror each other, and so correlate at -1
            rows, about = rows.assign(value=rows["raw"]), about | {"measure": f"{variable.name}_raw"}
        if row := split_half(rows):
            reliabilities.append(about | row)
    tables = {"flags": pd.DataFrame(flags, columns=FLAG_COLUMNS), "reliability": pd.DataFrame(reliabilities)}
    return {name: table for name, table in tables.items() if len(table)}


def split_half(rows: pd.DataFrame) -> Row | None:
    """Correlate the participants' means over odd and even trials, which are counted within each label and visit."""
    ordered = rows.sort_values("trial", kind="stable")
    half = ordered.groupby(["participant", "label", VISIT]).cumcount() % 2
    cells = ordered.assign(half=half).groupby(["participant", "label", "half"])["value"].mean().unstack()
    means = cells.dropna().groupby("participant").mean()
    if means.shape[1] < 2 or len(means) < 5 or not (means.std() > 0).all():
        return None
    r = float(means[0].corr(means[1]))
    return {"participants": len(means), "r": r, "spearman_brown": 2 * r / (1 + abs(r))}


def was_due(measure: str, trials: pd.DataFrame) -> pd.Series:
    """Which of these rows of data.csv could have had a value of a named measure.

    A measure does not apply to a trial without its step, such as a startle probe. `missing` then gives no reason.
    """
    was_lost = trials["missing"].fillna("").astype(str).str.contains(f"(?:^|; ){re.escape(measure)}: ")
    return trials[measure].notna() | was_lost


def trial_counts(variable: DependentVariable, trials: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """Count each participant's trials with a value, and those among these rows of data.csv that could have had one."""
    trials, rows = trials[trials["block"] == variable.block], variable.rows.groupby("participant")
    if variable.role == "measure" and "missing" in trials:
        trials = trials[was_due(variable.name, trials)]
    possible = trials.groupby("participant").size()
    usable = rows["trials"].sum() if variable.is_averaged else rows.size()
    return usable.reindex(possible.index, fill_value=0), possible


def _few_trials(variable: DependentVariable, analysed: pd.DataFrame) -> Iterator[tuple[str, str, str]]:
    usable, begun = trial_counts(variable, analysed)
    # An answer that a protocol asks in only some trials is judged by what the others have.
    expected = np.minimum(begun, usable.max()) if variable.role == "answer" else begun
    for participant in begun.index[usable < LEAST_USABLE_SHARE * expected]:
        yield participant, "few usable trials", f"{usable[participant]} of {begun[participant]}"


def _unusual(variable: DependentVariable) -> Iterator[tuple[str, str, str]]:
    """Finds constant answers, and participants whose responses to the labels are the reverse of the others'."""
    rows, is_report = variable.rows, variable.role in ("answer", "rating")
    groups = rows.groupby("participant")["value"]
    if is_report:
        for participant in groups.size().index[(groups.nunique() == 1) & (groups.size() >= 6)]:
            yield participant, "doubtful rater", "always the same answer"
    profiles = rows.assign(value=rows["value"] - groups.transform("mean")).pivot_table("value", "participant", "label")
    if profiles.shape[1] < 2 or len(profiles) <= LEAST_OTHERS or variable.is_averaged:
        return
    others, agreement = (profiles.sum() - profiles.fillna(0)) / (profiles.count() - profiles.notna()), {}
    for participant, trials in rows.groupby("participant"):
        expected = trials["label"].map(others.loc[participant]).astype(float)
        if len(trials) > 3 and expected.notna().all() and _varies(expected) and _varies(trials["value"]):
            agreement[participant] = stats.pearsonr(expected, trials["value"], alternative="less")
    agreeing = sum(result.statistic > 0 for result in agreement.values()) / max(len(agreement) - 1, 1)
    for participant, (r, p) in agreement.items():
        if p < REVERSED_P and agreeing >= LEAST_AGREEING:
            yield participant, "doubtful rater" if is_report else "reversed signal", f"r = {r:.2f} with the others"


def _varies(values: pd.Series) -> bool:
    """By more than rounding errors."""
    return bool(values.std() > 1e-9 * values.abs().max())
