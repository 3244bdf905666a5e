"""Tests the scoring of whole sessions from video, trackers' tables and simulated landmarks."""

import numpy as np
import pandas as pd
import pytest

from affectrig import UserError
from affectrig_analysis import score
from affectrig_analysis.file_tools.face import score_files
from affectrig_analysis.importing.importer import import_file
from affectrig_analysis.importing.options import ImportOptions
from affectrig_experiment.simulation import sessions
from affectrig_hardware.sources.video_writer import VideoWriter
from tests.lab import faces, needs_data, needs_faces, planted
from tests.lab.cache import jobs_run
from tests.lab.studies import affectrig, block, make_study, seal_again, simulated_devices, table, write

OPENFACE = faces.TABLES / "openface_output.csv"
SIGNALS = {"devices": simulated_devices("emg")}


def filmed_session(folder, monkeypatch):
    """The camera stalls twice. The participant smiles at the first picture, and is away during the third."""
    monkeypatch.setattr(sessions, "SIGNALS", {"emg": sessions.SIGNALS["emg"]})
    study = make_study(folder, [block([{"baseline": 1}, {"stimulus": 1}, {"rest": 3}], order="listed")], SIGNALS)
    (session,) = sessions.simulate(study, 1)
    run, spans = session.runs()[0], [attempt.span for attempt in session.attempts()]
    path, start = run.folder / "run.json", spans[0][0] - 4.03
    path.write_text(path.read_text().replace('"devices": {', '"devices": {"camera": {"kind": "face", "webcam": 0},'))
    seal_again(run.folder)
    times = np.delete(start + np.arange(15 * 17) / 15, np.r_[5:25, 90:105])
    looks = {
        "": faces.portrait("001"),
        "smile": faces.portrait("001", "smiling"),
        "away": np.full((675, 675, 3), 99, "u1"),
    }
    shown = ["smile" if spans[0][0] <= t < spans[0][1] else "away" if t > spans[2][0] else "" for t in times]
    writer = VideoWriter(run.folder / "camera.mkv", (640, 480), 15, start, "camera", "")
    for time, picture in zip(times, faces.filmed([looks[look] for look in shown], 0), strict=True):
        writer.add(time, np.ascontiguousarray(picture[..., ::-1]))
    writer.close()
    return study, run.folder / "camera.mkv"


@needs_faces
def test_video_is_joined_by_its_own_times_tracked_once_and_only_where_needed(tmp_path, monkeypatch):
    study, video = filmed_session(tmp_path / "study", monkeypatch)
    with monkeypatch.context() as patch:
        patch.setenv("AFFECTRIG_MODELS", str(tmp_path))
        results = score(study)
    assert "affectrig weights face" in results.report.read_text(encoding="utf-8")
    assert len(results.emg) == 3 and results.emg.notna().all(axis=None)
    assert jobs_run(study)["bodies"] == 3
    found = table(study, "features/face")
    assert found["verdict"].tolist() == ["positive", "undetermined", "undetermined"] and found["p_positive"][0] == 1
    assert found["found"].tolist() == pytest.approx([1, 1, 0], abs=0.1) and np.isnan(found["happiness_change"][2])
    assert table(study, "tables/face-cleaning")["frames"].item() == pytest.approx(90, abs=3)
    write(study.folder / "study.yaml", {"format": 1, "imported": True, "scoring": {"recipe": "paper"}})
    assert not jobs_run(study)["bodies"] and table(study, "features/face")["verdict"][1] != "undetermined"

    # Another tracker numbers the frames, and knows nothing of the stalls.
    theirs = score_files([video], jobs=1).rename_axis("frame")[["happiness", "neutral"]]
    theirs = theirs.assign(sadness=0, anger=0, fear=0, disgust=0, surprise=0, input="camera.mkv")
    theirs.rename(columns=str.title).to_csv(tmp_path / "py-feat.csv", sep=";", decimal=",")
    write(study.folder / "study.yaml", {"format": 1})
    assert "with --rate" in affectrig("import", study.folder, "-p", "sim01", tmp_path / "py-feat.csv", fails=True)
    told = import_file(study, "sim01", tmp_path / "py-feat.csv", ImportOptions(kind="face", rate=30))
    assert "takes that video's times" in told[1] and not jobs_run(study)["bodies"]
    assert table(study, "features/face")["happiness_change"][0] == pytest.approx(found["happiness_change"][0], abs=0.05)


@needs_faces
def test_any_video_becomes_a_session_or_joins_one(tmp_path):
    study, clip = planted.imported_study(tmp_path / "study", baseline=1), faces.CLIP
    events = write(tmp_path / "events.csv", "onset,duration,stimulus\n9,2,a\n15,2,b")
    affectrig("import", study.folder, "-p", "1", clip, "--as", "face", "--events", events)
    pd.DataFrame({"palm": np.random.default_rng(0).normal(5, 1, 400)}).to_csv(tmp_path / "skin.csv", index=False)
    later = write(tmp_path / "later.csv", "onset,duration,stimulus\n20,2,a\n26,2,b")
    import_file(study, "2", tmp_path / "skin.csv", ImportOptions(kind="eda", unit="uS", rate=10, events=later))
    copy = tmp_path / "copy.mp4"
    copy.write_bytes(clip.read_bytes() + bytes(8))
    with pytest.raises(UserError, match="--first-onset"):
        import_file(study, "2", copy, ImportOptions(kind="face"))
    import_file(study, "2", copy, ImportOptions(kind="face", first_onset=9))
    found = score(study).features["face"].set_index("participant").filter(regex="_change$")
    assert found.notna().all(axis=None) and found.loc["1"].to_numpy() == pytest.approx(
        found.loc["2"].to_numpy(), abs=1e-4
    )
    whole = score_files([clip], jobs=1).set_index("time")["AU12_proxy"]
    assert found["AU12_proxy_change"].iloc[1] == pytest.approx(whole[15:17].mean() - whole[14:15].mean(), abs=0.02)


@needs_faces
def test_excluding_a_trial_whose_video_touches_the_next_costs_only_that_trial(tmp_path):
    study, clip = planted.imported_study(tmp_path, baseline=0.4), faces.CLIP
    events = write(tmp_path / "events.csv", "onset,duration,stimulus\n1,0.45,a\n1.8,0.45,b\n2.6,0.45,c")
    import_file(study, "1", clip, ImportOptions(kind="face", events=events))
    whole = score(study).features["face"].set_index("trial")["AU12_proxy_change"]
    write(tmp_path / "exclusions.csv", "participant,trial,reason\n1,2,sneezed")
    rest = score(study).features["face"].set_index("trial")["AU12_proxy_change"]
    assert rest.to_dict() == pytest.approx(whole[[1, 3]].to_dict())


@needs_data
def test_openfaces_table_needs_no_weights_and_its_lost_frames_are_missing(tmp_path, monkeypatch):
    monkeypatch.setenv("AFFECTRIG_MODELS", str(tmp_path))
    study, theirs = planted.imported_study(tmp_path / "study", baseline=1), pd.read_csv(OPENFACE, skipinitialspace=True)
    theirs.loc[40:49, "success"] = 0
    behind = theirs.assign(**{name: theirs[name] / 2 for name in theirs if name[:2] in ("x_", "AU")})
    pd.concat([behind, theirs]).sort_values("frame", kind="stable").to_csv(tmp_path / "two faces.csv", index=False)
    events = write(tmp_path / "events.csv", "onset,duration\n1.01,2")
    import_file(study, "1", tmp_path / "two faces.csv", ImportOptions(kind="face", events=events, rate=30))
    (row,) = score(study).features["face"].itertuples()
    tight = theirs["AU23_r"].where(theirs["success"] == 1).set_axis(theirs.index / 30)
    assert row.AU23_r_change == pytest.approx(tight[1.01:3.01].mean() - tight[0.01:1.01].mean(), abs=1e-4)
    assert row.found == pytest.approx(50 / 60, abs=0.03)


def test_simulated_tracks_reach_both_analyses_with_no_weights(tmp_path, monkeypatch):
    monkeypatch.setenv("AFFECTRIG_MODELS", str(tmp_path))
    rig = {"devices": simulated_devices("emg", "fnirs", "face")}
    trial = [{"baseline": 3}, {"stimulus": {"seconds": 16, "rate": "valence"}}, {"rest": 9}]
    study = make_study(tmp_path / "study", [block(trial)], rig, 8, scoring={"permutations": 0, "models": ["linear"]})
    list(sessions.simulate(study, 4))
    results = score(study)
    found = results.models.query(
        "held_out == 'participant' and metric in ('r', 'balanced_accuracy') and model in ('linear', 'svm')"
    )
    values = found.set_index(["analysis", "inputs"])["value"]
    assert (
        values["valence_dynamics"][["face", "emg+face"]].min()
        > 0.8
        < values["valence_class"][["face", "fnirs+face"]].min()
    )
    stimuli, people = (table(study, f"tables/face-pictures-label-{name}") for name in ("stimuli", "participants"))
    assert stimuli["recognition_rate"].mean() > 0.75 and people["phi_brain"].median() > 0.5 and not results.notes
    assert (stimuli["kind"] == "explicit").tolist() == (stimuli["recognition_rate"] > 0.5).tolist()
