"""Means of the responses by condition, and the answers' correlations with stimulus norms.

Trials are always averaged within each participant first.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from affectrig_analysis.execution.result_files import file_name
from affectrig_analysis.features.cohort_scores import CohortScores
from affectrig_analysis.features.time_courses import Epoch
from affectrig_analysis.features.trials import ATTEMPT_KEYS
from affectrig_analysis.models.classification.labels import NO_LABEL, LabelledTrials
from affectrig_analysis.stats.comparison import Statistics
from affectrig_analysis.stats.effects.variables import DependentVariable

FactorNames = tuple[list[str], list[str]]
"""The names of the between-participant factors, and those of the within-participant factors."""


@dataclass(frozen=True)
class Response:
    """One dependent variable in one block, such as a muscle's activity or an answer."""

    title: str
    axis: str
    values: pd.DataFrame
    """One row for each trial, with its `participant`, `label` and `value`."""
    limits: tuple[float, float] | None = None
    norm: str | None = None
    """The column of normative ratings that it can be correlated with."""

    def by_participant(self) -> pd.DataFrame:
        """Return the means as participants × labels."""
        return self.values.pivot_table("value", "participant", "label")

    def by_stimulus(self) -> pd.DataFrame:
        """Return each stimulus's norm and mean answer."""
        rated = self.values.dropna(subset=self.norm).astype({self.norm: float})
        return rated.groupby(["stimulus", "label"], as_index=False).agg(
            norm=(self.norm, "mean"), answer=("value", "mean"), answers=("value", "size")
        )


def responses_of(scores: CohortScores, variables: list[DependentVariable]) -> tuple[list[Response], ...]:
    """Return the muscles, the other main features and the answers of each block."""
    trials = scores.named_by_content(scores.without_repeats(scores.trials))
    features = [variable for variable in variables if variable.role == "feature"]
    muscles, others = (
        [
            Response(
                f"{v.block}: {v.title}",
                "log ratio to baseline" if is_muscle else _axis(v),
                _values(v.rows, "value"),
            )
            for v in features
            if v.name.endswith("_log_ratio") == is_muscle
        ]
        for is_muscle in (True, False)
    )
    return muscles, others, list(_answers(trials, scores.scales))


def _axis(variable: DependentVariable) -> str:
    quantity = "change" if variable.name.endswith("_change") else variable.title
    return f"{quantity} ({variable.unit})" if variable.unit else quantity


def label_statistics(*groups: list[Response]) -> Statistics:
    """Describe each response by label, and correlate the answers with the norms."""
    means, correlations = [], []
    for response in (response for group in groups for response in group):
        about, by_participant = {"measure": response.title}, response.by_participant()
        for label, trials in response.values.groupby("label"):
            values = by_participant[label]
            counts = {"participants": values.count(), "trials": len(trials)}
            means.append(about | {"label": label, "mean": values.mean(), "sd": values.std()} | counts)
        if response.norm:
            stimuli, (r, p) = response.by_stimulus(), (np.nan, np.nan)
            if stimuli["answer"].nunique() > 1:
                r, p = stats.pearsonr(stimuli["norm"], stimuli["answer"])
            correlations.append(about | {"norm": response.norm, "stimuli": len(stimuli), "r": r, "p": p})
    tables = {
        "means-by-label": pd.DataFrame(means),
        "correlations-with-norms": pd.DataFrame(correlations),
    }
    return {name: table for name, table in tables.items() if len(table)}


def design_factors(scores: CohortScores) -> FactorNames:
    levels = scores.trials.groupby("participant")[scores.conditions].nunique()
    between = [name for name in scores.conditions if levels[name].max() == 1]
    return between, [name for name in scores.conditions if name not in between]


def by_condition(rows: pd.DataFrame, factors: FactorNames) -> pd.DataFrame:
    """Add `panel` (the block and between factors) and `condition` (the label and within factors) to each row."""

    def joined(columns: list[str]) -> pd.Series:
        cells = rows[columns].fillna("").itertuples(index=False)
        return pd.Series([", ".join(filter(None, row)) for row in cells], rows.index)

    panels, conditions = joined(["block", *factors[0]]), joined(["label", *factors[1]]).replace("", NO_LABEL)
    return rows.assign(panel=panels, condition=conditions)


def measure_means(averages: pd.DataFrame, factors: FactorNames) -> pd.DataFrame:
    """Return each participant's `value` in each condition, from one measure's rows of averages.csv.

    Several visits are weighted by their numbers of `trials`.
    """
    rows = by_condition(averages.dropna(subset="value"), factors)
    rows = rows.assign(value=rows["value"] * rows["trials"])
    sums = rows.groupby(["panel", "condition", "label", "participant"])[["value", "trials"]].sum()
    return sums.assign(value=sums["value"] / sums["trials"]).reset_index()


def measure_statistics(name: str, averages: pd.DataFrame, factors: FactorNames) -> Statistics:
    """Describe a named measure by condition, with its trial counts and the root mean square of its SMEs."""
    if not averages["value"].notna().any():
        return {}
    conditions = measure_means(averages, factors).groupby(["panel", "condition"])
    cells = by_condition(averages.assign(variance=averages["sme"] ** 2), factors).groupby(["panel", "condition"])
    means = conditions["value"].agg(participants="size", mean="mean", sd="std")
    means = means.assign(
        trials=conditions["trials"].sum(),
        trials_left_out=cells["trials_left_out"].sum(),
        fewest_trials=conditions["trials"].min(),
        sme=np.sqrt(cells["variance"].mean()),
    )
    return {file_name("measure", name, "means"): means.reset_index().rename(columns={"panel": "block"})}


def grand_average(curves: pd.DataFrame) -> pd.DataFrame:
    """Average times × participants, and give the 95% confidence interval over participants at each time."""
    mean, count = curves.mean(axis=1), curves.count(axis=1)
    half_width = stats.t.ppf(0.975, count - 1) * curves.sem(axis=1)
    columns = {"mean": mean, "low": mean - half_width, "high": mean + half_width, "participants": count}
    return pd.DataFrame(columns).reset_index()


def class_averages(labelled: LabelledTrials, epochs: list[Epoch]) -> pd.DataFrame:
    """Return the grand average of the epochs, with a row for each channel, class and time."""
    classes = labelled.trials.set_index(ATTEMPT_KEYS)["class"].to_dict()
    pairs = [(epoch, label) for epoch in epochs if (label := classes.get(epoch.viewing.key))]
    if not pairs:
        return pd.DataFrame()
    # Longer stimuli have coarser time steps, so all epochs are interpolated to the times of the longest.
    times = max((epoch.times for epoch, _ in pairs), key=lambda times: (times[-1], len(times)))
    rows = [np.interp(times, epoch.times, row, right=np.nan) for epoch, _ in pairs for row in epoch.values]
    keys = [(name, label, epoch.viewing.participant) for epoch, label in pairs for name in epoch.names]
    trials = pd.DataFrame(rows, pd.MultiIndex.from_tuples(keys), pd.Index(times, name="time"))
    participants = trials.groupby(level=[0, 1, 2], sort=False).mean()
    means = {key: grand_average(curves.T) for key, curves in participants.groupby(level=[0, 1], sort=False)}
    return pd.concat(means, names=["channel", "class"]).reset_index(level=[0, 1])


def _values(table: pd.DataFrame, column: str, *others: str) -> pd.DataFrame:
    rows = table.dropna(subset=column)
    labels, values = rows["label"].replace("", NO_LABEL), rows[column].astype(float)
    return rows[["participant", "stimulus", *others]].assign(label=labels, value=values)


def _answers(trials: pd.DataFrame, scales: pd.DataFrame) -> Iterator[Response]:
    scales = scales[~scales["type"].isin(["continuous", "item"])]
    for (block, name), scale in scales.groupby(["block", "name"], sort=False):
        norms = [f"norm_{dimension}" for dimension in ("valence", "arousal") if dimension in name.lower()]
        # Answers that were given on different ranges cannot be averaged.
        if len(scale) == 1 and len(values := _values(trials[trials["block"] == block], name, *norms)):
            low, high = scale.iloc[0][["low", "high"]]
            norm = next((norm for norm in norms if values[norm].nunique() > 2), None)
            yield Response(f"{block}: {name}", f"answer, {low:g} to {high:g}", values, (low, high), norm)
