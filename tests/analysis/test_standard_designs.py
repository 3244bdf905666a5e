"""Planted startle, priming and conditioning effects come back from the ready protocols, through to BIDS."""

import numpy as np
import pandas as pd
import pytest

from affectrig_analysis import score
from affectrig_analysis.bids.dataset import export_bids
from affectrig_experiment.simulation.sessions import simulate
from tests.lab.stimuli import tone
from tests.lab.studies import block, make_study, shortened, table, write


def scored(folder, protocol, people, changes=None, effect=1):
    study = shortened(folder, protocol, changes or {})
    list(simulate(study, people, effect))
    return study, score(study, jobs=1)


def contrast(study, measure, name, block=None):
    rows = table(study, "effects").query("measure == @measure and contrast == @name and model == 'mixed'")
    (row,) = rows[rows["block"] == (block or rows["block"])].itertuples()
    return row


@pytest.fixture(scope="module")
def priming(tmp_path_factory):
    return scored(tmp_path_factory.mktemp("priming") / "s", "priming", 12)


def test_the_planted_priming_effect_of_40_ms_comes_back(priming):
    study, results = priming
    row = contrast(study, "target_rt", "priming")
    assert row.low < 0.04 < row.high and row.p_adjusted < 0.001 and (row.participants, row.stimuli) == (12, 24)
    assert contrast(study, "target_rt", "negative - positive").p_adjusted > 0.05
    assert (
        contrast(study, "target_accuracy", "priming").low < -0.04 < contrast(study, "target_accuracy", "priming").high
    )
    report = (results.folder / "report.html").read_text(encoding="utf-8")
    assert "over 2.5 SD from that session" in report and "exactly their duration in 1,152 of 1,152" in report
    assert "marginal means, in which all cells have equal weight" in report


def test_times_and_accuracy_by_condition_follow_the_stated_rule(priming):
    study, _ = priming
    trials, averages = (
        table(study, "trials"),
        table(study, "averages").set_index(["measure", "participant", "label", "congruence"]),
    )
    for participant, rows in trials.groupby("participant"):
        right = rows[(rows["target"] == rows["key"]) & (rows["target_rt"] >= 0.15)]
        times = right["target_rt"].to_numpy()
        kept = right[np.abs(times - times.mean()) <= 2.5 * times.std(ddof=1)]
        for cell, of_cell in rows.groupby(["label", "congruence"]):
            time, accuracy = (averages.loc[name, participant, *cell] for name in ("target_rt", "target_accuracy"))
            usable = kept.loc[kept.index.intersection(of_cell.index), "target_rt"]
            assert time["value"] == pytest.approx(usable.mean(), abs=1e-5) and time["trials_left_out"] == 24 - len(
                usable
            )
            assert accuracy["value"] == pytest.approx((of_cell["target"] == of_cell["key"]).mean(), abs=1e-5)


def test_the_rule_can_be_changed_afterwards(tmp_path):
    study, _ = scored(tmp_path / "s", "priming", 1)
    rule = "  response_times: {shortest: 0.45, longest: 0.7, sd: none}"
    write(study.folder / "study.yaml", (study.folder / "study.yaml").read_text() + rule)
    data = score(study.folder, jobs=1).data
    expected = (data["target_correct"] == "yes") & data["target_rt_raw"].between(0.45, 0.7)
    assert 0 < expected.sum() < len(data) and data["target_rt"].notna().tolist() == expected.tolist()
    assert data.loc[~expected, "missing"].str.startswith("target_rt: the ").all()


def test_the_planted_startle_modulation_comes_back_and_its_probes_are_in_bids(tmp_path):
    study, results = scored(tmp_path / "s", "startle", 6, {r"\[10, 14\]": "[6, 7]"})
    row = contrast(study, "startle", "valence")
    assert row.estimate > 0 and row.p_adjusted < 0.001 and row.trials == 6 * 27
    logs = np.log(results.data["startle_raw"]).groupby(results.data["label"]).mean()
    assert logs["negative"] - logs["positive"] == pytest.approx(0.5, abs=0.15)
    assert results.data["startle_latency"].median() == pytest.approx(0.07, abs=0.005)
    session = study.session("sim01")
    epochs = session.epochs(-0.1, 0.2, at="probe", kind="emg")
    assert len(epochs) == 27 and epochs.times[np.abs(epochs.get_data()[:, 0]).std(axis=0).argmax()] == pytest.approx(
        0.07, abs=0.02
    )

    for person in study.roster.read():
        study.roster.set_cells(person.id, {"consent_share": "yes" if person.id == "sim01" else "no"})
    export_bids(study, tmp_path / "bids")
    events = pd.read_csv(next((tmp_path / "bids").glob("sub-sim01/*/emg/*_events.tsv")), sep="\t")
    pictures = events[(events["block"] == "pictures") & events["probe_time"].notna()].set_index("trial")
    probes = events[(events["block"] == "pictures") & (events["trial_type"] == "probe")].set_index("trial")
    assert (probes["onset"] - pictures["onset"]).tolist() == pytest.approx(pictures["probe_time"].tolist(), abs=0.002)
    assert len(probes) == 27 and probes["duration"].tolist() == pytest.approx([0.05] * 27, abs=0.002)


def test_cues_that_swap_roles_are_one_protocol_and_their_conditioning_comes_back(tmp_path):
    study, results = scored(tmp_path / "s", "fear-conditioning", 6)
    assert "protocol" not in results.data and not results.notes
    row = contrast(study, "scr", "conditioning", "acquisition")
    assert row.estimate == pytest.approx(0.3**0.5, abs=0.03) and row.trials == 6 * 16
    assert results.data.groupby("participant")["us_time"].count().tolist() == [6] * 6


def test_sounds_that_are_heard_twice_give_one_trace_for_each_hearing_and_one_recall(tmp_path):
    study, results = scored(
        tmp_path / "s", "sounds", 3, {"loudness: -26": "repeat: 2", "{rate: valence}": "{rate: valence, seconds: 3}"}
    )
    assert results.data["valence_online_mean"].count() == 3 * 30
    assert results.data.dropna(subset="arousal_recall_mean")["repetition"].tolist() == [1] * 3 * 15
    assert contrast(study, "valence_online_mean", "negative - positive").p_adjusted < 0.05


def test_the_methods_claim_no_misses_and_no_early_end_for_a_key_that_has_no_right_answer(tmp_path):
    study = make_study(
        tmp_path, [block([{"stimulus": {"name": "heard", "keys": "space"}}], repeat=10)], {"audio": "default"}
    )
    tone(tmp_path / "manifests" / "tone.wav", 0.55)
    write(tmp_path / "manifests" / "pictures.csv", "file\ntone.wav")
    list(simulate(study, 3))
    results = score(study, jobs=1)
    report = (results.folder / "report.html").read_text(encoding="utf-8")
    assert 0 < results.data["heard"].count() < 30 and "as misses" not in report and "of the key presses" in report
    assert table(study, "trials")["duration"].tolist() == pytest.approx([0.55] * 30, abs=0.002)
    assert "the stimulus (answered with space)" in report
