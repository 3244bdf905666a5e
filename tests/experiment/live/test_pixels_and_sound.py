"""What really reaches the screen and the speaker. How precisely it does is measured in benchmarks/."""

import numpy as np
import psutil
import pytest
from PIL import Image

from affectrig import Session
from tests.lab import FAULTS, needs_faults, wait_until
from tests.lab.probes import microphone, photodiode, sound_onsets
from tests.lab.stimuli import bar_points, frames_seen, numbered_clip
from tests.lab.studies import block, make_study, write


def clip_study(folder, names, trial, **rig):
    study = make_study(folder, [block(trial, "clips", order="listed")], {"audio": "default"} | rig)
    write(folder / "manifests" / "clips.csv", "file,id\n" + "\n".join(f"{n}.mp4,{i}" for i, n in enumerate(names)))
    return study


@pytest.mark.parametrize("seconds", [3, pytest.param(196, marks=pytest.mark.soak)])
def test_clips_show_their_frames_on_time_and_are_silent_before(tmp_path, start, screen, sound, seconds):
    variable = np.cumsum([0, *np.tile([1 / 15, 1 / 15, 1 / 30, 1 / 30], 5 * seconds)])[:-1]
    rates = {"24": 24, "25": 25, "29.97": 30000 / 1001, "30": 30}
    times = {name: np.arange(round(seconds * fps)) / fps for name, fps in rates.items()} | {"variable": variable}
    for name, stamps in times.items():
        path = tmp_path / "manifests" / f"{name}.mp4"
        numbered_clip(path, seconds, rates.get(name, 30), beeps=[0, seconds - 0.5], times=stamps)
    study = clip_study(tmp_path, times, [{"baseline": 0.7}, "stimulus"])
    eye, ear = photodiode(screen, bar_points(screen.size)), microphone(sound)
    session = start(study, "--autopilot", sound=sound)
    session.finish(seconds=5 * seconds + 100)
    changes, beeps = eye.stop(), sound_onsets(*ear.stop())
    errors, quiet_since = [], 0
    for attempt, (name, stamps) in zip(Session(session.folder).attempts(), times.items(), strict=True):
        seen = frames_seen([c for c in changes if attempt.onset - 0.2 < c[0] < attempt.offset + 0.2])
        assert list(seen) == sorted(seen) and len(seen) > 0.9 * len(stamps), name
        assert attempt.frames_shown + attempt.dropped_frames == pytest.approx(len(stamps), abs=1)
        assert len(seen) == pytest.approx(attempt.frames_shown, rel=0.03)
        lateness = [time - attempt.onset - stamps[number] for number, time in seen.items()]
        assert np.abs([np.median(lateness[:30]), np.median(lateness[-30:])]).max() < 1 / 60, name
        assert attempt.duration == pytest.approx(seconds, abs=2 / rates.get(name, 30)), name
        heard = beeps[(beeps > quiet_since) & (beeps < attempt.offset)] - attempt.onset
        quiet_since = attempt.offset + 0.2
        assert heard[0] > -0.04, "the preloading and the baseline are silent"
        errors += [heard[0], heard[-1] - (seconds - 0.5)]
    assert np.median(np.abs(errors)) < 0.01
    assert seconds < 10 or np.abs(errors).max() < 2 / 30, "no long clip ends two frames apart from its sound"


def test_a_picture_is_upright_undistorted_and_of_the_size_asked_for(tmp_path, start, screen):
    blocks = [
        block([{"stimulus": 2}], "full"),
        block([{"stimulus": {"seconds": 2, "degrees": 10}}, {"blank": 2}], "sized"),
    ]
    rig = {"screen": {"width_cm": 40, "distance_cm": 57.15, "patch": {"corner": "bottom-right", "pixels": 30}}}
    study = make_study(tmp_path, blocks, rig)
    lying, exif = Image.new("RGB", (200, 100), (0, 0, 255)), Image.Exif()
    lying.paste((255, 0, 0), (0, 0, 100, 100))
    exif[0x0112] = 6  # to be turned clockwise, which puts the red half on top
    lying.save(tmp_path / "manifests" / "turned.jpg", exif=exif, quality=95)
    for name in ("full", "sized"):
        write(tmp_path / "manifests" / f"{name}.csv", "file\nturned.jpg")
    session = start(study, "--autopilot")
    for name, box in (("full", (250, 0, 550, 600)), ("sized", (350, 200, 450, 400))):
        session.event(f"stimulus_on/{name}")
        shown = screen.picture()
        assert shown[570:, 770:].min() == 255 and not shown[569, 770:].any()
        shown[570:, 770:] = 0
        assert Image.fromarray(shown).getbbox() == box
        assert shown[250, 400, 0] > 240 and shown[350, 400, 2] > 240
    session.event("blank_on")
    assert not screen.picture().any()
    session.finish()


@needs_faults
def test_unusual_stimuli_reach_the_screen_and_play_to_their_end(tmp_path, start, screen, sound):
    files = [
        "mirrored-clip/study/quad_mirror.mp4",
        "pictures/study/anim.gif",
        "sound-layout-change/study/layout_change.mkv",
        "sound-outlasts-picture/study/still_music.mp4",
    ]
    study = make_study(tmp_path, [block([{"stimulus": 4}], "clips", order="listed")], {"audio": "default"})
    write(tmp_path / "manifests" / "clips.csv", "\n".join(["file", *(str(FAULTS / file) for file in files)]))
    session = start(study, "--autopilot", sound=sound)
    session.event("stimulus_on", count=4)
    assert screen.picture()[200, 100] == pytest.approx((200, 40, 40), abs=6)
    session.finish()
    attempts = Session(session.folder).attempts()
    assert [attempt.status for attempt in attempts] == ["complete"] * 4
    assert [attempt.duration for attempt in attempts] == pytest.approx([1.52, 4, 2, 4], abs=0.4)
    assert attempts[1].frames_shown > 4


def test_a_size_that_does_not_fit_is_refused_before_the_first_trial(tmp_path, start):
    blocks = [block(), block([{"stimulus": {"seconds": 1, "degrees": 60}}]) | {"name": "large"}]
    study = make_study(tmp_path, blocks, {"screen": {"width_cm": 40, "distance_cm": 57}})
    assert "the window has room for 800 × 600" in start(study, "--autopilot").finish(1) and not study.sessions()


def test_a_real_session_never_plays_mute_unasked(tmp_path, start):
    numbered_clip(tmp_path / "manifests" / "a.mp4", 1, beeps=[0])
    study = clip_study(tmp_path, ["a"], ["stimulus"], audio="unplugged headphones")
    assert "'audio: none' in rig.yaml" in start(study).finish(1)
    assert not study.sessions() and not study.roster.read()


@pytest.mark.parametrize("clips", [50, pytest.param(300, marks=pytest.mark.soak)])
def test_files_threads_and_memory_stay_flat_over_many_clips(tmp_path, start, sound, clips):
    numbered_clip(tmp_path / "manifests" / "a.mp4", 0.5, size=(640, 480), beeps=[0])
    study = clip_study(tmp_path, ["a"] * clips, [{"stimulus": 0.1}, {"blank": 0.1}])
    session, readings = start(study, "--autopilot", sound=sound), []
    window = psutil.Process(session.wait_for("process", name="window")["pid"])
    for number in range(10, clips):
        wait_until(lambda number=number: len(session.journal("trial_start")) >= number)
        readings.append((window.num_fds(), window.num_threads(), window.memory_info().rss / 1e6))
    session.finish()
    files, threads, megabytes = np.median(readings[-10:], axis=0) - np.median(readings[:10], axis=0)
    assert files <= 2 and threads <= 6 and megabytes < (30 if clips > 100 else 60)
