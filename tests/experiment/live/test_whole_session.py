"""From `stimuli` to `score`, on real input and with real keys and clicks."""

import numpy as np
import pandas as pd
import pytest
import pyxdf

from affectrig import Session
from affectrig.config.trigger_codes import pulse_pattern
from tests.lab import DATA, needs_data
from tests.lab.monitor import Monitor, flip_of, lit_spans, lost_seconds
from tests.lab.stimuli import picture
from tests.lab.studies import affectrig, block, make_study, table, write
from tests.lab.xdf import streams_by_name

ROUNDING = 0.001
"""The precision of the times in the result tables, in seconds."""


@needs_data
def test_a_session_on_real_input_is_recorded_and_scored(tmp_path, start, screen, sound, port):
    recording, clips = DATA / "emg-mimicry" / "09_FMOV_preprocessed.txt", DATA / "stimuli" / "clips"
    pictures = [
        {"baseline": 1},
        {"stimulus": 1},
        {"question": {"name": "affect", "text": "Which?", "choices": ["positive", "negative"]}},
        {"question": {"name": "content", "text": "What?"}},
        {"likert": {"name": "valence", "points": 10}},
    ]
    blocks = [
        block(pictures),
        block([{"fixation": 0.5}, {"baseline": 1}, "stimulus", "affect_grid"], "long"),
        block([{"baseline": 1}, "stimulus", "affect_grid"], "short"),
        {"name": "recall", "recall": {"of": "short", "dimensions": ["valence", "arousal"]}},
    ]
    muscles = {4: "zygomaticus", 5: "corrugator"}
    devices = {
        "emg": {"kind": "emg-envelope", "unit": "mV", "replay": {"file": recording, "rate": 100}, "channels": muscles},
        "eeg": {"kind": "eeg", "brainflow": {"board": "SYNTHETIC_BOARD"}},
        "camera": {"kind": "face", "webcam": clips / "face_20s.mp4"},
    }
    rig = {"audio": "default", "devices": devices, "triggers": [{"serial": port.path}], "screen": {"patch": "top-left"}}
    study = make_study(tmp_path / "study", blocks, rig)
    manifests = study.folder / "manifests"
    picked = ["--positive", 1, "--negative", 1, "--overwrite"]
    assert "Arousal" in affectrig(
        "stimuli", "oasis", DATA / "stimuli" / "oasis", "-o", manifests / "pictures.csv", *picked
    )
    write(manifests / "long.csv", f"file,label\n{clips / 'face_20s.mp4'},neutral")
    write(manifests / "short.csv", f"file,label\n{clips / 'face_2s.mp4'},positive")
    assert "No faults found" in affectrig("check", study.folder)

    monitor = Monitor(tmp_path, [(10, 10)])
    session = start(study, sound=sound, prefix=monitor.prefix)
    session.answer("instructions_on", "key", "space")
    session.answer("question_on/pictures/1", "key", "2")
    session.answer("question_on/pictures/1", "type", "--args", 1, "a dog, barking", "key", "Return", count=2)
    session.answer("likert_on/pictures/1", "key", "1", "0", "Return")
    session.answer("question_on/pictures/2", "mousemove", 400, 315, "click", 1)
    session.answer("question_on/pictures/2", "type", "--args", 1, "=1+1", "key", "Return", count=2)
    session.answer("likert_on/pictures/2", "mousemove", 220, 312, "click", 1, "mousemove", 400, 492, "click", 1)
    session.answer("affect_grid_on/long", "key", "Left", "Left", "Up", "Return")
    session.answer("affect_grid_on/short", "mousemove", 568, 477, "click", 1, "key", "Return")
    session.answer("instructions_on", "key", "space", count=2)
    session.answer("text_on/recall/1", "key", "space")
    session.answer("stimulus_on/recall/1", "sleep", 0.5, "mousemove", 556, 300)
    session.answer("text_on/recall/2", "key", "space")
    told = session.finish()
    port.unplug()
    assert "6 of 6 complete" in told and "recall/2 face_2s (untouched)" in told

    streams = streams_by_name(session.run_folder / "streams.xdf")
    events, replayed = session.journal("event"), streams["emg"]
    count = len(replayed["time_stamps"])
    assert replayed["time_series"] == pytest.approx(np.loadtxt(recording)[:count], rel=1e-12)
    assert replayed["time_stamps"][0] < events[0]["time"] and replayed["time_stamps"][-1] > events[-1]["time"]
    assert [value for (value,) in streams["affectrig-events"]["time_series"]] == [event["value"] for event in events]
    assert streams["affectrig-events"]["time_stamps"].tolist() == [event["time"] for event in events]
    assert list(port.data) == [event["code"] for event in events]
    board_markers = streams["eeg"]["time_series"][:, 16]
    assert board_markers[board_markers > 0].tolist() == list(port.data)
    pulses = np.array([event["time"] for event in events if event["value"].startswith("pulse/2/")])
    # A busy machine can only delay a pulse, so the earliest shows when the pattern began.
    starts = pulses - pulse_pattern(session.run_folder.name, 2, 0.06)
    assert np.median(starts - starts.min()) < 0.01
    camera = Session(session.folder).runs()[0].recordings()["camera"]
    assert camera.times == pytest.approx(streams["camera"]["time_stamps"], abs=0.0011)
    # A busy machine delays frames, but never makes the file play faster, and leaves some intervals as they are.
    excess = np.diff(camera.times) - 1 / 23.976
    assert excess.mean() > -0.0002 and np.mean(np.abs(excess) < 0.001) > 0.15

    affectrig("score", study.folder)
    trials, ratings, emg = table(study, "trials"), table(study, "ratings"), table(study, "features/emg")
    given = trials.loc[:1, ["affect", "content", "valence"]].to_numpy().tolist()
    assert given == [["negative", "a dog, barking", 10], ["positive", "'=1+1", 3]]
    assert trials.loc[2:3, ["grid_valence", "grid_arousal"]].to_numpy().tolist() == [[3, 6], [9, 1]]
    assert (trials.loc[:1, ["affect_rt", "content_rt", "valence_rt"]] > 0.15).all(axis=None)
    assert set(trials["stimulus"][:2]) == set(pd.read_csv(manifests / "pictures.csv")["id"])
    flips = monitor.flips()
    spans, planned = lit_spans(flips), [1, 1, 19.685, 2.4, 2.4, 2.4]
    for onset, duration, (first, after), seconds in zip(
        trials["onset"], trials["duration"], spans, planned, strict=True
    ):
        assert flip_of(flips, onset + ROUNDING) == first and flip_of(flips, onset + duration + ROUNDING) == after
        assert onset < flips[first + 1].asked and onset + duration < flips[after + 1].asked
        # The end is foreseen from the cost of the last five flips.
        assert duration == pytest.approx(seconds, abs=0.05 + lost_seconds(flips[after - 5 : after + 1]))
    valence, arousal = (ratings[ratings["dimension"] == name] for name in ("valence", "arousal"))
    assert set(ratings["block"]) == {"short"} and set(ratings["mode"]) == {"recall"}
    assert valence["value"][valence["time"] < 0.6].isna().all() and valence["value"].iloc[-1] == pytest.approx(
        7, abs=0.02
    )
    seconds_to_sample = planned[-1] - lost_seconds(flips[slice(*spans[-1])])
    assert len(arousal) > max(42 * seconds_to_sample, 0) and arousal["value"].isna().all(), "untouched, so missing"
    assert len(emg) == 4
    for (_, trial), log_ratio in zip(trials[:4].iterrows(), emg["corrugator_log_ratio"], strict=True):
        since = replayed["time_stamps"] - trial["onset"]
        during, rest = (
            replayed["time_series"][(since >= a) & (since < b), 4].mean() for a, b in ((0, trial["duration"]), (-1, 0))
        )
        assert log_ratio == pytest.approx(np.log(during / rest), abs=0.03)
    assert "already exists, and is never overwritten" in start(study, sound=sound).finish(1)


def test_japanese_and_polish_pass_through_paths_manifests_screens_and_results(tmp_path, start, screen):
    trial = [{"stimulus": 0.2}, {"question": {"name": "odpowiedź", "text": "{pytanie}", "choices": ["はい", "żaden"]}}]
    study = make_study(tmp_path / "badanie żółć 研究", [block(trial, "zdjęcia", order="listed")], name="研究")
    for name in ("猫", "łąka"):
        picture(study.folder / "manifests" / "画像" / f"{name}.png")
    write(study.folder / "manifests" / "zdjęcia.csv", "file,label,pytanie\n画像/猫.png,快,猫ż\n画像/łąka.png,miłe,犬ć")
    session, questions = start(study), []
    session.answer("instructions_on", "key", "space")
    for number, name in enumerate(("猫", "łąka"), 1):
        session.answer(f"question_on/zdjęcia/{number}/{name}", "sleep", 0)
        questions.append(screen.picture()[:270])
        screen.press(number)
    session.finish()
    assert all(question.any() for question in questions) and (questions[0] != questions[1]).any()
    affectrig("score", study.folder)
    results = table(study, "trials")[["stimulus", "label", "odpowiedź"]].to_numpy().tolist()
    assert results == [["猫", "快", "はい"], ["łąka", "miłe", "żaden"]]
    assert "<h1>研究</h1>" in (study.folder / "results" / "report.html").read_text(encoding="utf-8")
    (events,), _ = pyxdf.load_xdf(session.run_folder / "streams.xdf")
    assert ["stimulus_on/zdjęcia/1/猫"] in events["time_series"]
