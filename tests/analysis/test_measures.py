"""Named measures: their settings, exclusions, a lab's own code, and their use in the models."""

import shutil

import mne
import numpy as np
import pytest

from affectrig import Study, UserError
from affectrig.config.measures import Measure
from affectrig_analysis import score
from affectrig_analysis.features.measures.scoring import score_measures
from affectrig_experiment.simulation import sessions
from affectrig_experiment.simulation.sessions import simulate
from tests.lab import planted
from tests.lab.scoring import features, reasons, recording_of, score_recording
from tests.lab.studies import affectrig, block, make_study, simulated_devices, table, write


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
    results = score_recording(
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


@pytest.mark.parametrize(
    ("keys", "told"),
    [
        ({"statistic": "scr", "baseline": [-1, 0]}, "baseline has no effect"),
        ({"threshold": 0.05}, "threshold has no effect"),
        ({"transform": "log1p"}, "never negative"),
        ({"statistic": "hf_power", "window": [0, 6]}, "60 s or more"),
        ({"statistic": "latency"}, "Give both"),
        ({"statistic": "rmsd"}, "rmssd"),
        ({"epochs": "cleaned", "band": [1, 30]}, "Remove band"),
    ],
)
def test_a_key_that_cannot_take_effect_is_refused(keys, told):
    with pytest.raises(ValueError, match=told):
        Measure.model_validate({"channels": "a"} | keys)
