"""Repeated stimuli, shares of conditions, timed events, and trials and steps that depend on answers."""

import json
from collections import Counter
from itertools import groupby

import pytest

from affectrig.config.study_file import Block
from affectrig.errors import UserError
from affectrig.store.attempts import Attempt, Presented, read_attempts
from affectrig.store.event_logger import EventLogger
from affectrig_experiment.launch.checking import check_study
from affectrig_experiment.sequence.sequencer import Sequencer, SequenceRules, due_steps, pulses_given
from affectrig_experiment.simulation.sessions import simulate
from affectrig_hardware.outputs.stimulator import NO_REPLY, WRITE_FAILED
from tests.lab.stimuli import tone
from tests.lab.studies import block, make_study, write

SHOCK = {"stimulators": {"shock": {"serial": "COM4", "code": 128, "pulse_ms": 200}}, "audio": "default"}
US = {"at": "end", "pulse": "shock", "name": "us", "when": {"us": "yes", "label": "negative"}}
TARGET = {"stimulus": {"seconds": 2, "name": "Target", "keys": ["f", "j"], "correct": "f", "ends_on_key": True}}
SAD = {"likert": {"name": "sad"}}


def sessions(folder, blocks, people=1, pictures=2):
    return list(simulate(make_study(folder, blocks, SHOCK, pictures), people))


@pytest.mark.parametrize("order", ["shuffled", "mixed", "listed"])
def test_each_cue_is_reinforced_in_its_share_of_trials_in_an_order_of_its_own(tmp_path, order):
    trial = [{"stimulus": {"seconds": 6, "during": [US]}}]
    plans = [
        s.info.plan.trials
        for s in sessions(
            tmp_path, [block(trial, repeat=8, order=order, max_run=2, assign={"us": {"yes": 3, "no": 1}})], 6
        )
    ]
    for trials in plans:
        assert Counter((t.stimulus_id, t.conditions["us"]) for t in trials) == {
            ("p1", "yes"): 6,
            ("p1", "no"): 2,
            ("p2", "yes"): 6,
            ("p2", "no"): 2,
        }
        assert [(t.stimulus_id, t.conditions["us"]) for t in trials if t.events] == [("p2", "yes")] * 6
        assert [t.repetition for t in trials if t.stimulus_id == "p2"] == list(range(1, 9))
        assert max(len(list(run)) for _, run in groupby(t.stimulus_id for t in trials)) <= 2
    assert len({tuple(t.conditions["us"] for t in trials if t.stimulus_id == "p2") for trials in plans}) > 2


def test_no_run_of_a_label_is_too_long_across_rounds(tmp_path):
    for session in sessions(tmp_path, [block([{"stimulus": 1}], repeat=10, max_run=2)], 5, pictures=6):
        trials = session.info.plan.trials
        assert max(len(list(run)) for _, run in groupby(t.stimulus.label for t in trials)) == 2
        assert all(len({t.stimulus_id for t in trials[start : start + 6]}) == 6 for start in range(0, 60, 6))


def test_check_counts_the_shares_and_warns_of_pulses_that_the_limits_would_drop(tmp_path):
    trial = [{"stimulus": {"seconds": 2, "during": [US]}}]
    study = make_study(tmp_path, [block(trial, repeat=44, assign={"us": {"yes": 3, "no": 1}})], SHOCK, 2)
    told = "\n".join(check_study(study, participants=3))
    assert "is exact" in told and "99 times with us yes; 33 times with us no" in told
    assert "up to 33 pulses of shock" in told and "min_interval drops" in told and "timed events: us 14" in told


def test_probes_are_jittered_and_a_pulse_ends_with_its_cue(tmp_path):
    tone(tmp_path / "noise.wav", 0.05)
    during = [{"at": [3, 5], "sound": "noise.wav", "name": "probe"}, {"at": "end", "pulse": "shock", "code": 99}]
    (session,) = sessions(tmp_path, [block([{"stimulus": {"seconds": 6, "during": during}}], repeat=30)])
    delays = [attempt.events["probe"].onset - attempt.onset for attempt in session.attempts()]
    assert 3 <= min(delays) < 3.5 and 4.5 < max(delays) <= 5
    assert all(attempt.events["shock"].offset == pytest.approx(attempt.offset) for attempt in session.attempts())
    codes = {event["value"].partition("/")[0]: event["code"] for event in session.runs()[0].entries("event")}
    assert (codes["probe_on"], codes["shock_on"]) == (14, 99)


def test_recall_takes_each_stimulus_that_was_reached_once_and_without_its_events(tmp_path):
    trial = [{"stimulus": {"seconds": 1, "name": "seen", "keys": "f", "during": [{"at": 0.5, "pulse": "shock"}]}}, SAD]
    blocks = [
        block(trial, repeat=2, order="listed", until={"sad": {"at_least": 6}}),
        {"name": "again", "recall": "pictures"},
    ]
    (session,) = sessions(tmp_path, blocks, pictures=4)  # the second picture is the first negative one
    attempts = session.attempts()
    assert [(a.trial.stimulus_id, a.trial.recall) for a in attempts] == [
        ("p1", ""), ("p2", ""), ("p1", "valence"), ("p1", "arousal"), ("p2", "valence"), ("p2", "arousal"),
    ]  # fmt: skip
    assert not any(a.trial.events or a.answers for a in attempts[2:])
    assert [trial.key for trial in session.needed_plan(attempts).trials] == [a.trial.key for a in attempts]
    merged = [*attempts, *(Attempt("", t) for t in session.info.plan.trials if t.recall and t.stimulus_id == "p4")]
    assert [trial.key for trial in session.needed_plan(merged).trials] == [a.trial.key for a in merged]


def test_each_trial_is_in_the_journal_whole_before_its_first_flip_and_is_read_from_there(tmp_path):
    (session,) = sessions(
        tmp_path,
        [block([{"fixation": [1, 2]}, TARGET, {"text": {"say": "No", "frames": 3, "when": {"target_correct": "no"}}}])],
    )
    assert [attempt.trial for attempt in session.attempts()] == list(session.info.plan.trials)
    (run,) = session.runs()
    kinds = [item["type"] for item in run.entries() if item["type"] in ("choice", "trial_start")]
    assert kinds == ["choice", "trial_start"] * 2
    run.journal_path.write_text(run.journal_path.read_text().replace('"say": "No"', '"say": "Other"'))
    assert session.attempts()[0].trial.steps[2].say == "Other"


def run_block(folder, trial, answers, history=0, **settings):
    """Returns how many trials are shown to someone who gives these answers, and how the block ends."""
    settings = block(trial, **settings)
    (session,) = sessions(folder, [settings], pictures=4)
    slots, journal = session.info.plan.trials, []
    earlier = [Attempt("", slot, answers=answer) for slot, answer in zip(slots[:history], answers, strict=False)]
    criteria = {"pictures": Block.model_validate(settings).until}
    sequencer = Sequencer(
        slots[history:],
        SequenceRules(criteria, history=earlier),
        EventLogger(session.info.codes, journal.extend),
        float,
    )
    shown = history
    while sequencer.upcoming:
        sequencer.begin(sequencer.take()).answers |= answers[shown]
        sequencer.review("pictures")
        shown += 1
    (end,) = [item for item in journal if item["type"] == "block_end"]
    return shown, end["met"]


@pytest.mark.parametrize("history", [0, 2])
@pytest.mark.parametrize(
    ("until", "ratings", "expected"),
    [
        ({"sad": {"at_least": 7}}, [6, 7], (2, True)),
        ({"Sad": [8, 9]}, [7, None, 8], (3, True)),
        ({"sad": {"at_most": 2}}, [5, 5, None, 3], (4, False)),
        ({"sad": {"at_least": 7, "over": 2}}, [9, 4, 8, 6], (4, True)),
    ],
)
def test_a_block_ends_on_a_rating_also_if_a_run_died_just_after_it(tmp_path, until, ratings, expected, history):
    assert run_block(tmp_path, [{"stimulus": 1}, SAD], [{"sad": n} for n in ratings], history, until=until) == expected


@pytest.mark.parametrize(
    ("bounds", "responses", "expected"),
    [
        ({"at_least": 0.75}, "yynn" + "yyyn", (8, True)),
        ({"at_least": 0.75}, "nnyy" * 3, (12, False)),
        ({"at_least": 1, "over": 3}, "yyny" + "yy", (6, True)),
    ],
)
def test_practice_repeats_until_a_round_is_accurate_enough(tmp_path, bounds, responses, expected):
    answers = [{"Target_correct": {"y": "yes", "n": "no"}[letter]} for letter in responses]
    assert run_block(tmp_path, [TARGET], answers, repeat=3, until={"target_correct": bounds}) == expected


def test_steps_and_pulses_follow_the_answers_of_their_trial(tmp_path):
    punished = {"blank": {"seconds": 1, "during": [{"at": 0, "pulse": "shock", "when": {"target_correct": "no"}}]}}
    hurry = {"text": {"say": "Faster", "seconds": 1, "when": {"target_rt": {"at_least": 0.8}}}}
    (session,) = sessions(tmp_path, [block([TARGET, hurry, punished])])
    trial = session.info.plan.trials[0]
    slow = Attempt(
        "",
        trial,
        status="complete",
        reason="",
        onsets={0: 0, 2: 1},
        answers={"Target_correct": "yes", "Target_rt": 0.9},
    )
    wrong = Attempt(
        "",
        trial,
        status="complete",
        reason="",
        onsets={0: 0, 2: 1},
        answers={"Target_correct": "no", "Target_rt": None},
    )
    assert (list(due_steps(slow)), list(due_steps(wrong))) == ([0, 1, 2], [0, 2])
    crashed = Attempt("", trial, answers=wrong.answers)
    dropped = Attempt("", trial, answers=wrong.answers, dropped_events={"shock": "late"})
    assert [pulses_given([attempt])["shock"] for attempt in (slow, wrong, crashed, dropped)] == [0, 1, 1, 0]


def test_a_pulse_that_may_have_been_given_and_one_just_before_its_steps_flip_count_as_given(tmp_path):
    (session,) = sessions(tmp_path, [block(during(at=0, pulse="shock"))])
    trial, ended = session.info.plan.trials[0], {"reason": "the screen was blanked"}
    attempts = [
        Attempt("", trial, **ended, onsets={0: 0}, dropped_events={"shock": why}) for why in (NO_REPLY, WRITE_FAILED)
    ]
    attempts.append(Attempt("", trial, **ended, events={"shock": Presented(0, 0, 0.2)}))
    assert pulses_given(attempts)["shock"] == 3


@pytest.mark.parametrize(("seconds", "warns"), [(5, True), (5.1, False)])
def test_check_warns_of_pulses_that_are_exactly_min_interval_apart(tmp_path, seconds, warns):
    trial = [{"stimulus": {"seconds": seconds, "during": [{"at": 1, "pulse": "shock"}]}}]
    assert ("min_interval drops" in "\n".join(check_study(make_study(tmp_path, [block(trial)], SHOCK)))) == warns


def test_a_picture_that_only_a_key_ends_cannot_be_recalled(tmp_path):
    blocks = [block([{"stimulus": {"name": "seen", "keys": "f"}}]), {"name": "again", "recall": "pictures"}]
    with pytest.raises(UserError, match="cued recall has no duration"):
        check_study(make_study(tmp_path, blocks))


def during(**event):
    return [{"stimulus": {"seconds": [2, 3], "during": [event]}}]


@pytest.mark.parametrize(
    ("trial", "settings", "message"),
    [
        (during(at=2.5, pulse="shock"), {}, "could come at 2.5 s, and its step may end at 2 s"),
        (during(at="soon", pulse="shock"), {}, "is no time"),
        (during(at=1), {}, "either 'sound'"),
        (during(at=1, pulse="shok"), {}, "no such stimulator"),
        (during(at=1, sound="none.wav"), {}, "does not exist"),
        (during(at=1, sound="manifests/p1.png"), {}, "not a sound file"),
        (during(at=1, pulse="shock", name="stimulus"), {}, "a kind of step"),
        (during(at=1, pulse="shock", when={"label": "thret"}), {}, "label is never 'thret'"),
        (
            [*during(at=1, pulse="shock"), {"rest": {"seconds": 2, "during": {"at": 1, "pulse": "shock"}}}],
            {},
            "Rename this event",
        ),
        ([{"stimulus": 1}, {"likert": {"name": "a", "during": {"at": 1, "pulse": "shock"}}}], {}, "Give it seconds"),
        ([{"stimulus": {"seconds": 1, "frames": 3}}], {}, "either seconds or frames"),
        ([{"stimulus": {"seconds": 1, "keys": ["f"]}}], {}, "needs a name"),
        ([{"stimulus": TARGET["stimulus"] | {"correct": "{label}"}}], {}, "correct is 'positive' for p1"),
        ([{"text": {"say": "a", "when": {"target_correct": "no"}}}, TARGET], {}, "cannot use 'target_correct' here"),
        ([TARGET, {"text": {"say": "a", "when": {"target_correct": False}}}], {}, "is never 'false'"),
        ([TARGET], {"repeat": 3, "until": {"target_correct": {"at_least": 80}}}, "a share from 0 to 1"),
        ([{"stimulus": 1}, SAD], {"until": {"sad": {"at_least": 10}}}, "sad is never at least 10"),
        ([{"stimulus": 1}, SAD], {"until": {"sadd": {"at_least": 7}}}, "Did you mean 'sad'"),
        ([{"stimulus": 1}, SAD], {"until": {"sad": {"atleast": 7}}}, "Did you mean 'at_least'"),
        ([{"stimulus": 1}], {"assign": {"us": {"yes": 3, "no": 0}}}, "greater than or equal to 1"),
        ([{"stimulus": 1}], {"loudness": -23}, "no stimulus of this block has sound"),
    ],
)
def test_a_mistake_is_named_with_its_file(tmp_path, trial, settings, message):
    with pytest.raises(UserError) as error:
        check_study(make_study(tmp_path, [block(trial, **settings)], SHOCK))
    assert message in str(error.value) and any(name in str(error.value) for name in (".yaml", ".wav", ".png"))


@pytest.mark.parametrize("spelling", ["COM4", "com4", "\\\\.\\COM4"])
def test_a_stimulator_cannot_share_its_port_with_the_triggers(tmp_path, spelling):
    study = make_study(tmp_path, rig=SHOCK | {"triggers": [{"serial": spelling, "mask": 127}]})
    with pytest.raises(UserError, match="shares COM4 with the triggers"):
        check_study(study)


def test_a_link_to_the_triggers_port_is_the_same_port(tmp_path, port):
    rig = {"triggers": [{"serial": port.path}], "stimulators": {"shock": {"serial": port.path.resolve(), "code": 1}}}
    with pytest.raises(UserError, match="with the triggers"):
        check_study(make_study(tmp_path / "s", rig=rig))


def test_a_word_may_have_several_rows_and_a_caption_is_no_stimulus(tmp_path):
    study = make_study(tmp_path, [block([{"stimulus": 1}], order="listed")])
    write(tmp_path / "manifests" / "pictures.csv", "Words\n\nText;File;Prime\nżal;;a\nżal;;b\na caption;p1.png;c")
    (session,) = simulate(study, 1)
    stimuli = list(session.info.plan.stimuli())
    assert [(stimulus.id, stimulus.text) for stimulus in stimuli] == [("żal", "żal"), ("żal (2)", "żal"), ("p1", "")]
    assert len(set(json.loads((session.folder / "session.json").read_bytes())["stimulus_hashes"].values())) == 2


def test_a_rigs_late_sound_moves_the_onset_and_not_the_key_press(tmp_path):
    tone(tmp_path / "manifests" / "tone.wav", 2)
    write(tmp_path / "manifests" / "tones.csv", "file\ntone.wav")
    (session,) = sessions(tmp_path, [block([TARGET], "tones")])
    (run,) = session.runs()
    (logged,), (heard,) = (read_attempts(run.name, session.info.plan, run.entries(), delay) for delay in (0, 0.03))
    assert heard.onset - logged.onset == pytest.approx(0.03)
    assert heard.answers["Target_rt"] - logged.answers["Target_rt"] == pytest.approx(-0.03)
