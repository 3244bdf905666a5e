"""A measure that is standardised within participants has lost the differences between them."""

import shutil
from dataclasses import replace

import pandas as pd
import pytest

from affectrig_analysis import score
from affectrig_analysis.stats.effects.testing import run_tests
from affectrig_experiment.simulation.sessions import simulate
from tests.lab import r_answers
from tests.lab.factorial import NO_BINS, trials, variable_of
from tests.lab.studies import block, make_study

FROWN = {"channels": ["corrugator"], "window": [0, 0.5]}
PATIENTS = {"group": {"anxious": 1, "control": -1}}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    scoring = {"measures": {"plain": FROWN, "t": FROWN | {"transform": "t"}}, "contrasts": {"patients": PATIENTS}}
    rig, groups = {"devices": {"emg": {"kind": "emg", "simulated": True}}}, {"group": ["control", "anxious"]}
    folder, trial = tmp_path_factory.mktemp("study"), [{"baseline": 1}, {"stimulus": 1}]
    study = make_study(folder, [block(trial)], rig, 8, between=groups, scoring=scoring)
    list(simulate(study, 8))
    return score(study, jobs=1)


def test_groups_are_compared_in_their_interaction_and_not_in_their_equal_means(results):
    terms = results.effects.groupby("measure")["term"].agg(set)
    assert terms["plain"] == {"group", "label", "group:label"} and terms["t"] == {"label", "group:label"}
    assert "Standardising gave every participant the same mean" in results.report.read_text(encoding="utf-8")


def test_the_reliability_is_that_of_the_raw_values(results):
    reliability = results.statistics["reliability"].set_index("measure")["r"]
    assert "t" not in reliability and reliability["t_raw"] == reliability["plain"]


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R with lmerTest, afex and emmeans")
@pytest.mark.soak
def test_the_r_script_leaves_out_the_same_terms(results):
    theirs = r_answers.run_script(results.folder)
    r_answers.assert_agree(*(table[table["measure"] == "t"] for table in (results.effects, theirs)))


def test_groups_can_differ_in_one_block_of_several_and_the_note_says_relative_to_what():
    rows = trials(0, 12, groups=2)
    rows = rows.assign(raw=rows["value"])
    tests = run_tests((variable_of(rows), NO_BINS), {})
    assert "group" in set(pd.DataFrame(tests.rows)["term"]) and "relative to their other blocks" in tests.notes[-1]
    centred = rows.assign(value=rows["value"] - rows.groupby("participant")["value"].transform("mean"))
    tests = run_tests((replace(variable_of(centred), factors={"group": "group"}), NO_BINS), {})
    assert not tests.rows and "same mean" in tests.notes[0]
