"""Groups, assignments, samples and visits, counted from the plans themselves."""

import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from affectrig import UserError
from affectrig.config.study_file import StudySettings
from affectrig.people.merge import merge
from affectrig.people.relabelling import relabel
from affectrig.store.plan import Stimulus
from affectrig_experiment.design.counterbalancing import full_set_size
from affectrig_experiment.design.enrolment import enrol
from affectrig_experiment.design.planner import make_plan
from affectrig_experiment.languages.wording import Wording, english
from affectrig_experiment.launch.admission import roster_changes
from affectrig_experiment.launch.checking import check_study
from affectrig_experiment.simulation.sessions import simulate
from tests.lab.plans import plan_of
from tests.lab.studies import affectrig, block, make_study, ready_study, write


def trials_of(study, slot, session=1, **columns):
    return plan_of(study, slot, session, **columns).trials


def test_the_regulation_example_is_exactly_balanced_over_eight_slots(tmp_path):
    study, seen = ready_study(tmp_path, "emotion-regulation"), Counter()
    for slot in range(1, 9):
        visits = [[t for t in trials_of(study, slot, session) if t.stimulus] for session in (1, 2)]
        assert len({trial.stimulus.id for visit in visits for trial in visit}) == 144
        for session, visit in enumerate(visits):
            assert list(Counter((t.stimulus.label, t.steps[1].say) for t in visit).values()) == [12] * 6
            assert [trial.number for trial in visit if trial.preface] == [1, 25, 49]
            seen.update((t.stimulus.id, t.steps[1].say, t.conditions["group"], session) for t in visit)
    assert len(seen) == 144 * 2 * 2 * 2 and set(seen.values()) == {1}


def test_thirty_raters_cover_each_of_forty_clips_nine_times(tmp_path):
    study = ready_study(tmp_path, "annotation")
    shares = [frozenset(trial.stimulus.id for trial in trials_of(study, slot)) for slot in range(1, 31)]
    assert {len(share) for share in shares} == {12} and len(set(shares)) == 30
    assert list(Counter(clip for share in shares for clip in share).values()) == [9] * 40


@given(st.integers(1, 3), st.integers(1, 3), st.integers(2, 7), st.integers(1, 7), st.booleans(), st.integers(1, 2))
def test_a_full_set_crosses_group_order_stimulus_and_condition(groups, levels, count, sample, swaps, session):
    def factor(name, size):
        return {name: list("abc"[:size])} if size > 1 else {}

    first = block(name="x", sample=min(sample, count), assign=factor("cue", levels))
    written = {"blocks": [first, {"name": "y", "trial": [{"rest": 1}]}], "counterbalance": ["x", "y"] if swaps else []}
    settings = StudySettings(format=1, between=factor("group", groups), **written)
    stimuli = [Stimulus(id=str(n), block="x", file="", label="pn"[n % 3 == 0]) for n in range(count)]
    seen = Counter()
    for slot in range(1, full_set_size(settings, [(settings.blocks[0], count)]) + 1):
        plan = make_plan(settings, {"x": stimuli}, Wording(english()), slot, session, {}, {})
        seen.update((plan.blocks[0], t.stimulus.id, *t.conditions.values()) for t in plan.trials if t.stimulus)
    assert len(seen) == groups * levels * count * (1 + swaps) and len(set(seen.values())) == 1


def two_assigning_blocks(folder, sizes=(2, 2), **settings):
    blocks = [
        block(assign={f"{name}_cue": list("abc"[:size])}) | {"name": name}
        for name, size in zip(("first", "second"), sizes, strict=True)
    ]
    return make_study(folder, blocks, pictures=2, **settings)


def cues_of_one_picture(study, slot):
    shown = {t.block: t.conditions[f"{t.block}_cue"] for t in trials_of(study, slot) if t.stimulus_id == "p1"}
    return shown["first"], shown["second"]


@pytest.mark.parametrize("sizes", [(2, 2), (3, 3), (2, 3)])
def test_the_assignments_of_two_blocks_are_crossed(tmp_path, sizes):
    study, slots = two_assigning_blocks(tmp_path, sizes), sizes[0] * sizes[1]
    assert len({cues_of_one_picture(study, slot) for slot in range(1, slots + 1)}) == slots
    assert f"over {slots} participants is exact" in "\n".join(check_study(study))


def test_a_study_that_began_with_its_blocks_rotating_together_keeps_its_plans_and_is_told_so(tmp_path):
    (begun,) = simulate(two_assigning_blocks(tmp_path, assignment="together"), 1)
    stored = json.loads((begun.folder / "session.json").read_text())
    del stored["study"]["assignment"]  # as format 2 stored it
    write(begun.folder / "session.json", stored | {"format": 2})
    (begun.folder / "checksums.json").unlink()
    study = two_assigning_blocks(tmp_path)
    assert [cues_of_one_picture(study, slot) for slot in range(1, 5)] == [("b", "b"), ("a", "a")] * 2
    list(simulate(study, 1))
    told = "\n".join(check_study(study))
    assert "is not exact" in told and "first and second are confounded" in told and "another protocol" not in told


def test_when_chooses_blocks_and_steps_and_a_path_chooses_the_manifest(tmp_path):
    probe = {"question": {"name": "q", "text": "{group}?", "when": {"Label": "Negative", "group": ["b"]}}}
    blocks = [
        block([{"stimulus": 1}, probe], manifest="manifests/visit{session}.csv"),
        {"name": "late", "when": {"session": 2}, "trial": [{"rest": 1}]},
    ]
    study = make_study(tmp_path, blocks, between={"group": ["a", "b"]})
    write(tmp_path / "manifests" / "visit1.csv", "file,label\np1.png,negative")
    write(tmp_path / "manifests" / "visit2.csv", "file,label\np2.png,positive")
    shown = {
        (slot, n): [(t.stimulus_id, len(t.steps)) for t in trials_of(study, slot, n)] for slot in (1, 2) for n in (1, 2)
    }
    later = [("p2", 1), ("", 1)]
    assert shown == {(1, 1): [("p1", 1)], (2, 1): [("p1", 2)], (1, 2): later, (2, 2): later}
    assert trials_of(study, 1, group="B")[0].steps[1].text == "b?"
    with pytest.raises(UserError, match=r"visit3\.csv, which no visit or group of the study uses"):
        trials_of(study, 1, 3)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"when": {"group": "trianing"}}, "group is never 'trianing'. Did you mean 'training'"),
        ({"when": {"grop": "training"}}, "cannot use 'grop'"),
        ({"sample": 4}, "lists only 3"),
        ({"assign": {"label": ["a", "b"]}}, "already have a column 'label'"),
        ({"trial": [{"stimulus": 1}, {"rest": {"seconds": 1, "when": {"label": "sad"}}}]}, "label is never 'sad'"),
        ({"manifest": "{sesion}.csv"}, "Did you mean 'session'"),
    ],
)
def test_a_design_that_cannot_be_meant_is_refused_with_its_line(tmp_path, changes, message):
    with pytest.raises(UserError, match=rf"line \d+: .*{message}"):
        check_study(make_study(tmp_path, [block(**changes)], between={"group": ["control", "training"]}))


@pytest.mark.parametrize("practice_sample", [2, 4])
def test_check_counts_who_would_get_a_sampled_stimulus_twice(tmp_path, practice_sample):
    blocks = [block(sample=practice_sample, practice=True) | {"name": "practice"}, block(sample=4)]
    study = make_study(tmp_path, blocks, pictures=8)
    repeating = sum(len({t.stimulus_id for t in trials_of(study, slot)}) < practice_sample + 4 for slot in range(1, 5))
    notes = [line for line in check_study(study, participants=4) if "twice" in line]
    assert bool(repeating) == (practice_sample == 2)
    assert [note.partition(" participants")[0] for note in notes] == ([f"Note: {repeating} of 4"] if repeating else [])


def test_check_prints_the_balance_and_says_when_it_is_not_exact(tmp_path):
    study = make_study(tmp_path, [block(sample=2, assign={"cue": ["x", "y"]})], pictures=4, between={"g": ["a", "b"]})
    whole = "\n".join(check_study(study))
    assert (
        "over 8 participants is exact" in whole and "a × 4; b × 4" in whole and "shown 2 times with each cue" in whole
    )
    assert "over 3 participants is not exact" in affectrig("check", tmp_path, "--participants", 3)


def test_a_group_is_kept_in_the_roster_and_cannot_change_between_visits(tmp_path):
    study = make_study(tmp_path, rig={"devices": {}}, between={"group": ["a", "b"]}, visits=2)
    list(simulate(study, 3))
    assert [person.columns["group"] for person in study.roster.read()] == ["a", "b", "a"] and len(study.sessions()) == 6
    study.roster.set_cells("sim01", {"group": "b"})
    with pytest.raises(UserError, match="was run with the group 'a'"):
        enrol(study, "sim01", True)


def test_listed_slots_hold_on_every_pc(tmp_path):
    study = make_study(tmp_path)
    assert "01 to 30" in affectrig("participants", "add", tmp_path, 30)
    assert enrol(study, "17", False).slot == 17


@pytest.mark.parametrize(
    "items", ["text,reverse,subscale\nA,,x\nB,yes,x+y", "My scale\n\nText;Reverse;Subscale\nA;no;X\n\nB;R;X + Y"]
)
def test_a_questionnaire_is_scored_by_its_keys(tmp_path, items):
    write(tmp_path / "items.csv", items)
    step = {"questionnaire": {"name": "q", "items": "items.csv", "points": 5, "score": "sum"}}
    (trial,) = trials_of(make_study(tmp_path, [{"name": "b", "trial": [step]}]), 1)
    assert [(step.name, step.text) for step in trial.steps] == [("q_1", "A"), ("q_2", "B")]
    assert {s.name: s.value({"q_1": 4, "q_2": 1}) for s in trial.subscales} == {"q_x": 9, "q_y": 5}
    assert trial.subscales[0].value({"q_1": 4}) is None


def test_two_blocks_share_one_manifest_without_repeats_and_a_lone_trial_rotates(tmp_path):
    blocks = [block(sample=3, when={"session": n}) | {"name": f"visit{n}"} for n in (1, 2)]
    study = make_study(
        tmp_path, [*blocks, {"name": "rest", "trial": [{"rest": 1}], "assign": {"eyes": ["a", "b"]}}], pictures=6
    )
    visits = [trials_of(study, 2, session) for session in (1, 2)]
    assert len({trial.stimulus_id for visit in visits for trial in visit[:3]}) == 6
    assert {visit[3].conditions["eyes"] for visit in visits} == {"a", "b"}


def test_visits_of_two_slots_are_refused_or_named_and_exclusions_are_merged(tmp_path):
    ours, theirs = (make_study(tmp_path / pc, rig={"devices": {}}, between={"g": ["a", "b"]}, visits=2) for pc in "ab")
    with pytest.raises(UserError, match="has no earlier visit"):
        roster_changes(ours, ours.session("01", 2), ours.rig()[0], False, "", None)
    list(simulate(theirs, 2))
    write(theirs.folder / "exclusions.csv", "participant,reason\nsim2,asleep")
    assert "Copied 1 row of exclusions.csv" in merge(ours, theirs) and merge(ours, theirs) == []
    assert "sim02,asleep" in (ours.folder / "exclusions.csv").read_text()
    relabel(ours, "sim02", "spare", 2)
    assert "(slot 1 a; slot 2 b)" in "".join(relabel(ours, "sim01", "sim02", 2))
