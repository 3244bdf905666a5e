import random
from collections import Counter
from functools import partial
from itertools import groupby, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from affectrig import Study
from affectrig.config.trigger_codes import CodeTable, pulse_pattern
from affectrig.store.plan import Plan
from affectrig_experiment.design.counterbalancing import block_orders, shortest_possible_run, shuffled
from affectrig_experiment.design.estimates import expected_seconds
from tests.lab.plans import plan_of
from tests.lab.studies import block, make_study, ready_study, write


@given(
    st.lists(st.sampled_from(["a", "a", "a", "b", "c", ""]), min_size=1, max_size=40), st.integers(0, 2), st.integers()
)
def test_an_order_holds_every_stimulus_and_no_long_run(labels, slack, seed):
    limit = shortest_possible_run(labels) + slack
    order = shuffled(labels, limit, random.Random(seed))
    assert sorted(order) == list(range(len(labels)))
    assert all(len(list(run)) <= limit for label, run in groupby(labels[i] for i in order) if label)


@pytest.mark.parametrize("count", range(2, 8))
def test_each_block_takes_each_place_and_follows_each_other_equally_often(count):
    orders = block_orders(count)
    places = Counter(pair for order in orders for pair in enumerate(order))
    neighbours = Counter(pair for order in orders for pair in pairwise(order))
    assert len(places) == count**2 and len(set(places.values())) == 1
    assert len(neighbours) == count * (count - 1) and len(set(neighbours.values())) == 1


def test_pictures_and_clips_follows_its_paper(tmp_path):
    plan = partial(plan_of, ready_study(tmp_path, "pictures-and-clips"))
    assert [plan(slot).blocks[0] for slot in (1, 2, 3, 4)] == ["clips", "pictures"] * 2
    assert plan(1) == plan(1) == Plan.model_validate_json(plan(1).model_dump_json())
    assert len({tuple(t.stimulus_id for t in other.trials) for other in (plan(1), plan(3), plan(1, 2))}) == 3
    for name in ("pictures", "clips"):
        trials = [trial for trial in plan(1).trials if trial.block == name]
        labels = [trial.stimulus.label for trial in trials]
        assert Counter(labels) == {"positive": 10, "negative": 10}
        assert max(len(list(run)) for _, run in groupby(labels)) <= 3
        for trial in trials:
            baseline, stimulus, blank, _, typed, side, likert, _ = trial.steps
            assert (baseline.seconds, blank.seconds, likert.points, typed.choices) == (5, 7, 10, None)
            assert side.choices == ("positive", "negative")
            assert (stimulus.seconds == 5) if name == "pictures" else (10 <= stimulus.seconds <= 17)
            assert expected_seconds(trial) >= 30


def test_films_with_recall_follows_its_paper(tmp_path):
    trials = plan_of(ready_study(tmp_path, "films-with-recall"), 1).trials
    films, recall = trials[1:6], trials[6:]
    assert [trial.practice for trial in trials] == [True] + [False] * 15
    for trial in trials[:6]:
        fixation, before, _, after, grid, rest = trial.steps
        assert (fixation.seconds, before.seconds, after.seconds, grid.step) == (1, 10, 10, "affect_grid")
        assert (before.background, after.background, rest.background) == ("white", "white", "black")
        assert 24 <= rest.seconds <= 30
    assert len({trial.steps[-1].seconds for trial in films}) == 5
    expected = [(film.stimulus_id, dimension) for film in films for dimension in ("valence", "arousal")]
    assert [(trial.stimulus_id, trial.recall) for trial in recall] == expected
    assert [trial.steps[-1].rate[0].vertical for trial in recall[:2]] == [False, True]


def test_ratings_only_rates_while_watching_and_has_no_devices(tmp_path):
    assert plan_of(ready_study(tmp_path, "ratings-only"), 1).trials[0].steps[1].rate[0].name == "valence"
    assert not Study(tmp_path).rig()[0].devices


def test_columns_fill_texts_and_codes_once_and_breaks_come_on_time(tmp_path):
    trial = [{"text": "{Cue} {{x}} {trial}"}, {"stimulus": {"seconds": 1, "code": "{code}"}}]
    study = make_study(tmp_path, [block(trial, order="listed", break_every=2)])
    write(tmp_path / "manifests" / "pictures.csv", "file,cue,code\np1.png,{label},11\np2.png,look,12\np3.png,b,13")
    trials = plan_of(study, 1).trials
    assert [(t.steps[0].say, t.steps[1].code) for t in trials[:2]] == [("{label} {x} 1", 11), ("look {x} 2", 12)]
    assert [bool(trial.preface) for trial in trials] == [False, False, True]


def test_default_codes_survive_three_bits_and_patterns_tell_runs_apart():
    assert sorted(code & 7 for code in CodeTable().model_dump().values()) == [1, 2, 3, 4, 5, 6, 7]
    patterns = [pulse_pattern(f"run{n}", occasion) for n in range(100) for occasion in (1, 2, 3)]
    for index, pattern in enumerate(patterns):
        assert all(max(abs(a - b) for a, b in zip(pattern, other, strict=True)) > 0.016 for other in patterns[:index])
