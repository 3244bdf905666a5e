"""The operator's keys, in a real terminal and in the participant's window."""

import os
import signal
import time

import pytest

from affectrig import Session
from tests.lab import wait_until
from tests.lab.probes import microphone
from tests.lab.screen import map_pixels
from tests.lab.stimuli import numbered_clip
from tests.lab.studies import block, make_study, write

LONG = [{"baseline": 0.3}, {"stimulus": 30}]


def statuses(session):
    return [(attempt.status, attempt.reason) for attempt in Session(session.folder).attempts()]


def test_confirming_pausing_skipping_and_quitting_in_the_terminal(tmp_path, start, screen, port, amplifier):
    devices = {"fnirs": {"kind": "fnirs", "file": "cobi"}, "emg": {"kind": "emg", "lsl": amplifier().name}}
    study = make_study(tmp_path, [block(LONG)], {"devices": devices, "triggers": [{"serial": port.path}]})
    assert "add --confirmed" in start(study).finish(1)
    session = start(study, terminal=True)
    session.says("Is fnirs recording, and did the test marker (code 7) show there?")
    session.type("t")
    wait_until(lambda: port.data == b"\x07\x07")
    assert not session.journal("display"), "the window waits for the operator"
    session.type("yes\n")
    session.answer("instructions_on", "key", "space")
    session.event("stimulus_on/pictures/1")
    session.says("Trial 1 of 3: pictures/1")
    assert "min left" in session.output and "Hz, 3 channels" in session.output
    session.type("p")
    session.says("Pausing after this trial")
    session.type("sy")
    session.event("pause_on")
    session.type("c")
    session.answer("instructions_on", "key", "space", count=2)
    session.event("stimulus_on/pictures/2")
    session.type("q")
    session.says("Really end the session?")
    session.type("n")
    session.type("y")
    session.type("p")
    session.wait_for("command", 2, name="pause")
    assert len(session.journal("trial_end")) == 1, "a quit that is not confirmed changes nothing"
    session.type("qy")
    told = session.finish()
    assert statuses(session) == [("skipped", "skipped by the operator"), ("interrupted", "the run was stopped")]
    assert "--resume" in told and "stop that recording and save it" in told
    assert session.journal("confirmed")[0]["by"] == "operator" and session.journal("event", value="pulse/2/12")


def test_escape_blanks_picture_and_sound_and_the_film_never_comes_again(tmp_path, start, screen, sound):
    blocks = [block([{"baseline": 0.3}, "stimulus"], "films", order="listed"), {"name": "recall", "recall": "films"}]
    study = make_study(tmp_path, blocks, {"audio": "default"})
    numbered_clip(tmp_path / "manifests" / "awful.mp4", 20, fps=10, beeps=[n / 10 for n in range(200)])
    numbered_clip(tmp_path / "manifests" / "fine.mp4", 0.5)
    write(tmp_path / "manifests" / "films.csv", "file\nawful.mp4\nfine.mp4")
    session, ear = start(study, "--autopilot", sound=sound), microphone(sound)
    session.answer("stimulus_on", "sleep", 0.5)
    before_press = time.monotonic()
    screen.press("Escape")
    pressed_at = time.monotonic()
    session.says("The screen is blank and silent")
    session.event("pause_on")
    assert not screen.picture().any()
    time.sleep(1)  # long enough to hear a sound that went on
    assert len(session.journal("trial_start")) == 1 and not screen.picture().any()
    screen.press("ctrl+r")
    session.finish()
    times, values = ear.stop()
    assert before_press - 0.3 < times[abs(values) > 0.1].max() < pressed_at + 0.3
    assert session.journal("event", value="stimulus_off")[0]["time"] < pressed_at + 0.2
    assert [status for status, _ in statuses(session)] == [
        "interrupted",
        "complete",
        "skipped",
        "skipped",
        "complete",
        "complete",
    ]
    assert (
        "No trial of films, recall is left" in start(study, "--autopilot", "--resume", "--repeat-interrupted").finish()
    )


@pytest.mark.parametrize("how", ["ctrl-c", "closed window", "keys in the window"])
def test_other_ways_to_stop_end_cleanly(tmp_path, start, screen, how):
    devices = {"emg": {"kind": "emg", "lsl": "amplifier"}, "camera": {"webcam": 0}}
    study = make_study(
        tmp_path, [block(LONG)], {"screen": {"fullscreen": False, "size": [800, 600]}, "devices": devices}
    )
    session = start(study, "--autopilot", "--rig", "simulated")
    session.event("stimulus_on")
    if how == "ctrl-c":
        assert "another affectrig is running participant 01" in start(study, "--autopilot", "--resume").finish(1)
        os.killpg(session.process.pid, signal.SIGINT)
    elif how == "closed window":
        screen.close_window()
    else:
        screen.press("ctrl+q", "ctrl+y")
    told = session.finish()
    assert statuses(session) == [("interrupted", "the run was stopped")] and "--resume" in told
    signals = Session(session.folder).runs()[0].recordings()
    assert not signals.notes and {stream.device for stream in signals} == set(devices)


@pytest.mark.parametrize("stops", [1, pytest.param(2, marks=pytest.mark.soak)])
def test_a_stop_waits_for_the_last_fnirs_response_unless_it_is_repeated(tmp_path, start, screen, stops):
    rig = {"devices": {"fnirs": {"kind": "fnirs", "simulated": True}}}
    session = start(make_study(tmp_path, [block([{"stimulus": 0.5}, {"rest": 60}])], rig), "--autopilot")
    response_ends = session.event("stimulus_off")["time"] + 7
    session.process.send_signal(signal.SIGINT)
    session.says("Recording the response to the last stimulus")
    if stops == 2:
        session.process.send_signal(signal.SIGINT)
    assert "--resume" in session.finish() and statuses(session) == [("complete", "")]
    assert session.journal("event", value="pulse/2/12")
    assert (Session(session.folder).runs()[0].recordings()["fnirs"].times[-1] > response_ends) == (stops == 1)


def test_the_window_and_its_measurement_are_on_the_participants_screen_or_nowhere(tmp_path, start, make_screen):
    screens = make_screen(second=(1024, 768))
    missing = make_study(tmp_path / "a", rig={"screen": {"index": 2}})
    assert "there is no screen 2" in start(missing, screen=screens).finish(1)
    session = start(make_study(tmp_path / "b", [block(LONG)], {"screen": {"index": 1}}), "--autopilot", screen=screens)
    session.event("stimulus_on")
    assert map_pixels(screens.folder, 1).min() == 255 and not screens.picture().any()
    assert session.journal("display")[0]["size"] == [1024, 768]


def test_a_forgotten_consent_stops_the_start_and_does_not_cost_the_video(tmp_path, start):
    study = make_study(tmp_path, rig={"devices": {"camera": {"kind": "face", "webcam": 0}}})
    write(study.roster.path, "participant,consent_face,consent_share")
    assert "Add --consent" in start(study, terminal=True).finish(1)
    assert not study.roster.read() and not (tmp_path / "false-starts").exists()
    start(study, "--consent", "share", terminal=True).says("camera stays off")
