"""The grid of participants by trials, from the scored tables and the decisions made since."""

from typing import Any

import numpy as np
import pandas as pd

from affectrig.people.exclusions import Exclusion
from affectrig.people.roster import canonical_id
from affectrig_analysis.features.trials import ATTEMPT_KEYS
from affectrig_analysis.results import Results
from affectrig_analysis.stats.screening import was_due

OUTLIER_SDS = 3.5
"""An outlier lies this many robust SDs from the median of its participant, over all conditions."""
SIGNAL_ROLES, REPORT_ROLES = ("measure", "feature"), ("rating", "answer")


def choices(results: Results) -> list[dict[str, Any]]:
    """Each block's measures. Ratings and answers give the condition away, and are marked so."""
    found = []
    for block, rows in results.data.groupby("block", sort=False):
        lost = set(results.left_out.loc[results.left_out["block"] == block, "what"])
        for role in (*SIGNAL_ROLES, *REPORT_ROLES):
            for name, unit in results.codebook.loc[results.codebook["role"] == role, ["column", "unit"]].to_numpy():
                if rows[name].notna().any() or name in lost:
                    found.append({"block": block, "measure": name, "unit": unit, "reveals": role in REPORT_ROLES})
        found.append({"block": block, "measure": "", "unit": "", "reveals": False})
    return sorted(found, key=lambda choice: not choice["measure"])


def grid(
    results: Results, block: str, measure: str, rules: list[Exclusion], sessions: set[tuple[str, int]]
) -> dict[str, Any]:
    """Return a row for each session, with a cell for each trial. Of several attempts, the analysed one is shown."""
    data = results.data[results.data["block"] == block].sort_values(
        "excluded", key=lambda why: why != "", kind="stable"
    )
    data = data.drop_duplicates(ATTEMPT_KEYS[:-1]).sort_index()
    values = data[measure].astype(float) if measure else pd.Series(np.nan, data.index)
    deviations = values - values.groupby(data["participant"]).transform("median")
    spread = 1.4826 * deviations.abs().groupby(data["participant"]).transform("median")
    is_outlier = (
        (deviations.abs() > OUTLIER_SDS * spread)
        & (spread > 0)
        & (values.groupby(data["participant"]).transform("count") >= 8)
    )
    is_named = measure in set(results.codebook.loc[results.codebook["role"] == "measure", "column"])
    is_lost = values.isna() & (was_due(measure, data) if is_named else bool(measure))
    marks = np.select([data["excluded"] != "", is_lost, is_outlier], ["unscored", "rejected", "outlier"], "")
    by_person: dict[str, list[Exclusion]] = {}
    for rule in rules:
        by_person.setdefault(rule.participant, []).append(rule)
    rows = []
    table = data[[*ATTEMPT_KEYS, "stimulus"]].assign(
        value=values.astype(object).where(values.notna(), None), mark=marks
    )
    for (participant, number), trials in table.groupby(["participant", "session"], sort=False):
        if (participant, number) not in sessions:
            continue
        own = (*by_person.get("", ()), *by_person.get(canonical_id(participant), ()))
        applicable = [rule for rule in own if rule.is_about(participant, number)]
        cells = [
            [trial, attempt, value, _decision(applicable, block, trial, stimulus) or mark]
            for trial, attempt, stimulus, value, mark in zip(
                *(trials[name].tolist() for name in ("trial", "attempt", "stimulus", "value", "mark")), strict=True
            )
        ]
        rows.append({"participant": participant, "session": int(number), "cells": cells})
    scale = values.quantile([0.02, 0.5, 0.98]).tolist() if values.notna().any() else []
    return {"rows": rows, "scale": scale}


def _decision(rules: list[Exclusion], block: str, trial: int, stimulus: str) -> str:
    applied = [rule for rule in rules if rule.covers_row(block, trial, stimulus)]
    if any(not rule.channel and not rule.is_kept for rule in applied):
        return "excluded"
    return "kept" if any(rule.is_kept for rule in applied) else "channel" if any(rule.trial for rule in applied) else ""
