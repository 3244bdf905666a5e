"""The criterion in a block's `until`, which ends the block early."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mean

from affectrig.config.conditions import NO_ANSWER, Bounds, Criteria, holds, is_accuracy
from affectrig.parsing import parse_number
from affectrig.store.attempts import Attempt


@dataclass(frozen=True)
class CriterionResult:
    """The result of testing a block's criterion."""

    is_met: bool
    observed: str
    """What the criterion was tested on, in words."""


def judge(until: Criteria, history: Sequence[Attempt], is_round_over: bool) -> CriterionResult:
    """Test a block's criterion after its latest trial. Of a trial that was repeated, the last answers count."""
    latest = {attempt.trial.key: attempt for attempt in history if attempt.answers}
    answers = [(attempt.trial, attempt.trial.answer_texts(attempt.answers)) for attempt in latest.values()]
    observed: dict[str, str] = {}
    for name, wanted in until.items():
        values = [texts[name] for _, texts in answers if name in texts]
        if not isinstance(wanted, Bounds):
            observed[name] = answers[-1][1].get(name, NO_ANSWER) if answers else ""
            continue
        if is_accuracy(name) and not wanted.over:
            last_round = history[-1].trial.repetition
            values = [texts[name] for trial, texts in answers if name in texts and trial.repetition == last_round]
            values = values if is_round_over else []
        else:
            count = wanted.over or 1
            values = values[-count:] if len(values) >= count else []
        numbers = [float(value == "yes") if is_accuracy(name) else parse_number(value) for value in values]
        known = [number for number in numbers if number is not None]
        observed[name] = f"{mean(known):g}" if known else ""
    described = ", ".join(f"{name} was {value or 'unknown'}" for name, value in observed.items())
    return CriterionResult(holds(until, observed), described)
