"""Adaptive blocks on the sequencer: limits, repeats, an exhausted pool, yoking, recall, priors and bad settings."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from affectrig.errors import FaultList, UserError
from affectrig.store.event_logger import EventLogger
from affectrig.store.journal import encode, entry
from affectrig.store.plan import stimulus_identity
from affectrig_analysis import score
from affectrig_analysis.bids.dataset import export_bids
from affectrig_analysis.stats.steering import steering_statistics
from affectrig_experiment.console.page_state import PageState
from affectrig_experiment.design.materials import load_materials
from affectrig_experiment.launch.checking import check_study
from affectrig_experiment.sequence.sequencer import Sequencer, sequence_rules
from affectrig_experiment.sequence.steering import load_steering
from affectrig_experiment.simulation.sessions import simulate
from affectrig_hardware.lsl import now
from affectrig_hardware.messages import SignalPreview
from tests.lab.steering import write_pool
from tests.lab.studies import make_study, table

TRIAL = [{"stimulus": 2}, {"likert": {"name": "valence"}}]


def steered(name="steer", trial=TRIAL, when=None, **adaptive):
    settings = {"trials": 12, "observe": "valence", "target": [7, 3]} | adaptive
    block = {"name": name, "manifest": "manifests/pool.csv", "trial": trial, "adaptive": settings}
    return block | ({"when": when} if when else {})


def study_with(folder, blocks, pool=41, **settings):
    write_pool(folder, np.linspace(1, 9, pool))
    return make_study(folder, blocks, pictures=0, **settings)


@pytest.mark.parametrize("policy", ["norms", "staircase", "arx", "lqr", "oim"])
def test_no_stimulus_repeats_in_any_visit_or_lies_outside_the_limits(tmp_path, policy):
    study = study_with(tmp_path, [steered(policy=policy, limits=[2, 8], when={"session": [1, 2]})])
    list(simulate(study, 1))
    attempts = [attempt for session in study.sessions() for attempt in session.attempts()]
    assert len({attempt.trial.stimulus_id for attempt in attempts}) == len(attempts) == 24
    assert all(2 <= a.trial.stimulus.valence <= 8 and a.trial.decision.reason for a in attempts)
    assert [attempt.trial.decision.target for attempt in attempts[:12]] == [7] * 6 + [3] * 6


def test_a_pool_that_is_too_small_is_refused_and_one_that_runs_out_in_a_later_visit_ends_the_block(tmp_path):
    with pytest.raises(UserError, match="only 5 usable stimuli"):
        check_study(study_with(tmp_path / "small", [steered(limits=[4, 6])], pool=17))
    study = study_with(tmp_path / "visits", [steered()], pool=17, visits=2)
    assert "17 usable stimuli for 24 trials" in "\n".join(check_study(study, participants=2))
    list(simulate(study, 1))
    session = study.session("sim01", 2)
    assert len(session.attempts()) == len(session.needed_plan(session.attempts()).trials) == 5
    assert "no stimulus left" in str(session.runs()[0].entries("block_end"))


def test_a_resume_makes_the_same_choice_and_a_blanked_stimulus_never_returns(tmp_path):
    study = study_with(tmp_path, [steered(repeats=True)])
    (session,) = simulate(study, 1)
    attempts, faults = session.attempts(), FaultList()
    steering = load_steering(study, load_materials(study, "quick", faults), None, faults)
    assert len({attempt.trial.stimulus_id for attempt in attempts}) < 12
    for done in range(12):
        rules = sequence_rules(session, attempts[:done], study.settings.blocks, steering, frozenset())
        sequencer = Sequencer(session.info.plan.trials[done:], rules, EventLogger(session.info.codes, list), float)
        sequencer.decide()
        assert sequencer.upcoming == attempts[done].trial
        sequencer.decide({stimulus_identity(attempts[done].trial.stimulus, session.info.stimulus_hashes)})
        assert sequencer.upcoming.stimulus_id != attempts[done].trial.stimulus_id


def test_each_yoked_participant_follows_another_partner(tmp_path):
    blocks = [steered(when={"group": "steered"}), steered("control", when={"group": "yoked"}, policy="yoked")]
    sessions = list(simulate(study_with(tmp_path, blocks, between={"group": ["steered", "yoked"]}), 6))
    shown = {s.info.uuid: [attempt.trial.stimulus_id for attempt in s.attempts()] for s in sessions}
    partners = {s.info.uuid: s.info.plan.partners["control"] for s in sessions if s.info.plan.partners}
    assert len(set(partners.values())) == 3 and all(
        shown[control] == shown[partner] for control, partner in partners.items()
    )


def test_a_stimulus_that_was_blanked_for_the_partner_is_not_shown_to_the_control(tmp_path):
    blocks = [steered(when={"group": "steered"}), steered("control", when={"group": "yoked"}, policy="yoked")]
    study = study_with(tmp_path, blocks, between={"group": ["steered", "yoked"]})
    sessions = simulate(study, 2)
    partner = next(sessions)
    with partner.runs()[0].journal_path.open("ab") as journal:
        journal.write(encode(entry("blanked", 99, block="steer", trial=3)))
    shown = [attempt.trial.stimulus_id for attempt in partner.attempts()]
    assert [attempt.trial.stimulus_id for attempt in next(sessions).attempts()] == shown[:2] + shown[3:]


def test_cued_recall_shows_what_the_policy_chose(tmp_path):
    recall = {"name": "again", "recall": {"of": "steer", "dimensions": ["valence"]}}
    (session,) = simulate(study_with(tmp_path, [steered(trials=4), recall]), 1)
    shown = [attempt.trial.stimulus_id for attempt in session.attempts()]
    assert len(shown) == 8 and shown[:4] == shown[4:]


def test_a_steered_study_scores_exports_and_gives_the_next_one_its_prior(tmp_path):
    study = study_with(tmp_path / "a", [steered(trials=20)], pool=81)
    list(simulate(study, 6))
    results = score(study, jobs=1)
    assert results.data["adaptive_observed"].tolist() == results.data["valence"].tolist()
    assert "aimed at" in results.codebook.set_index("column").loc["adaptive_target", "meaning"]
    export_bids(study, tmp_path / "bids")
    assert "adaptive_reason" in "".join(path.read_text(encoding="utf-8") for path in (tmp_path / "bids").rglob("*.tsv"))
    fits = table(study, "tables/steering-steer")
    following = study_with(tmp_path / "b", [steered(prior="prior.csv")])
    shutil.copy(results.folder / "tables" / "steering-steer.csv", following.folder / "prior.csv")
    first = next(iter(simulate(following, 1))).attempts()[0].trial.decision.parameters
    assert first == pytest.approx(fits[["c", "a", "b"]].mean().to_dict(), abs=1e-4)


@pytest.mark.parametrize(
    ("adaptive", "message"),
    [
        ({"observe": "valance"}, "valence"),
        ({"target": 12}, "outside the scale"),
        ({"limits": [9.5, 10]}, "no stimulus lies within"),
        ({"column": "dominance"}, "no number under 'dominance'"),
        ({"observe": "live"}, "Add 'live'"),
        ({"policy": "norms", "prior": "p.csv"}, "no effect"),
    ],
)
def test_bad_settings_are_refused_with_their_cause(tmp_path, adaptive, message):
    with pytest.raises(UserError, match=message):
        list(check_study(study_with(tmp_path, [steered(**adaptive)], pool=9), participants=2))


def test_the_policys_last_estimates_are_kept_when_its_last_choice_fell_back_to_the_norms():
    same = {"participant": "01", "session": 1, "block": "b", "policy": "arx", "target": 7, "low": 1, "high": 9}
    trials = {"trial": [1, 2, 3], "norm": 7, "observed": [6, None, 7], "policy_b": [1, 0.9, None]}
    tables = steering_statistics(pd.DataFrame(), pd.DataFrame(same | trials), pd.DataFrame())
    assert tables["steering-b"]["policy_b"].item() == 0.9


def test_the_console_does_not_pass_off_the_estimates_range_as_its_value():
    page, values = PageState(), np.array([[2.0], [6.0]])
    page.take(SignalPreview("live estimate", ["valence"], [""], now() - np.array([0.2, 0.1]), values, values))
    assert json.loads(page.as_json())["traces"]["live estimate"]["sizes"] == ["range 4"]
