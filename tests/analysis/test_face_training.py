"""`affectrig face-train` for emotions, action units and HMMs. test_face_fitting.py has landmarks and texture."""

import json

import pandas as pd
import pytest

from affectrig import UserError
from affectrig_analysis.file_tools.face import score_files, track_file
from affectrig_analysis.file_tools.face_training import train_model
from affectrig_signals.face.frames import score_frames
from affectrig_signals.face.trained import load_trained
from tests.lab import faces, needs_data, needs_faces
from tests.lab.studies import write


@needs_data
def test_the_svm_on_action_units_with_actors_held_out(tmp_path):
    table = pd.read_csv(faces.TABLES / "ravdess_au_means.csv", sep=";")
    fields = table["name"].str.split("-")
    names = {
        "01": "neutral",
        "03": "happiness",
        "04": "sadness",
        "05": "anger",
        "06": "fear",
        "07": "disgust",
        "08": "surprise",
    }
    table = table.assign(participant=fields.str[-1], emotion=fields.str[2].map(names)).dropna(subset="emotion")
    table.to_csv(tmp_path / "labelled.csv", index=False)
    found = train_model("emotions", [tmp_path / "labelled.csv"], tmp_path / "svm.json").held_out
    assert found["accuracy"] >= 0.57 and json.loads((tmp_path / "svm.json").read_text())["kind"] == "emotions"
    frames = score_files([faces.TABLES / "openface_output.csv"], rate=30, trained=[tmp_path / "svm.json"])
    assert frames["happiness"].to_numpy() == pytest.approx(frames[["hmm_happiness", "units_happiness"]].mean(axis=1))


@needs_data
def test_regressors_learn_openfaces_action_units_from_its_points(tmp_path):
    """The action units are model-labelled, and are those of one person."""
    found = train_model("units", [faces.TABLES / "openface_output.csv"], tmp_path / "units.json", rate=30).held_out
    assert min(found[f"r of AU{unit}_r"] for unit in ("02", "23", "45")) > 0.7
    assert "AU45_r" in load_trained([tmp_path / "units.json"]).units.units
    with pytest.raises(UserError, match="not a model from"):
        load_trained([write(tmp_path / "other.json", {"kind": "units"})])


@needs_faces
def test_hmms_are_trained_on_labelled_clips_with_people_held_out(tmp_path):
    rows = ["file,participant,emotion"]
    for person in faces.people()[:6]:
        for look, emotion in (("neutral", "neutral"), ("smiling", "happiness")):
            pictures = [faces.portrait(person)] * 8 + [faces.portrait(person, look)] * 10
            faces.camera_video(tmp_path / f"{person}-{look}.mkv", faces.filmed(pictures, len(rows)))
            rows.append(f"{person}-{look}.mkv,{person},{emotion}")
    assert (
        train_model("hmms", [write(tmp_path / "clips.csv", "\n".join(rows))], tmp_path / "hmms.json").held_out[
            "accuracy"
        ]
        > 0.9
    )
    track, times = track_file(tmp_path / f"{person}-smiling.mkv")
    frames = score_frames(track, times, times < 0.5, load_trained([tmp_path / "hmms.json"]))
    assert frames["hmm_happiness"].iloc[-1] > 0.9 and frames["hmm_anger"].max() == 0
