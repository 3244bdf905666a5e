"""Faults in a running session: the operator is told, the session waits, and only what was touched is dropped."""

import os
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest

from affectrig import Session
from affectrig_analysis import score
from tests.lab.amplifier import unique
from tests.lab.cyton import Cyton
from tests.lab.stimuli import numbered_clip
from tests.lab.studies import block, make_study, write

SLOW = [{"baseline": 0.5}, {"stimulus": 3.5}, {"rest": 0.7}]
TOLD_WITHIN = 5


def fault_in_trial(session, trial, subject, cause, cure):
    """Causes a fault during this trial's stimulus, and cures it once the session has paused."""
    alarms, pauses = len(session.journal("alarm", subject=subject)), len(session.journal("event", value="pause_on"))
    session.event(f"stimulus_on/pictures/{trial}/")
    caused_at = time.monotonic()
    cause()
    alarm = session.wait_for("alarm", alarms + 1, subject=subject)
    assert alarm["time"] - caused_at < TOLD_WITHIN
    session.says(f"ALARM  {alarm['subject']}: {alarm['text']}")
    session.event("pause_on", pauses + 1)
    assert len(session.journal("trial_start")) == len(session.journal("trial_end", status="complete")) == trial
    shown = session.screen.picture()
    cure()
    return alarm["text"], shown


def test_a_stream_that_stalls_restarts_goes_flat_or_saturates(tmp_path, start, amplifier):
    source = amplifier()
    devices = {"emg": {"kind": "emg", "lsl": source.name}, "eeg": {"kind": "eeg", "simulated": True}}
    study = make_study(tmp_path, [block(SLOW)], {"devices": devices}, pictures=5)
    session = start(study, "--autopilot")

    def well():
        source.set("well")

    faults = [
        fault_in_trial(session, 1, "emg", lambda: source.set("stalled"), well),
        fault_in_trial(session, 2, "emg", source.close, source.start),
        fault_in_trial(session, 3, "emg/corrugator", lambda: source.set("flat"), well),
        fault_in_trial(session, 4, "emg/corrugator", lambda: source.set("saturated"), well),
    ]
    told = session.finish()
    assert all(word in text for word, (text, _) in zip(("stopped", "gone", "flat", "saturated"), faults, strict=True))
    assert all((shown == faults[0][1]).all() for _, shown in faults), "the participant sees one pause screen for all"
    assert "1 of 5 trials usable, and 2 on some channels; 2 gaps" in told and "5 of 5 trials usable; no gaps" in told
    emg = score(study).emg
    assert emg["corrugator_log_ratio"].notna().tolist() == [False, False, False, False, True]
    assert emg["zygomaticus_log_ratio"].notna().tolist() == [False, False, True, True, True]


def test_a_camera_and_a_port_that_are_unplugged(tmp_path, start, port):
    camera, spare = numbered_clip(tmp_path / "camera.mp4", 0.5), tmp_path / "spare.mp4"
    rig = {"devices": {"camera": {"kind": "face", "webcam": camera}}, "triggers": [{"serial": port.path}]}
    session = start(make_study(tmp_path, [block(SLOW)], rig), "--autopilot")
    fault_in_trial(session, 1, "camera", lambda: camera.rename(spare), lambda: spare.rename(camera))
    fault_in_trial(session, 2, str(port.path), port.unplug, port.plug_in)
    told = session.finish()
    port.unplug()
    assert "2 of 3 trials usable; 1 gap" in told and "NOT sent" in told
    assert list(port.data) == [marker["code"] for marker in session.journal("marker") if marker["sent"]]
    assert {path.name for path in session.run_folder.glob("*.mkv")} == {"camera.mkv", "camera-2.mkv"}


@pytest.fixture
def small_disk(tmp_path):
    folder = tmp_path / "disk"
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", folder]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("this user may not mount a small disk")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def test_a_disk_that_fills_loses_nothing_once_there_is_room_again(small_disk, start, amplifier):
    devices = {"emg": {"kind": "emg", "lsl": amplifier().name}, "camera": {"kind": "face", "simulated": True}}
    study = make_study(small_disk, [block([*SLOW, {"likert": {"name": "v"}}])], {"devices": devices}, pictures=2)
    session = start(study, "--autopilot")
    session.event("stimulus_on")
    subprocess.run(["dd", "if=/dev/zero", f"of={small_disk / 'filler'}", "bs=1M"], capture_output=True)
    filled_at = time.monotonic()
    session.says("ALARM  disk: No space left")
    assert time.monotonic() - filled_at < TOLD_WITHIN and shutil.disk_usage(small_disk).free < 10**6
    session.says("Paused, until the alarm clears")
    (small_disk / "filler").unlink()
    told = session.finish()
    assert told.count("2 of 2 trials usable; no gaps") == 2 and "note" not in told
    assert score(study).trials["v"].notna().all()
    assert (np.diff(Session(session.folder).runs()[0].recordings()["emg"].channel("index")) == 1).all()


def test_no_start_until_samples_are_on_disk(tmp_path, start, amplifier):
    source, camera = amplifier(state="stalled"), tmp_path / "camera.mp4"
    devices = {"emg": {"kind": "emg", "lsl": source.name}, "camera": {"kind": "face", "webcam": camera}}
    study = make_study(tmp_path, rig={"devices": devices}, pictures=1)
    session = start(study, "--autopilot", terminal=True)
    session.says("no samples have come yet")
    source.set("well")
    session.says("Hz, 3 channels")
    session.says("the camera gives no picture")
    assert not session.journal("event")
    numbered_clip(tmp_path / "late.mp4", 1).rename(camera)
    session.finish()
    signals = Session(session.folder).runs()[0].recordings()
    assert all(stream.times[0] < signals.events[0].time for stream in signals) and len(signals) == 2


@pytest.mark.parametrize(("fault", "told"), [("absent", "no LSL stream has name"), ("clock", "off the LSL clock")])
def test_a_stream_that_is_absent_or_on_the_wrong_clock_stops_the_start(tmp_path, start, amplifier, fault, told):
    name = unique("amp") if fault == "absent" else amplifier(unix_time=True).name
    rig = {"devices": {"emg": {"kind": "emg", "lsl": name}}, "wait_seconds": 1 if fault == "absent" else 30}
    study = make_study(tmp_path, rig=rig)
    output = start(study, "--autopilot").finish(1)
    assert told in output and "No trial was begun" in output and "add --rig simulated" in output
    assert not study.sessions() and not study.roster.read()


def test_a_short_loss_is_told_and_pauses_the_session(tmp_path, start, amplifier):
    source = amplifier()
    study = make_study(tmp_path, [block(SLOW)], {"devices": {"emg": {"kind": "emg", "lsl": source.name}}}, pictures=2)
    session = start(study, "--autopilot")

    def lose():
        source.set("stalled")
        time.sleep(0.3)  # the length of the loss
        source.set("well")

    assert "samples were lost" in fault_in_trial(session, 1, "emg/link", lose, lambda: None)[0]
    assert "1 of 2 trials usable; 1 gap" in session.finish()


def test_a_stalled_window_and_lost_sound_are_on_the_trials_record(tmp_path, start, sound):
    study = make_study(tmp_path, [block(["stimulus"], "clips")], {"audio": "default", "wait_seconds": 1})
    numbered_clip(tmp_path / "manifests" / "a.mp4", 5, beeps=[0])
    write(tmp_path / "manifests" / "clips.csv", "file,id\na.mp4,1\na.mp4,2")
    session = start(study, "--autopilot", sound=sound)
    session.event("stimulus_on")
    os.kill(session.pid("window"), signal.SIGSTOP)
    time.sleep(1)  # the length of the stall
    os.kill(session.pid("window"), signal.SIGCONT)
    sound.freeze()
    told = session.finish(1)
    assert "ALARM  sound" in told and "sound dropouts" in told
    (trial,) = score(study).trials.to_dict("records")
    # Of the stall's 30 frames, the decoder may still show every fourth, and the last few, as it catches up.
    assert trial["late_flips"] >= 1 and trial["dropped_frames"] >= 18 and trial["sound_dropouts"] >= 1
    assert trial["frames_shown"] + trial["dropped_frames"] == pytest.approx(150, abs=1)


def test_a_board_that_is_unplugged_is_opened_again(tmp_path, start, cleanup):
    cyton = Cyton(tmp_path / "dongle")
    cleanup.callback(cyton.unplug)
    board = {
        "kind": "emg",
        "brainflow": {"board": "CYTON_BOARD", "serial_port": cyton.path},
        "channels": {2: "corrugator"},
    }
    study = make_study(tmp_path, [block(SLOW)], {"devices": {"emg": board}}, pictures=2)
    session = start(study, "--autopilot")
    fault_in_trial(session, 1, "emg", cyton.unplug, cyton.plug_in)
    assert "1 of 2 trials usable; 1 gap" in session.finish()
    assert Session(session.folder).runs()[0].recordings()["emg"].channel("corrugator").std() == pytest.approx(
        20, rel=0.1
    )
