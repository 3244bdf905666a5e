"""Averages a measure's waveforms and scalp maps by condition, and tests them by cluster permutation."""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from affectrig.data.channels import Channel
from affectrig.data.mne_raw import mne_info
from affectrig_analysis.execution.result_files import file_name
from affectrig_analysis.features.cohort_scores import CohortScores
from affectrig_analysis.features.time_courses import Epoch
from affectrig_analysis.features.trials import ATTEMPT_KEYS, Row
from affectrig_analysis.stats.comparison import Statistics
from affectrig_analysis.stats.effects.design import NO_LEVEL, Factor, factors_to_draw
from affectrig_analysis.stats.effects.study import StudyEffects
from affectrig_analysis.stats.effects.variables import VISIT

PERMUTATIONS, LEAST_FOR_CLUSTERS, MOST_LEVELS_TESTED, LEAST_POINTS = 1000, 6, 4, 4
CLUSTER_COLUMNS = ["term", "contrast", "start", "end", "electrodes", "p", "participants"]


@dataclass(frozen=True)
class Waveforms:
    """The time courses and scalp maps of one named measure in one block."""

    name: str
    """The beginning of its files' names."""
    block: str
    measure: str
    factors: tuple[Factor, ...]
    courses: pd.DataFrame
    maps: pd.DataFrame
    """Both hold each participant's mean in each cell, with the participant and the levels as their first columns."""

    def indexed(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.set_index(["participant", *(factor.name for factor in self.factors)]) if len(table) else table


def trial_values(epochs: list[Epoch], data: pd.DataFrame, factors: tuple[Factor, ...]) -> pd.DataFrame:
    """Return a row for each analysed trial, indexed by its participant and levels.

    The columns are times, or for `scalp` epochs electrodes.
    """
    trials = data[data["excluded"] == ""].set_index(ATTEMPT_KEYS, drop=False)
    by_columns: dict[tuple[object, ...], list[Epoch]] = {}
    for epoch in epochs:
        columns = epoch.names[1].split() if epoch.modality == "scalp" else epoch.times.tolist()
        by_columns.setdefault(tuple(columns), []).append(epoch)
    parts = [
        pd.DataFrame(
            [e.values[0] for e in group], pd.MultiIndex.from_tuples([e.viewing.key for e in group]), columns, float
        )
        for columns, group in by_columns.items()
    ]
    values = pd.concat(parts)
    values = values[values.index.isin(trials.index)]
    rows = trials.loc[values.index]
    levels = {factor.name: rows[factor.columns[0]].fillna("").astype(str).replace("", NO_LEVEL) for factor in factors}
    return values.set_axis(pd.MultiIndex.from_frame(pd.DataFrame({"participant": rows["participant"]} | levels)))


def participant_means(values: pd.DataFrame, factor: Factor | None) -> pd.DataFrame:
    """Each participant's mean for each level, in which the cells of the other factors have equal weights."""
    cells = values.groupby(level=list(values.index.names)).mean()
    if not factor:
        return pd.concat({"all trials": cells.groupby(level="participant").mean()})
    return cells.groupby(level=[factor.name, "participant"]).mean()


def condition_curves(means: pd.DataFrame, is_within: bool) -> pd.DataFrame:
    """Return each `level`'s grand average with its 95% CI.

    For a within-participant factor, the participants' own levels are removed first (Cousineau, 2005; Morey, 2008).
    """
    levels, spread = means.index.get_level_values(0).nunique(), means
    if is_within and levels > 1:
        spread = (means - means.groupby(level=1).transform("mean")) * np.sqrt(levels / (levels - 1))
    curves = {}
    for level, rows in means.groupby(level=0):
        mean, count = rows.mean(), rows.count()
        half_width = stats.t.ppf(0.975, count - 1) * spread.loc[level].sem()
        curves[level] = pd.DataFrame(
            {"mean": mean, "low": mean - half_width, "high": mean + half_width, "participants": count}
        )
    return pd.concat(curves, names=["level", "time"]).reset_index()


def gets_cluster_tests(means: pd.DataFrame) -> bool:
    """Whether these means have enough participants, and few enough levels."""
    levels, participants = (means.index.get_level_values(level).nunique() for level in (0, 1))
    is_enough = participants >= LEAST_FOR_CLUSTERS and means.shape[1] >= LEAST_POINTS
    return bool(is_enough and 1 < levels <= MOST_LEVELS_TESTED)


def cluster_tests(means: pd.DataFrame, factor: Factor, seed: int, on_scalp: bool = False) -> list[Row]:
    """Compare each pair of levels by MNE's cluster permutation test over participants, and list all clusters."""
    from mne.stats import permutation_cluster_1samp_test, permutation_cluster_test, ttest_ind_no_p

    levels, rows = list(means.index.get_level_values(0).unique()), []
    for first, second in combinations(levels, 2) if gets_cluster_tests(means) else ():
        samples = [means.loc[first] - means.loc[second]] if factor.is_within else [means.loc[first], means.loc[second]]
        samples = [sample.dropna(how="all") for sample in samples]
        # An electrode that some participants lack is left out, and so is a bin at which nothing varies.
        columns = means.columns[pd.concat(samples).notna().all() & (pd.concat(samples).std() > 1e-9)]
        if (
            (count := sum(map(len, samples))) < LEAST_FOR_CLUSTERS
            or min(map(len, samples)) < 2
            or len(columns) < LEAST_POINTS
        ):
            continue
        arrays = [sample[columns].to_numpy() for sample in samples]
        options = {
            "threshold": stats.t.ppf(0.975, count - len(samples)),
            "n_permutations": PERMUTATIONS,
            "adjacency": _neighbours(list(columns)) if on_scalp else None,
            "seed": seed,
            "out_type": "indices",
            "verbose": "error",
        }
        if factor.is_within:
            _, clusters, p_values, _ = permutation_cluster_1samp_test(arrays[0], **options)
        else:
            _, clusters, p_values, _ = permutation_cluster_test(arrays, stat_fun=ttest_ind_no_p, **options)
        for (indices,), p in zip(clusters, p_values, strict=True):
            found = columns[indices]
            extent = {"electrodes": " ".join(found)} if on_scalp else {"start": found.min(), "end": found.max()}
            rows.append(
                {"term": factor.name, "contrast": f"{first} - {second}", "p": p, "participants": count} | extent
            )
    return rows


def electrode_info(names: list[str]) -> Any:
    """MNE's Info for these electrodes, with their standard positions."""
    return mne_info([Channel(name, "eeg", "uV") for name in names], 1)[0]


def _neighbours(names: list[str]) -> Any:
    from mne.channels import find_ch_adjacency

    return find_ch_adjacency(electrode_info(names), "eeg")[0]


def waveform_statistics(waveforms: Waveforms, seed: int) -> Statistics:
    """Return the clusters of one measure in one block."""
    import mne

    name, factors = waveforms.name, waveforms.factors
    courses, maps = waveforms.indexed(waveforms.courses), waveforms.indexed(waveforms.maps)
    with mne.use_log_level("error"):
        rows = [
            row
            for values in (courses, maps)
            for factor in (factors if len(values) else ())
            if factor.name != VISIT
            for row in cluster_tests(participant_means(values, factor), factor, seed, on_scalp=values is maps)
        ]
    return {f"{name}-clusters": pd.DataFrame(rows, columns=CLUSTER_COLUMNS)} if rows else {}


def waveforms_of(scores: CohortScores, data: pd.DataFrame, effects: StudyEffects) -> list[Waveforms]:
    """Collect the waveforms of each named measure that has bins or is an ERP."""
    epochs: dict[tuple[str, str, bool], list[Epoch]] = {}
    for epoch in (epoch for session in scores.sessions for epoch in session.results.epochs):
        if epoch.modality in ("measure", "course", "scalp"):
            epochs.setdefault((epoch.viewing.block, epoch.names[0], epoch.modality == "scalp"), []).append(epoch)
    found, blocks = [], Counter(variable.name for variable in effects.variables)
    for variable in (variable for variable in effects.variables if variable.role == "measure"):
        factors, tables = factors_to_draw(variable), []
        for is_map in (False, True):
            values = pd.DataFrame()
            if chosen := epochs.get((variable.block, variable.name, is_map)):
                values = trial_values(chosen, data, factors)
                values = values.groupby(level=list(values.index.names)).mean().reset_index()
            tables.append(values)
        if any(map(len, tables)):
            name = file_name("measure", variable.name, *([variable.block] if blocks[variable.name] > 1 else []))
            found.append(Waveforms(name, variable.block, variable.name, factors, *tables))
    return found
