"""What a later run shows, after each way in which an earlier one can have gone."""

import pytest

from affectrig.store.attempts import WITHHELD, Attempt
from affectrig_analysis.features.ratings import rating_traces, unusable
from affectrig_experiment.sequence.remaining import StimulusRules, remaining_trials, viewed_elsewhere, withheld_stimuli
from affectrig_experiment.simulation.sessions import simulate
from tests.lab.studies import block, make_study

BLOCKS = [block(order="listed"), {"name": "recall", "recall": {"of": "pictures", "dimensions": ["valence"]}}]


@pytest.fixture
def session(tmp_path):
    (simulated,) = simulate(make_study(tmp_path, BLOCKS, pictures=1), 1)
    return simulated


def attempt(session, index, status, shown="whole", **fields):
    trial = session.info.plan.trials[index]
    onsets, offsets = (
        {trial.stimulus_index: time} if shown in kinds else {}
        for time, kinds in ((1, ("whole", "part")), (2, ("whole",)))
    )
    return Attempt(session.runs()[0].name, trial, status=status, onsets=onsets, offsets=offsets, **fields)


def blocks_left(session, attempts, repeat=False):
    return [trial.block for trial in remaining_trials(session.info.plan, attempts, ["pictures", "recall"], repeat)]


def test_a_repeat_that_is_cut_short_does_not_cost_the_recall_of_a_whole_viewing(session):
    viewing, recall = session.info.plan.trials
    rules = StimulusRules({}, withheld=(), blanked=())
    reasons = []
    for seen_to_end in (False, True, False):
        rules.note_viewing(viewing, seen_to_end)
        reasons.append(rules.skip_reason(recall))
    assert reasons == [WITHHELD, None, None]


def test_a_recall_that_was_withheld_is_made_up_once_its_film_is_seen(session):
    cut, withheld = attempt(session, 0, "interrupted", "part"), attempt(session, 1, "skipped", "no", reason=WITHHELD)
    assert blocks_left(session, [cut, withheld]) == []
    assert blocks_left(session, [cut, withheld], repeat=True) == ["pictures", "recall"]
    assert blocks_left(session, [withheld, attempt(session, 0, "complete")]) == ["recall"]


def test_a_blanked_stimulus_never_comes_again_even_if_its_trial_was_complete(session):
    assert withheld_stimuli(session.info.plan, [attempt(session, 0, "complete", blanked=True)]) == {"pictures/p1"}
    assert blocks_left(session, [attempt(session, 0, "interrupted", "part", blanked=True)], repeat=True) == ["recall"]


def test_recall_with_no_known_viewing_is_put_to_the_operator(session):
    recall = session.info.plan.trials[1:]
    assert viewed_elsewhere(recall, []) == ["pictures"] and not viewed_elsewhere(
        recall, [attempt(session, 0, "complete")]
    )


def test_a_recall_joins_the_viewing_that_was_whole_or_is_left_out(session):
    cut, again = attempt(session, 0, "interrupted", "part"), attempt(session, 0, "complete", number=2)
    recall = attempt(session, 1, "complete", ratings={"valence": [(0.0, 3.0)]})
    assert [(t.viewing.block, t.viewing.attempt) for t in rating_traces(session, [cut, again, recall])] == [
        ("pictures", 2)
    ]
    assert not rating_traces(session, [cut, recall]) and "never seen" in unusable(recall, [cut, recall], session)
