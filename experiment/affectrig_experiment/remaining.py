"""Which of a plan's trials a new run is to show."""

from collections.abc import Sequence

from affectrig.attempts import BLANKED, WITHHELD, Attempt
from affectrig.plan import Plan, Trial


def remaining_trials(plan: Plan, attempts: list[Attempt], blocks: Sequence[str], repeat: bool) -> list[Trial]:
    """Those never begun. With `repeat`, also the interrupted ones, unless they were blanked for distress."""
    last = {attempt.trial.key: attempt for attempt in attempts}
    again = {a.trial.key for a in last.values() if repeat and a.status == "interrupted" and a.reason != BLANKED}
    films = {last[key].trial.stimulus_id for key in again if not last[key].trial.recall}
    again |= {key for key, attempt in last.items() if attempt.reason == WITHHELD and key[1] in films}
    trials = [t for t in plan.trials if t.block in blocks and (t.key not in last or t.key in again)]
    # After a break in the session, a block's instructions are worth seeing again.
    if trials and not trials[0].preface:
        instructions = next(trial.preface for trial in plan.trials if trial.block == trials[0].block)
        trials[0] = trials[0].model_copy(update={"preface": instructions})
    return trials


def withheld_stimuli(plan: Plan, attempts: list[Attempt]) -> frozenset[str]:
    """Those that cued recall must not show: it would be their first whole viewing, or a distressing second."""
    shown = [(attempt, attempt.trial.stimulus) for attempt in attempts if attempt.trial.stimulus]
    seen = {stimulus.key for attempt, stimulus in shown if attempt.offset and not attempt.trial.recall}
    blanked = {stimulus.key for attempt, stimulus in shown if attempt.reason == BLANKED}
    # A block that was never begun here may have been shown on another PC.
    begun = {attempt.trial.block for attempt in attempts}
    return frozenset(s.key for s in plan.stimuli() if s.block in begun and s.key not in seen) | blanked
