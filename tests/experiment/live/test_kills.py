"""`kill -9` loses no finished trial, and next to no signal."""

import os
import random
import signal
import time
from collections import Counter
from contextlib import suppress
from itertools import pairwise, product

import numpy as np
import pytest
import pyxdf

from affectrig import Session
from affectrig_analysis import score
from tests.lab import wait_until
from tests.lab.amplifier import other_clock
from tests.lab.monitor import Monitor, flip_of, own_seconds
from tests.lab.probes import photodiode
from tests.lab.stimuli import bar_points, numbered_clip
from tests.lab.studies import block, make_study, write

TRIAL = [
    {"baseline": 0.6},
    {"stimulus": {"seconds": 0.6, "rate": "valence"}},
    {"likert": {"name": "valence"}},
    {"rest": 0.5},
]
PHASES = ("pulse/1/3", "instructions_on", "baseline_on", "stimulus_on", "likert_on", "rest_on")
FATAL = ("all", "supervisor", "window")
HELPERS = ("recorder", "camera video", "eeg board", "stand-ins")
MOST_LOST = 0.25


def rig(amplifier, board=False):
    devices = {
        "emg": {"kind": "emg", "lsl": amplifier.name},
        "camera": {"kind": "face", "simulated": True, "size": [160, 120]},
    }
    extra = {"eeg": {"kind": "eeg", "brainflow": "SYNTHETIC_BOARD"}, "fnirs": {"kind": "fnirs", "simulated": True}}
    return {"devices": devices | (extra if board else {})}


def kill(session, victim):
    with suppress(ProcessLookupError):
        if victim == "all":
            session.kill_all()
        else:
            os.kill(session.pid(victim), signal.SIGKILL)
    return time.monotonic()


def check_saved_until(session, killed_at):
    signals = Session(session.folder).runs()[-1].recordings()
    assert all(killed_at - signals[name].times[-1] < MOST_LOST for name in ("emg", "camera"))
    assert (np.diff(signals["emg"].channel("index")) == 1).all()


def check_whole(study, kills):
    """Every trial was begun once, in the planned order, and each that ended has its answer and its signal."""
    (session,) = study.sessions()
    results = score(study)
    trials, planned = results.trials, session.info.plan.trials
    assert trials["stimulus"].tolist() == [trial.stimulus_id for trial in planned]
    assert (trials["status"] == "interrupted").sum() <= kills
    complete = trials["status"] == "complete"
    assert trials.loc[complete, "valence"].notna().all()
    assert results.emg.loc[complete, "corrugator_log_ratio"].notna().all()
    return trials


def resume_chain(tmp_path, start, amplifier, cases):
    study = make_study(tmp_path, [block(TRIAL)], rig(amplifier()), pictures=len(cases) + 1)
    rebooted = other_clock(-30) or pytest.skip("this system allows no time namespace")
    expected = []
    for number, (victim, phase) in enumerate(cases):
        # After a reboot the clock starts again, so later runs bear earlier times.
        reboot = rebooted if number == len(cases) - 1 else ()
        session = start(study, "--autopilot", *(["--resume"] if study.sessions() else []), prefix=reboot)
        session.event(phase)
        killed_at = kill(session, victim)
        session.finish(None)
        if session.folder.exists():
            check_saved_until(session, killed_at - 30 * bool(reboot))
        if phase not in PHASES[:2]:
            expected.append("complete" if phase == "rest_on" else "interrupted")
    told = start(study, "--autopilot", "--resume").finish()
    assert "is not shown again" in told
    trials = check_whole(study, len(cases))
    assert trials["status"].tolist() == expected + ["complete"] * (len(trials) - len(expected))
    return study


def test_a_kill_during_a_stimulus_is_resumed(tmp_path, start, amplifier):
    resume_chain(tmp_path, start, amplifier, [("all", "stimulus_on")])


@pytest.mark.soak
def test_a_kill_in_each_phase_is_resumed_in_the_same_order(tmp_path, start, amplifier):
    study = resume_chain(tmp_path, start, amplifier, list(zip(FATAL * 2, PHASES, strict=True)))
    start(study, "--autopilot", "--resume", "--repeat-interrupted").finish()
    trials = score(study).trials
    assert trials.loc[trials["attempt"] == 2, "trial"].tolist() == [1, 2, 3]
    assert trials.groupby("trial")["status"].last().eq("complete").all()


@pytest.mark.soak
def test_each_fatal_kill_in_each_phase(tmp_path, start, amplifier):
    resume_chain(tmp_path, start, amplifier, list(product(FATAL, PHASES)))


@pytest.mark.parametrize(
    "cases",
    [
        pytest.param(list(zip(HELPERS[:3], PHASES[2:5], strict=True)), id="short"),
        pytest.param(list(product(HELPERS, PHASES[2:])), id="each", marks=pytest.mark.soak),
    ],
)
def test_a_killed_helper_is_replaced_while_the_session_goes_on(tmp_path, start, amplifier, cases):
    study = make_study(tmp_path, [block(TRIAL)], rig(amplifier(), board=True), pictures=3 * len(cases) + 3)
    session, kills = start(study, "--autopilot"), []
    for number, (victim, phase) in enumerate(cases):
        session.event(f"{phase}/pictures/{3 * number + 1}/")
        before = session.pid(victim)
        kills.append((victim, kill(session, victim)))
        wait_until(lambda victim=victim, before=before: session.pid(victim) != before)
    told = session.finish()
    assert all(f"The {victim} process died" in told for victim, _ in cases)
    trials = check_whole(study, 0)
    signals = Session(session.folder).runs()[0].recordings()
    assert (np.diff(signals["emg"].channel("index")) == 1).all(), "the spare recorder misses no sample"
    assert len(signals["emg"].segments) == 1
    files = [pyxdf.load_xdf(path)[0] for path in Session(session.folder).runs()[0].files("streams*.xdf")]
    assert len(files) == 1 + Counter(victim for victim, _ in cases)["recorder"]
    marked = {
        v for file in files for s in file if s["info"]["name"] == ["affectrig-events"] for (v,) in s["time_series"]
    }
    assert marked == {event.value for event in signals.events}
    for victim, killed_at in kills:
        if name := {"camera video": "camera", "eeg board": "eeg"}.get(victim):
            times = signals[name].times
            assert killed_at - times[times < killed_at].max() < MOST_LOST and times[-1] > trials["onset"].max()


@pytest.mark.parametrize("phase", [pytest.param(phase, marks=pytest.mark.soak) for phase in PHASES[:2]])
@pytest.mark.parametrize("victim", HELPERS)
def test_a_helper_killed_before_the_first_trial_is_replaced(tmp_path, start, amplifier, victim, phase):
    study = make_study(tmp_path, [block(TRIAL)], rig(amplifier(), board=True))
    session = start(study, "--autopilot")
    session.event(phase)
    kill(session, victim)
    assert f"The {victim} process died" in session.finish()
    check_whole(study, 0)


def test_flips_never_wait_for_a_hung_camera_or_recorder(tmp_path, start, make_screen, amplifier):
    study = make_study(tmp_path, [block([{"baseline": 0.5}, "stimulus"], "clips")], rig(amplifier()))
    numbered_clip(tmp_path / "manifests" / "a.mp4", 8)
    write(tmp_path / "manifests" / "clips.csv", "file\na.mp4")
    screen = make_screen((320, 240))
    monitor = Monitor(tmp_path, bar_points(screen.size), hz=60)
    session = start(study, "--autopilot", screen=screen, prefix=monitor.prefix)
    onset = session.event("stimulus_on")["time"]
    for victim in ("camera video", "recorder"):
        os.kill(session.pid(victim), signal.SIGSTOP)
    told = session.finish()
    flips = monitor.flips()
    clip = flips[flip_of(flips, onset) : flip_of(flips, session.event("stimulus_off")["time"]) + 1]
    # A busy machine drops frames too, so only the time that the window itself let pass counts against it.
    waits = np.array([own_seconds(*pair) for pair in pairwise(clip)])
    assert waits.max() < 0.5 and np.maximum(waits - 1 / 30, 0).sum() < 1
    frames_with_a_flip = {int((flip.shown - onset) * 30) for flip in clip}
    assert clip[-1].returned - onset > 7.9 and len({flip.lit for flip in clip}) > 0.85 * len(frames_with_a_flip)
    assert "The recorder process died" in told and "The camera video process died" in told
    assert score(study).emg["corrugator_log_ratio"].notna().all()


@pytest.mark.parametrize("kills", [1, pytest.param(50, marks=pytest.mark.soak)])
def test_kills_at_random_moments_lose_no_finished_trial(tmp_path, start, screen, amplifier, kills):
    """A trial counts as finished once a photodiode has seen its closing rest, which is white."""
    rng, source = random.Random(kills), amplifier()
    trial = [
        {"baseline": 0.3},
        {"stimulus": {"seconds": 0.8, "degrees": 5, "rate": "arousal"}},
        TRIAL[2],
        {"rest": {"seconds": 0.3, "background": "white"}},
    ]
    settings = rig(source) | {"screen": {"width_cm": 40, "distance_cm": 60}}
    clip = numbered_clip(tmp_path / "clip.mp4", 1)
    for number in range(kills):
        study = make_study(tmp_path / str(number), [block(trial)], settings)
        write(study.folder / "manifests" / "pictures.csv", f"file\np1.png\np2.png\n{clip}")
        session, eye = start(study, "--autopilot"), photodiode(screen, [(10, 10)])
        session.wait_for("process", name="camera video")
        if rng.random() < 0.85:  # the others strike while the devices start
            session.wait_for("display")
        time.sleep(rng.uniform(0, 7 if session.journal("display") else 3))
        victim = rng.choice([*FATAL, "all", "recorder", "camera video"])
        killed_at = kill(session, victim)
        session.finish(None)
        finished = sum(lit for time, lit in eye.stop() if time < killed_at)
        if victim in FATAL and session.journal("trial_start") and len(session.journal("trial_end")) < 3:
            check_saved_until(session, killed_at)
        start(study, "--autopilot", *(["--resume"] if study.sessions() else [])).finish()
        trials = check_whole(study, int(victim in FATAL))
        assert (trials["status"][:finished] == "complete").all(), (number, victim)
