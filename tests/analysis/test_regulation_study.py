"""The ready emotion-regulation protocol, simulated: its planted effects come back, and its LPP agrees with MNE."""

import re

import mne
import numpy as np
import pandas as pd
import pytest

from affectrig_analysis import score
from affectrig_analysis.features import session_scores
from affectrig_experiment.simulation import sessions
from affectrig_experiment.simulation.sessions import simulate
from tests.lab.studies import shortened, table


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
