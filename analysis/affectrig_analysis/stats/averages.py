"""Builds averages.csv: each measure in each session and condition, with its trial counts and its precision.

The standardised measurement error (SME; Luck et al., 2021) is the standard error of one participant's value. For a
mean it is the SD of the trials over the root of their number. For a statistic of the average waveform it is the SD of
that statistic over bootstrap samples of the trials.
"""

from collections import defaultdict

import numpy as np
import pandas as pd

from affectrig.config.measures import Measure
from affectrig.config.scoring import Scoring
from affectrig.store.trial_rows import yes_no
from affectrig_analysis.features.cohort_scores import KEYS, CohortScores
from affectrig_analysis.features.response_times import RESPONSES
from affectrig_analysis.features.time_courses import Epoch
from affectrig_analysis.features.trials import ATTEMPT_KEYS, AttemptKey
from affectrig_signals.waveforms import waveform_statistic

BOOTSTRAP_SAMPLES = 1000
_OF = {False: "trials", True: "average waveform"}


def measure_names(scores: CohortScores, scoring: Scoring) -> list[str]:
    """List the named measures, and the response time and accuracy of each speeded response."""
    responses = scores.features[RESPONSES].columns if RESPONSES in scores.features else []
    return [*scoring.measures, *(name for name in responses if name.endswith(("_rt", "_accuracy")))]


def condition_averages(scores: CohortScores, data: pd.DataFrame, scoring: Scoring, seed: int) -> pd.DataFrame:
    """`data` is the table of data.csv."""
    cell, tables = ["participant", "session", "block", "label", *scores.conditions], []
    waveforms: dict[str, dict[AttemptKey, Epoch]] = defaultdict(dict)
    for epoch in (epoch for session in scores.sessions for epoch in session.results.epochs):
        if epoch.modality == "waveform":
            waveforms[epoch.names[0]][epoch.viewing.key] = epoch
    analysed = data.loc[data["excluded"] == "", list(dict.fromkeys([*ATTEMPT_KEYS, *cell]))]
    trials = analysed
    for measured in (scores.features[name] for name in ("measures", RESPONSES) if name in scores.features):
        values = measured[[*ATTEMPT_KEYS, *measured.columns.difference([*KEYS, *cell, "simulated"])]]
        trials = trials.merge(values, "left", ATTEMPT_KEYS)
    for name in filter(trials.columns.__contains__, measure_names(scores, scoring)):
        measure = scoring.measures.get(name)
        rejected = {AttemptKey.in_row(row) for row in scores.left_out if row["what"] == name and "attempt" in row}
        keys = pd.MultiIndex.from_frame(trials[ATTEMPT_KEYS])
        rows = trials[trials[name].notna() | keys.isin(rejected)]
        raw_column = f"{name}_raw" if measure and measure.transform else name
        for column in [name, *(f"{name}_{suffix}" for suffix in (measure.suffixes() if measure else ()))]:
            groups = rows.astype({column: float}).groupby(cell, dropna=False, sort=False)
            table = groups[column].agg(value="mean", trials="count", trials_left_out="size", sme="sem")
            if measure and waveforms[name] and column == raw_column:
                table[["value", "trials", "sme"]] = [
                    _of_average(group, waveforms[name], measure, seed) for _, group in groups
                ]
            table = table.astype({"trials": int}).assign(of=_OF[bool(waveforms[name]) and column == raw_column])
            table["trials_left_out"] -= table["trials"]
            tables.append(table.reset_index().assign(measure=column))
    columns = [*cell, "measure", "value", "trials", "trials_left_out", "sme", "of"]
    joined = pd.concat(tables, ignore_index=True)[columns] if tables else pd.DataFrame(columns=columns)
    return joined.assign(simulated=yes_no(scores.simulated))


def _of_average(
    trials: pd.DataFrame, waveforms: dict[AttemptKey, Epoch], measure: Measure, seed: int
) -> tuple[float, int, float]:
    """Return the statistic of these trials' average waveform, their number, and the bootstrapped SME."""
    keys = map(AttemptKey._make, trials[ATTEMPT_KEYS].itertuples(index=False))
    if not (epochs := [waveforms[key] for key in keys if key in waveforms]):
        return np.nan, 0, np.nan
    times, count = min((epoch.times for epoch in epochs), key=len), len(epochs)
    values = np.array([np.interp(times, epoch.times, epoch.values[0]) for epoch in epochs])
    draws = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), BOOTSTRAP_SAMPLES)
    averages = np.vstack([np.ones(count), draws]) @ values / count
    found = waveform_statistic(times, averages, measure.statistic, measure.polarity == "negative")
    return float(found[0]), count, float(pd.Series(found[1:]).std()) if count > 1 else np.nan
