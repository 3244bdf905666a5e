"""Each ready protocol with sounds, words or timed events, shortened: a real window, real keys, a null sink and ptys."""

import time

import numpy as np
import pytest

from affectrig.study import Study
from affectrig_analysis import score
from tests.lab.monitor import Monitor, flip_of
from tests.lab.port import Port
from tests.lab.probes import microphone, sound_onsets
from tests.lab.stimuli import numbered_clip, picture, tone
from tests.lab.studies import affectrig, block, make_study, shortened, write


def test_priming_repeats_its_practice_gives_feedback_and_counts_frames(tmp_path, start, make_screen):
    changes = {r"rest: \[0.8, 1.2\]": "rest: 0.2", "fixation: 0.5": "fixation: 0.2", "seconds: 2,": "seconds: 4,"}
    study = shortened(tmp_path / "s", "priming", changes)
    words = "text,label,prime,congruence,key\ngood,positive,MMMMMM,congruent,j\nbad,negative,MMMMMM,incongruent,f"
    for name in ("priming", "priming-practice"):
        write(study.folder / "manifests" / f"{name}.csv", words)
    screen = make_screen((320, 240))
    monitor = Monitor(tmp_path, [(x, 120) for x in range(135, 146)], 60)  # only the wide prime reaches these
    session, keys = start(study, screen=screen, prefix=monitor.prefix), {"good": "j", "bad": "f"}
    pressed = []

    def respond(count, how="right"):
        word = session.event("stimulus_on", count)["value"].rpartition("/")[2]
        if how != "not at all":
            key = keys[word] if how == "right" else {"j": "f", "f": "j"}[keys[word]]
            time.sleep(0.2)
            before = time.monotonic()
            screen.press("x", key)
            pressed.append((before, session.wait_for("answer", count)["time"], time.monotonic()))

    session.leave_instructions()
    respond(1, "wrongly")
    respond(2, "not at all")
    session.leave_instructions(2)
    respond(3)
    respond(4)
    session.leave_instructions(3)
    for count, how in enumerate(("right", "wrongly", "right", "right"), 5):
        respond(count, how)
    told = session.finish()

    assert "practice has ended: its criterion was met" in told and "8 of 8 complete" in told
    attempts = study.session("01").attempts()
    assert [[a.trial.steps[i].say for i in a.onsets if i in (4, 5)] for a in attempts[:4]] == [
        ["Wrong"],
        ["Too slow"],
        [],
        [],
    ]
    assert [a.answers["target_correct"] for a in attempts] == ["no", "no", "yes", "yes", "yes", "no", "yes", "yes"]
    assert attempts[1].answers["target"] is None and attempts[1].duration == pytest.approx(4, abs=0.3)
    for attempt, (before, logged, after) in zip([attempts[0], *attempts[2:]], pressed, strict=True):
        assert before < logged < after and attempt.onset + attempt.answers["target_rt"] == pytest.approx(
            logged, abs=1e-3
        )
    flips = monitor.flips()
    for attempt in attempts:
        first, after = flip_of(flips, attempt.onsets[1]), flip_of(flips, attempt.offsets[1])
        assert all(flip.lit for flip in flips[first:after]) and not flips[after].lit and after - first <= 3
        if max(flips[index + 1].asked - flips[index].shown for index in (first, after)) < 0.008:
            assert attempt.frames[1] == round(60 * (flips[after].shown - flips[first].shown))
    data = score(study, jobs=1).data
    assert data["target_accuracy"].tolist() == [1, 0, 1, 1] and data["repetition"].tolist() == [1, 1, 2, 2]
    assert data["target_rt"].notna().tolist() == [True, False, True, True] and data["target_rt_raw"].notna().all()


def test_startle_probes_are_heard_and_marked_at_their_events(tmp_path, start, screen, sound, port, amplifier):
    changes = {
        r"\[10, 14\]": "1.2",
        r"\[3, 5\]|\[4, 6\]": "[0.5, 0.9]",
        "seconds: 6": "seconds: 1.2",
        "repeat: 4": "repeat: 2",
    }
    study = shortened(tmp_path / "s", "startle", changes | {"baseline: 2": "baseline: 0.5"})
    rows = [f"{picture(study.folder / 'manifests' / f'{n}.png', size=(80 + n, 60)).name},negative" for n in range(4)]
    write(study.folder / "manifests" / "startle.csv", "\n".join(["file,label", *rows]))
    emg = {"kind": "emg", "lsl": amplifier(channels=("orbicularis", "corrugator"), rate=2000).name}
    write(study.folder / "rig.yaml", {"format": 1, "devices": {"emg": emg}, "triggers": [{"serial": port.path}]})
    ear, session = microphone(sound), start(study, sound=sound)
    session.leave_instructions()
    session.leave_instructions(2)
    told = session.finish()

    probes = [event for event in session.journal("event") if "during" in event]
    assert sorted(event["name"] for event in probes) == ["interval_probe", *["probe"] * 5] and "5 given" in told
    heard = sound_onsets(*ear.stop())
    assert len(heard) == 6 and abs(np.median(heard - [event["time"] for event in probes])) < 0.02
    marked = [(time, code) for time, code in port.received if code in (14, 22)]
    assert [code for _, code in marked] == [event["code"] for event in probes]
    assert all(event["time"] <= time for (time, _), event in zip(marked, probes, strict=True))
    results = score(study, jobs=1)
    data = results.data.set_index("probed")
    assert data.loc["picture", "probe_time"].between(0.5, 1.2).all() and np.isnan(data.loc["interval", "probe_time"])
    assert data.loc["picture", "startle_raw"].notna().all() and np.isnan(data.loc["interval", "startle_raw"])


def test_sounds_are_matched_in_loudness_rated_and_recalled(tmp_path, start, screen, sound):
    study = shortened(tmp_path / "s", "sounds", {"baseline: 3": "baseline: 0.5", r"rest: \[4, 6\]": "rest: 0.2"})
    tone(study.folder / "manifests" / "loud.wav", 2.5, db=-6)
    tone(study.folder / "manifests" / "soft.flac", 2.5, db=-35, rate=22_050, channels=1)
    write(study.folder / "manifests" / "sounds.csv", "file,label\nloud.wav,negative\nsoft.flac,positive")
    write(study.folder / "rig.yaml", {"format": 1})
    ear, session = microphone(sound), start(study, sound=sound)
    session.leave_instructions()
    for count in (1, 2):
        session.answer("stimulus_on", "sleep", 0.6, "mousemove", 650, 500, count=count)
        session.answer("likert_on", "key", 7, "Return", count=count)
    session.leave_instructions(2)
    for count in (1, 2):
        session.answer("text_on/recall", "key", "space", count=count)
        session.answer("stimulus_on/recall", "sleep", 0.6, "mousemove", 400, 150, count=count)
    session.finish()

    (times, values), onsets = ear.stop(), [event["time"] for event in session.journal("event", value="stimulus_on")]
    assert abs(np.median(sound_onsets(times, values, level=0.01, quiet=0.5) - onsets)) < 0.02
    # A sine of 997 Hz in both channels has as many LUFS as its peak has decibels (EBU Tech 3341).
    peaks = [np.percentile(np.abs(values[(times > onset) & (times < onset + 2.5)]), 99) for onset in onsets]
    assert 20 * np.log10(peaks) == pytest.approx([-26] * 4, abs=0.3)
    data = score(study, jobs=1).data
    assert data["liking"].tolist() == [7, 7] and (data[["valence_online_mean", "arousal_recall_mean"]] > 7).all(
        axis=None
    )


def test_conditioning_pulses_only_its_cue_and_only_once_it_is_armed(tmp_path, start, screen, port, cleanup):
    changes = {
        r"\[10, 14\]": "0.2",
        "seconds: 6|stimulus: 6": lambda found: found[0][:-1] + "0.6",
        "repeat: 8": "repeat: 4",
    }
    study = shortened(
        tmp_path / "s", "fear-conditioning", changes | {"baseline: 2": "baseline: 0.2", "stimulus: 2": "stimulus: 0.3"}
    )
    for name, colour in (("a", "red"), ("b", "blue")):
        picture(study.folder / "stimuli" / "cues" / f"{name}.jpg", colour)
    shock = Port(tmp_path / "shock")
    cleanup.callback(shock.unplug)
    stimulator = {"serial": shock.path, "code": 128, "pulse_ms": 200, "min_interval": 0.5}
    rig = {"format": 1, "audio": "none", "triggers": [{"serial": port.path}], "stimulators": {"shock": stimulator}}
    write(study.folder / "rig.yaml", rig)
    assert "is not armed" in start(study).finish(code=1) and not study.sessions()

    session = start(study, terminal=True)
    session.says("Press a to arm")
    session.type("y")
    session.type("a")
    session.says("Really arm")
    assert not session.journal("confirmed")
    session.type("y")
    session.says("Press y to start")
    session.type("y")
    session.leave_instructions()
    for count in (1, 2):
        session.answer("vas_on", "key", "Right", "Return", count=count)
    session.leave_instructions(2)
    session.finish()

    attempts = [a for a in study.session("01").attempts() if a.trial.events]
    assert [(a.trial.block, a.trial.stimulus.label, a.trial.conditions["us"]) for a in attempts] == [
        ("acquisition", "threat", "yes")
    ] * 3
    assert all("late" in reason for a in attempts for reason in a.dropped_events.values())  # only on a busy machine
    given = [attempt for attempt in attempts if attempt.events]
    assert given and set(shock.data) == {0, 128} and len(shock.pulses()) == len(given) == port.data.count(14)
    for attempt, (rose, fell) in zip(given, shock.pulses(), strict=True):
        assert attempt.events["us"].onset - attempt.onset == pytest.approx(0.4, abs=0.021)
        assert attempt.onset + 0.4 <= rose and attempt.onset + 0.6 <= fell
    assert score(study, jobs=1).data["us_time"].count() == len(given)


def test_an_induction_ends_on_its_answer_and_a_resume_does_not_take_it_up_again(tmp_path, start, screen):
    study = shortened(tmp_path / "s", "mood-induction", {"fixation: 1": "fixation: 0.1"})
    for name in ("sad_1", "sad_2", "sad_3", "sad_4", "neutral_1", "neutral_2", "cheerful"):
        numbered_clip(study.folder / "stimuli" / "films" / f"{name}.mp4", 0.5, size=(64 + 2 * len(name), 48))
    first = start(study)
    first.leave_instructions()
    first.answer("likert_on/before", "key", 8, "Return")
    first.leave_instructions(2)
    first.answer("likert_on/induction", "key", 6, "Return")
    first.answer("likert_on/induction", "key", 7, "Return", count=2)
    first.event("likert_on/after")
    first.kill_all()

    second = start(Study(study.folder), "--resume", "--repeat-interrupted")
    second.leave_instructions()
    second.answer("likert_on/after", "key", 9, "Return")
    second.answer("likert_on/repair", "key", 2, "Return")
    assert "5 of 5 complete" in second.finish() and not second.journal("block_end")
    shown = [attempt.trial.stimulus_id for attempt in study.session("01").attempts() if attempt.trial.stimulus]
    assert shown == ["sad_1", "sad_2", "cheerful"] and "5 of 5" in affectrig("participants", "list", study.folder)
    assert score(study, jobs=1).data.query("excluded == ''")["sad"].tolist() == [8, 6, 7, 9]


def test_an_induction_that_has_met_its_criterion_repeats_no_interrupted_trial(tmp_path, start, screen):
    induction = block([{"stimulus": 0.2}, {"likert": {"name": "sad"}}], until={"sad": {"at_least": 7}})
    study = make_study(tmp_path / "s", [induction, {"name": "after", "trial": [{"likert": {"name": "calm"}}]}])
    first = start(study)
    first.leave_instructions()
    first.event("likert_on")
    first.kill_all()
    second = start(study, "--resume")
    second.leave_instructions()
    second.answer("likert_on", "key", 8, "Return")
    second.event("likert_on/after")
    second.kill_all()
    third = start(study, "--resume", "--repeat-interrupted")
    third.leave_instructions()
    assert third.wait_for("trial_start")["block"] == "after"
    third.answer("likert_on/after", "key", 5, "Return")
    assert "Its block has met its criterion" in third.finish()


def test_a_resume_says_that_a_block_cut_off_in_its_last_trial_missed_its_criterion(tmp_path, start, screen):
    induction = block([{"stimulus": 0.2}, {"likert": {"name": "sad"}}], until={"sad": {"at_least": 7}})
    study = make_study(tmp_path / "s", [induction, {"name": "after", "trial": [{"blank": 0.2}]}], pictures=2)
    first = start(study)
    first.leave_instructions()
    first.answer("likert_on", "key", 3, "Return")
    first.event("likert_on", 2)
    first.kill_all()
    second = start(study, "--resume")
    second.leave_instructions()
    assert "pictures has ended: its criterion was NOT met (sad was 3)" in second.finish()
