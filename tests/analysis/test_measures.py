"""Named measures against MNE, NeuroKit2's own simulator and planted sizes; exclusions; the one table."""

import json
import re
import shutil

import mne
import neurokit2
import numpy as np
import pandas as pd
import pytest

from affectrig import Study, UserError
from affectrig_analysis import score
from affectrig_analysis.features import session_scores
from affectrig_analysis.features.measures.scoring import score_measures
from affectrig_experiment.protocols import init_study
from affectrig_experiment.simulation import sessions
from affectrig_experiment.simulation.sessions import simulate
from affectrig_signals.ecg import find_beats
from tests.lab import planted
from tests.lab.scoring import features, findings_of, reasons, recording_of
from tests.lab.studies import affectrig, block, make_study, seal_again, shortened, simulated_devices, table, write


def regulation(folder, people, effect=1.0, changes=()):
    study = shortened(folder, "emotion-regulation", {re.escape(old): new for old, new in changes})
    list(simulate(study, people, effect))
    return study


def contrasts(data):
    pictures = data[data["block"] == "pictures"]
    emotional, cue = pictures.groupby(pictures["label"] != "neutral"), pictures.groupby("instruction")["frown"].mean()
    return emotional[["lpp", "scr_raw", "heart"]].mean().diff().iloc[-1].to_dict() | {
        "cue": cue["reappraise"] - cue["look"]
    }


@pytest.fixture
def no_face_or_fnirs(monkeypatch):
    monkeypatch.setattr(sessions, "SIGNALS", {k: v for k, v in sessions.SIGNALS.items() if k not in ("face", "fnirs")})


def test_the_shortened_regulation_study(tmp_path, no_face_or_fnirs):
    """The three studies have the same noise, which their differences are free of."""
    short = [("sample: 72", "sample: 12"), ("stimulus: 180", "stimulus: 40")]
    rejecting = "    uncorrected: {channels: [Cz, Pz], reference: [TP9, TP10], band: [0.1, 30], window: [0.4, 1], "
    short.append(("    frown:", f"{rejecting}baseline: [-0.2, 0], ocular: reject}}\n    frown:"))
    study = regulation(tmp_path / "planted", 1, 1, short)
    others = (
        regulation(tmp_path / "none", 1, 0, short),
        regulation(tmp_path / "uncued", 1, 1, [*short, ("reappraise]", "watch]")]),
    )
    with_effect, without, uncued = (score(variant, jobs=1) for variant in (study, *others))
    found = pd.Series(contrasts(with_effect.data)) - pd.Series(contrasts(without.data))
    # The heart is 3 beats a minute slower for 4 s of the window, and as much faster for 1.5 s.
    assert found[["lpp", "scr_raw"]].tolist() == pytest.approx([5, 0.3], rel=0.1)
    assert found["heart"] == pytest.approx(-3 * 2.5 / 6, abs=0.4)
    cues = (with_effect.data["frown"] - uncued.data["frown"]).groupby(with_effect.data["instruction"]).mean()
    assert cues.tolist() == pytest.approx([0, -0.2], abs=0.01)
    _agrees_with_mne(study)
    assert with_effect.data["lpp"].count() > with_effect.data["uncorrected"].count()
    data, codebook = table(study, "data"), table(study, "codebook").set_index("column")
    assert list(codebook.index) == list(data) and codebook.loc["lpp", "unit"] == "µV"
    pictures, mood = data[data["block"] == "pictures"], data[data["block"] == "before"].iloc[0]
    assert len(pictures) == 24 and pictures[["group", "valence", "resting_asymmetry", "after_mood_tense"]].notna().all(
        axis=None
    )
    assert pictures["before_mood_pleasant"].iloc[0] == pytest.approx(
        (mood.mood_glad + 6 - mood.mood_down + mood.mood_content) / 3
    )
    courses = table(study, "timecourses").query("measure == 'heart'").groupby(["session", "trial"])["value"]
    assert courses.mean().to_numpy() == pytest.approx(pictures["heart"].to_numpy(), abs=0.02) and set(
        courses.size()
    ) == {12}
    assert (study.folder / "results" / "figures" / "measure-frown-course.svg").exists()


def _agrees_with_mne(study):
    session = study.sessions()[0]
    raw = session.runs()[0].recordings()["eeg"].to_mne().set_eeg_reference(["TP9", "TP10"], verbose="error")
    events, _ = mne.events_from_annotations(raw, regexp="stimulus_on/pictures", verbose="error")
    theirs = mne.Epochs(
        raw.filter(0.1, 30, verbose="error"), events, None, -0.2, 1, picks=["Cz", "Pz"], verbose="error"
    )
    expected = theirs.get_data(units="uV", tmin=0.4).mean(axis=(1, 2))
    ours = table(study, "data").query("block == 'pictures' and session == 1")["uncorrected"].to_numpy()
    # Only the trials that are near a blink, as MNE finds those, have no value.
    blinks = mne.preprocessing.find_eog_events(raw, ch_name="Fp1", thresh=80e-6, verbose="error")[:, 0]
    distance = np.abs((blinks - events[:, :1]) / raw.info["sfreq"] - 0.4).min(axis=1)
    kept = np.isfinite(ours)
    assert kept[distance > 1].all() and not kept[distance < 0.6].any() and kept.sum() >= 6
    ours, expected = ours[kept], expected[kept]
    # MNE's windows include their last sample, and lie on the sample nearest to the onset.
    assert ours == pytest.approx(expected, abs=0.8) and ours.mean() == pytest.approx(expected.mean(), abs=0.1)
    epochs = session.epochs(band=(0.1, 30))["pictures"].set_eeg_reference(["TP9", "TP10"], verbose="error")
    samples = epochs.apply_baseline((None, 0), verbose="error").get_data(["Cz", "Pz"], units="uV")
    assert samples == pytest.approx(theirs.get_data(units="uV"), abs=1e-3)
    assert len(mne.concatenate_epochs([visit.epochs(kind="emg") for visit in study.sessions()], verbose="error")) == 26
    assert len(epochs["instruction == 'look' and label == 'neutral'"]) == 2


@pytest.mark.soak
def test_the_planted_effects_come_back_from_the_full_study(tmp_path, no_face_or_fnirs, monkeypatch):
    """With 40 people, a tenth of the late potential is 2.7 standard errors. With 8 it is only 1.2."""
    monkeypatch.setattr(session_scores, "modalities_of", lambda channels: [])
    found = contrasts(score(regulation(tmp_path / "study", 40), jobs=1).data)
    assert [found["lpp"], found["cue"]] == pytest.approx([5, -0.2], rel=0.1)


def test_asymmetry_is_the_log_ratio_of_the_powers_and_an_artifact_costs_only_its_trial():
    times = np.arange(120 * 200) / 200
    values = np.sin(2 * np.pi * 10 * times)[:, None] * [10, 20] + np.random.default_rng(0).normal(
        0, 0.5, (len(times), 2)
    )
    values[(times > 50.5) & (times < 50.6)] += 400
    measures = {
        "asym": {"channels": "f4", "minus": "F3", "statistic": "power", "band": [8, 13]},
        "early": {"channels": "F3", "window": [0, 1], "baseline": [-0.2, 0], "blocks": "b", "ocular": "none"},
        "absent": {"channels": "F8"},
    }
    results = findings_of(
        score_measures, recording_of(values, ["F3", "F4"], 200, "eeg", "uV"), [10, 50], 20, measures=measures
    )
    assert features(results, "measures")["asym"].tolist() == pytest.approx([np.log(4)] * 2, abs=0.02)
    assert features(results, "measures")["early"].isna().tolist() == [False, True]
    assert "over 150 µV" in reasons(results)["early", 1] and "F8 is not recorded" in results.warnings[0]


def test_epochs_and_a_measure_agree_beside_a_step_and_a_missing_sample_stays_in_its_epoch(tmp_path):
    times, onsets = np.arange(120 * 250) / 250, [20, 50, 56, 64, 90]
    values = np.random.default_rng(0).normal(0, 5, len(times)) + 3000 * (times > 60)
    values[round(90.5 * 250)] = np.nan
    mne.io.RawArray(values[None] * 1e-6, mne.create_info(["Cz"], 250, "eeg"), verbose="error").save(
        tmp_path / "eeg_raw.fif", verbose="error"
    )
    lpp = {"channels": "Cz", "band": [0.1, 30], "window": [0.4, 1], "baseline": [-0.2, 0], "blocks": "imported"}
    study = planted.imported_study(tmp_path / "study", analyses=[], measures={"lpp": lpp})
    events = write(tmp_path / "events.csv", "onset,duration\n" + "".join(f"{onset},2\n" for onset in onsets))
    affectrig("import", study.folder, "-p", "01", tmp_path / "eeg_raw.fif", "--events", events)
    epochs = study.session("01").epochs(band=(0.1, 30)).get_data(units="uV")[:, 0]
    assert np.isnan(epochs).sum(axis=1).tolist() == [0, 0, 0, 0, 1]
    from_epochs = epochs[:, 150:300].mean(axis=1) - epochs[:, :50].mean(axis=1)
    assert score(study, jobs=1).data["lpp"].tolist() == pytest.approx(from_epochs.tolist(), abs=1e-3, nan_ok=True)
    assert np.abs(from_epochs[:4]).max() < 3


def test_heart_rate_follows_another_simulator_either_way_up_and_noise_has_none():
    ecg = neurokit2.ecg_simulate(60, sampling_rate=250, heart_rate=72, random_state=1)
    assert [np.nanmean(find_beats(sign * ecg, 250, 50).heart_rate(len(ecg))) for sign in (1, -1)] == pytest.approx(
        [72, 72], abs=1
    )
    assert np.isnan(find_beats(np.random.default_rng(0).normal(size=75_000), 250, 50).heart_rate(75_000)).mean() > 0.95


@pytest.fixture
def small(tmp_path, monkeypatch):
    """With EMG alone, which is quick."""
    monkeypatch.setenv("AFFECTRIG_TRUSTED", str(tmp_path / "trusted"))
    monkeypatch.setattr(sessions, "SIGNALS", {"emg": sessions.SIGNALS["emg"]})

    def make(**measure):
        trial = [{"baseline": 1}, {"stimulus": 2}, {"vas": {"name": "liking"}}]
        scoring = {"measures": {"frown": {"channels": "corrugator", "baseline": [-1, 0]} | measure}}
        rig = {"devices": simulated_devices("emg")}
        study = make_study(tmp_path / "study", [block(trial, order="listed")], rig, scoring=scoring)
        list(simulate(study, 3))
        return study

    return make


def test_exclusions_reach_every_table_and_a_misspelt_one_stops_the_scoring(small):
    study = small()
    whole = score(study, jobs=1)
    write(
        study.folder / "exclusions.csv",
        "Participant;Trial;Channel;Reason\nsim01;;;asleep\nSIM2;2;;sneezed\nsim03;1;Corrugator;loose",
    )
    results = score(study, jobs=1)
    data = results.data
    assert data["excluded"].tolist() == ["asleep"] * 3 + ["", "sneezed"] + [""] * 4
    assert (
        data["liking"].isna().tolist() == (data["excluded"] != "").tolist() and results.trials["liking"].notna().all()
    )
    assert (
        data["frown"].dropna().to_dict() == whole.data["frown"][[3, 5, 7, 8]].to_dict()
        and "excluded" in data["missing"][6]
    )
    assert results.emg[["corrugator_log_ratio", "zygomaticus_log_ratio"]].count().tolist() == [4, 5]
    assert set(table(study, "tables/means-by-label")["participants"]) <= {1, 2}
    assert study.session("sim02").epochs(kind="emg").metadata["trial"].tolist() == [1, 3]
    for row in ("sim09,,,x", "sim02,4,,x", "sim02,,corugator,x"):
        write(study.folder / "exclusions.csv", f"participant,trial,channel,reason\n{row}")
        with pytest.raises(UserError, match="line 2: no session has"):
            score(study, jobs=1)
    write(study.folder / "exclusions.csv", "participant,reason\nsim01,x\nsim02,x\nsim03,x")
    assert score(study, jobs=1).data["frown"].isna().all()


def test_a_labs_own_measure_runs_only_once_trusted_and_only_as_it_was(small, tmp_path):
    code = (
        f"open({str(tmp_path / 'ran')!r}, 'w').close()\ndef rise(times, values, trial):\n    return values.mean() + "
        "trial['trial']"
    )
    write(tmp_path / "study" / "lab.py", code)
    study = small(python="lab.py:rise")
    assert "lab.py was not run" in affectrig("check", study.folder) and "lab.py" in study.sessions()[0].info.file_hashes
    other = Study(shutil.copytree(study.folder, tmp_path / "copy"))
    affectrig("merge", study.folder, other.folder)
    with pytest.raises(UserError, match="not trusted"):
        score(study, jobs=1)
    affectrig("trust", study.folder)
    assert not (tmp_path / "ran").exists()
    results = score(study, jobs=1)
    assert (tmp_path / "ran").exists()
    assert results.data["frown"].tolist() == pytest.approx(
        results.emg["corrugator_change_uv"] + results.emg["trial"], abs=0.01
    )
    write(study.folder / "lab.py", code + " / 0")
    for changed in (study, other):
        with pytest.raises(UserError, match="not trusted"):
            score(changed, jobs=1)
    affectrig("trust", study.folder)
    with pytest.raises(UserError, match=r"lab.py, line 3: rise failed \(ZeroDivision"):
        score(study, jobs=1)


def test_the_annotation_study_gives_traces_and_its_ratings_import_with_no_recording(tmp_path):
    init_study(tmp_path / "own", "annotation")
    write(
        tmp_path / "own" / "manifests" / "annotation.csv",
        "file,planned_seconds\n" + "".join(f"c{n}.mp4,8\n" for n in range(16)),
    )
    list(simulate(Study(tmp_path / "own"), 4))
    first = score(tmp_path / "own", jobs=1)
    assert set(table(Study(tmp_path / "own"), "tables/ratings-clips-valence-online-clips")["raters"]) == {3}
    ratings = first.ratings[["participant", "block", "stimulus", "time", "value"]].rename(columns={"value": "Valence"})
    ratings.loc[ratings["participant"] == "sim04", "Valence"] *= -1
    ratings.to_csv(tmp_path / "ratings.csv", sep=";", decimal=",", index=False)
    init_study(tmp_path / "theirs", "imported")
    command = ("import", tmp_path / "theirs", "--ratings", tmp_path / "ratings.csv", "--rating-range", -100, 100)
    assert affectrig(*command).count("of 12 rated clips") == 4 and affectrig(*command).count("nothing was changed") == 4
    assert score(tmp_path / "theirs", jobs=1).ratings["value"].tolist() == pytest.approx(
        ratings["Valence"].tolist(), nan_ok=True
    )
    raters = table(Study(tmp_path / "theirs"), "tables/ratings-clips-valence-online-raters").set_index("participant")
    assert raters.loc["sim04", "doubt"] == "disagrees with the others"


def test_skin_conductance_and_heart_rate_are_inputs_to_both_kinds_of_model(tmp_path, monkeypatch):
    monkeypatch.setattr(sessions, "SIGNALS", {kind: sessions.SIGNALS[kind] for kind in ("eda", "ecg")})
    rig = {"devices": simulated_devices("eda", "ecg")}
    trial = [{"baseline": 2}, {"stimulus": {"seconds": 16, "rate": "valence"}}, {"rest": 5}]
    study = make_study(tmp_path, [block(trial)], rig, scoring={"permutations": 0, "models": ["linear"]})
    write(
        tmp_path / "manifests" / "pictures.csv",
        "file,label\n" + "".join(f"{n}.png,{('neutral', 'negative')[n % 2]}\n" for n in range(8)),
    )
    list(simulate(study, 5))
    models = score(study, jobs=1).models
    assert set(models.loc[models["analysis"] == "valence_dynamics", "inputs"]) >= {"eda", "ecg", "eda+ecg"}
    classes = models[(models["analysis"] == "valence_class") & (models["metric"] == "balanced_accuracy")]
    assert set(classes["inputs"]) == {"eda", "ecg"} and classes["value"].min() > 0.8


def test_a_questionnaire_that_was_begun_again_counts_and_a_picture_does_not(tmp_path):
    write(tmp_path / "manifests" / "mood.csv", "text\nhappy\ncalm")
    mood = {
        "name": "before",
        "trial": [{"questionnaire": {"name": "mood", "items": "manifests/mood.csv", "points": 5}}],
    }
    (session,) = simulate(make_study(tmp_path, [mood, block([{"stimulus": 1}])], pictures=1), 1)
    run, entries = session.runs()[0], []
    for entry in run.entries():
        if entry["type"] == "trial_start":
            first = next(e for e in run.entries("event") if e.get("step") == 0 and e["block"] == entry["block"])
            broken = [entry, first, entry | {"type": "trial_end", "status": "interrupted", "reason": "quit"}]
            entries += [line | {"time": entry["time"] - 0.05} for line in broken]
        entries.append(entry)
    write(run.journal_path, "\n".join(map(json.dumps, entries)))
    seal_again(run.folder)
    data = score(tmp_path).data
    assert data["excluded"].tolist() == [
        "another attempt at this trial counts",
        "",
        "",
        "the stimulus had been shown before",
    ]
    assert data["before_mood_total"].tolist() == [data["mood_total"][1]] * 4


def test_a_rating_on_another_scale_stays_out_of_the_table_or_is_pointed_out(tmp_path):
    def in_percent(signal, rated):
        return signal, rated.assign(valence=(rated["valence"] - 1) * 12.5)

    study = planted.imported_study(tmp_path, analyses=[])
    for person, limits in enumerate([(1, 9), (1, 9), None, None]):
        planted.add_person(study, person, [30], rating_range=limits)
    planted.add_person(study, 4, [30], in_percent, rating_range=(0, 100))
    planted.add_person(study, 5, [30], in_percent, rating_range=None)
    results = score(study)
    assert results.data["valence_online_mean"].isna().tolist() == [False] * 4 + [True, False]
    assert "ratings of p5 span over" in " ".join(results.notes) and len(results.scales) == 3
