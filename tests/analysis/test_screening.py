"""Flags on doubtful participants, and split-half reliability."""

import numpy as np
import pandas as pd
import pytest

from affectrig_analysis.stats.screening import screening_statistics, split_half
from tests.lab.factorial import trials, variable_of


def flags_of(rows, begun, role="measure"):
    data = begun.assign(block="b", excluded="")
    flags = screening_statistics([variable_of(rows, role=role)], data).get("flags", pd.DataFrame({"flag": []}))
    return {(row.participant, row.flag) for row in flags.itertuples()}


def test_swapped_leads_lost_trials_and_a_constant_rater_are_flagged_and_no_one_else():
    begun = trials(0, 16, 40, effect=2)
    who = begun["participant"]
    rows = begun.assign(value=begun["value"].mask(who == "p03", -begun["value"]).mask(who == "p05", 3))
    rows = rows[(who != "p07") | (begun["trial"] < 15)]
    assert flags_of(rows, begun) == {("p03", "reversed signal"), ("p07", "few usable trials")}
    assert flags_of(rows, begun, "answer") >= {("p03", "doubtful rater"), ("p05", "doubtful rater")}
    assert sum(bool(flags_of(null := trials(seed), null)) for seed in range(40)) <= 2


def test_split_half_reliability_is_the_share_of_true_variance():
    rows = trials(0, 400, 20, person=0.3, slope=0, stimulus=0)
    assert split_half(rows)["spearman_brown"] == pytest.approx(0.09 / (0.09 + 1 / 20), abs=0.06)


def test_trials_that_a_measure_does_not_apply_to_are_not_lost():
    data = trials(0, 6, 30).assign(block="b", excluded="", missing="")
    is_probed, is_lost = data["trial"] <= 10, (data["participant"] == "p01") & (data["trial"] <= 6)
    data = data.assign(y=data["value"].where(is_probed & ~is_lost), missing=np.where(is_lost, "x: a gap; y: a gap", ""))
    flags = screening_statistics([variable_of(data.dropna())], data)["flags"]
    assert flags[["participant", "detail"]].to_numpy().tolist() == [["p01", "4 of 10"]]
