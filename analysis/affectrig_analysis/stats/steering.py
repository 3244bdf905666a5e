"""Identifies each participant's y[t] = c + a·y[t−1] + b·u[t], and how near an adaptive block came to its targets."""

import numpy as np
import pandas as pd

from affectrig_analysis.execution.result_files import file_name
from affectrig_analysis.features.trials import Row
from affectrig_analysis.stats.comparison import Statistics

LEAST_TRIALS = 8
SETTLING_TRIALS = 4
"""The error of a stretch's mean leaves out so many of its first trials, or a quarter of a short one."""
SESSION_KEYS = ["participant", "session"]


def steering_statistics(data: pd.DataFrame, decisions: pd.DataFrame, scales: pd.DataFrame) -> Statistics:
    """Return a table for each adaptive block, and for each other block in which valence or arousal was answered."""
    tables, adaptive = {}, set(decisions.get("block", ()))
    for block, rows in decisions.groupby("block", sort=False) if adaptive else ():
        rows = rows.astype(dict.fromkeys(("target", "norm", "observed"), float))
        tables[file_name("steering", block)] = pd.DataFrame(
            [
                trials.iloc[0][[*SESSION_KEYS, "policy"]].to_dict()
                | _errors(trials)
                | identify(trials)
                | trials[["low", "high", *trials.filter(regex="^policy_")]].ffill().iloc[-1].to_dict()
                for _, trials in rows.groupby(SESSION_KEYS, sort=False)
            ]
        )
    for name in (name for name in ("valence", "arousal") if name in data):
        answered = data[(data["stimulus"] != "") & ~data["block"].isin(adaptive)]
        for block, rows in answered.assign(observed=pd.to_numeric(data[name], errors="coerce")).groupby("block"):
            if len(table := _carry_over(rows.dropna(subset="observed"), name)):
                scale = scales[(scales["block"] == block) & (scales["name"] == name) & (scales["type"] != "continuous")]
                ends = scale.iloc[0][["low", "high"]].to_dict() if len(scale) == 1 else {}
                tables[file_name("carry-over", block, name)] = table.assign(**ends)
    return tables


def identify(trials: pd.DataFrame) -> Row:
    """Fit c, a and b by least squares to one participant's `observed` and `norm`. They are NaN if undetermined."""
    by_trial = trials.drop_duplicates("trial").set_index("trial")
    before = by_trial["observed"].reindex(by_trial.index - 1).to_numpy(float)
    table = np.column_stack([np.ones(len(before)), before, by_trial["norm"], by_trial["observed"]]).astype(float)
    table, values = table[np.isfinite(table).all(axis=1)], [np.nan] * 4
    if len(table) >= LEAST_TRIALS - 1:
        weights, squares, rank, _ = np.linalg.lstsq(table[:, :3], table[:, 3])
        values = [*weights, np.sqrt(squares[0] / (len(table) - 3))] if rank == 3 else values
    return dict(zip(("c", "a", "b", "residual_sd"), values, strict=True))


def _carry_over(rows: pd.DataFrame, name: str) -> pd.DataFrame:
    """Without norms in the manifest, a stimulus's norm is the mean of the other participants' answers."""
    norms, source = pd.to_numeric(rows[f"norm_{name}"], errors="coerce"), "manifest"
    if norms.isna().all():
        everyone, own = (rows.groupby(keys)["observed"] for keys in (["stimulus"], ["stimulus", "participant"]))
        others = everyone.transform("count") - own.transform("count")
        norms, source = (everyone.transform("sum") - own.transform("sum")) / others.where(others > 0), "others' mean"
    fits = [
        dict(zip(SESSION_KEYS, visit, strict=True)) | {"trials": len(trials), "norms": source} | identify(trials)
        for visit, trials in rows[[*SESSION_KEYS, "trial", "observed"]]
        .assign(norm=norms)
        .groupby(SESSION_KEYS, sort=False)
        if len(trials) >= LEAST_TRIALS
    ]
    return pd.DataFrame([fit for fit in fits if pd.notna(fit["c"])])


def _errors(trials: pd.DataFrame) -> Row:
    errors = trials["observed"] - trials["target"]
    stretches = errors.groupby((trials["target"] != trials["target"].shift()).cumsum())
    means = pd.Series([part.iloc[min(SETTLING_TRIALS, len(part) // 4) :].mean() for _, part in stretches])
    return {
        "trials": len(trials),
        "observed": int(trials["observed"].count()),
        "rmse": np.sqrt((errors**2).mean()),
        "rmse_of_means": np.sqrt((means**2).mean()),
    }
