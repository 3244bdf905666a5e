"""Tests the microphone and the `speak` step, with a null sink's monitor as the microphone."""

import os
import signal
import subprocess
import time

import numpy as np
import pytest
import soundfile

from affectrig import UserError
from affectrig_analysis import score
from affectrig_experiment.launch.checking import check_study
from affectrig_hardware import lsl
from tests.lab import DATA, needs_faces, wait_until
from tests.lab.stimuli import tone
from tests.lab.studies import block, make_study, table

MICROPHONE = {"mic": {"kind": "voice", "audio_input": "default"}}


def speak(seconds=None, **keys):
    return {"speak": {"name": "account", "text": "Describe how you feel.", "seconds": seconds} | keys}


def mono_tone(path, seconds, peak=0.3):
    """At 200 Hz. A peak above 1 is clipped."""
    return tone(path, seconds, 20 * np.log10(peak), hz=200, channels=1)


@pytest.fixture
def play(sound, cleanup):
    """Plays a file into the sink."""

    def begin(path):
        process = subprocess.Popen(["paplay", "--latency-msec=30", path], env=os.environ | sound.environment)
        cleanup.callback(process.kill)
        return process

    return begin


@pytest.fixture
def hiss(tmp_path, play):
    soundfile.write(tmp_path / "hiss.wav", np.random.default_rng(0).normal(0, 3e-4, 8000 * 300), 8000)
    return play(tmp_path / "hiss.wav")


def test_only_the_steps_are_saved_and_the_onset_is_that_of_the_sound(tmp_path, start, sound, hiss):
    trial = [
        {"stimulus": 0.5},
        speak(1.5, countdown=True, during={"at": [0.4, 0.7], "sound": "tone.wav"}),
        {"rest": 0.3},
    ]
    study = make_study(tmp_path / "study", [block(trial)], {"devices": MICROPHONE, "audio": "default"}, pictures=5)
    mono_tone(study.folder / "tone.wav", 0.5)
    session = start(study, "--autopilot", sound=sound)
    assert "5 of 5 recordings usable" in session.finish()
    seconds = [soundfile.info(path).duration for path in session.folder.rglob("*.wav")]
    assert sum(seconds) == pytest.approx(7.5, abs=0.3)
    data = score(study).data
    assert np.median(np.abs(data["voice_onset"] - data["sound_time"])) < 0.01
    assert data["voice_pitch"].tolist() == pytest.approx([12] * 5, abs=0.1)


def test_a_kill_of_the_microphone_or_of_everything_loses_under_a_quarter_of_a_second(tmp_path, start, sound, hiss):
    study = make_study(tmp_path / "study", [{"name": "speech", "trial": [speak(60)]}], {"devices": MICROPHONE})
    session = start(study, "--autopilot", sound=sound)
    onset = session.event("speak_on")["time"]
    time.sleep(2)
    os.kill(session.pid("microphone"), signal.SIGKILL)
    session.wait_for("notice", text="The microphone process died")
    time.sleep(2)
    killed_at = lsl.now()
    session.kill_all()
    wait_until(lambda: not session.living())
    voice = study.session("01").runs()[0].recordings()["mic"]
    assert len(voice.sounds) >= 2 and len(voice.segments) == 1 and voice.times[0] == pytest.approx(onset, abs=0.002)
    assert killed_at - voice.times[-1] < 0.25
    assert soundfile.read(voice.sounds[-1][0])[0].std() > 1e-4


def test_silence_and_clipping_raise_alarms_and_a_voice_needs_its_own_consent(tmp_path, start, sound, play, screen):
    study = make_study(tmp_path / "study", [{"name": "speech", "trial": [speak()]}], {"devices": MICROPHONE})
    assert "--consent voice,share" in start(study, sound=sound).finish(code=1)
    session = start(study, "--consent", "voice", sound=sound, terminal=True)
    session.wait_for("alarm", subject="mic/silence")
    quiet = play(mono_tone(tmp_path / "quiet.wav", 120, 0.1 * np.sqrt(2)))
    session.wait_for("recovered", subject="mic/silence")
    session.says("level −20 dBFS")
    session.says("Press y")
    session.type("y")
    session.answer("instructions_on", "key", "space")
    session.event("speak_on")
    quiet.kill()
    play(mono_tone(tmp_path / "loud.wav", 1, 3))
    session.wait_for("alarm", subject="mic/clipping")
    session.wait_for("alarm", 2, subject="mic/silence")
    screen.press("space")
    session.wait_for("trial_end", status="complete")
    session.kill_all()
    refused = start(study, "--consent", "face,share", participant="02", sound=sound)
    refused.wait_for("notice", text="No consent to record the voice, so mic stays off")
    assert not refused.journal("process", name="microphone")


def test_a_speak_step_needs_a_microphone(tmp_path):
    with pytest.raises(UserError, match="the rig has no microphone"):
        check_study(make_study(tmp_path, [block([{"stimulus": 1}, speak(2)])]))
    with pytest.raises(UserError, match="only from a sound device"):
        check_study(make_study(tmp_path, rig={"devices": {"mic": {"kind": "voice", "lsl": "audio"}}}))


@needs_faces
@pytest.mark.soak
def test_a_spoken_answer_and_a_real_clip_as_the_camera_reach_the_tests(tmp_path, start):
    devices = {"mic": {"kind": "voice", "simulated": True, "record": "session"}}
    devices["camera"] = {"webcam": str(DATA / "stimuli" / "clips" / "face_20s.mp4")}
    trial = [{"baseline": 0.6}, {"stimulus": 0.6}, speak(1.2)]
    study = make_study(tmp_path / "study", [block(trial)], {"devices": devices}, pictures=4)
    for participant in ("01", "02", "03"):
        start(study, "--autopilot", participant=participant).finish()
    score(study)
    assert {"voice_pitch", "voice_onset", "face_valence_change", "lean_change"} <= set(
        table(study, "effects")["measure"]
    )
    assert len(study.session("01").runs()[0].recordings()["mic"].segments) == 1
