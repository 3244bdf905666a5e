"""Fills a slot of an adaptive block: finds the stimuli that are allowed, and asks the block's policy."""

from collections.abc import Callable, Collection, Sequence
from importlib import import_module
from typing import get_args

from affectrig.config.closed_loop import PolicyName
from affectrig.parsing import parse_number
from affectrig.store.attempts import Attempt
from affectrig.store.plan import Decision, Stimulus, Trial
from affectrig_experiment.sequence.policies.situation import Choice, Option, Showing, Situation, Steering

POLICIES: dict[str, Callable[[Situation], Choice]] = {
    name: import_module(f"{__package__}.policies.{name}").choose for name in get_args(PolicyName)
}


def norm_of(stimulus: Stimulus, column: str) -> float | None:
    norms = {"valence": stimulus.valence, "arousal": stimulus.arousal}
    return norms[column] if column in norms else parse_number(stimulus.columns.get(column, ""))


def is_within_limits(stimulus: Stimulus, steering: Steering) -> bool:
    """A stimulus without a norm cannot be known to lie within any limits."""
    norm, limits = norm_of(stimulus, steering.column), steering.settings.limits
    if norm is None:
        return not steering.settings.needs_norms
    return not limits or limits[0] <= norm <= limits[1]


def steered_trial(
    slot: Trial,
    pool: Sequence[Trial],
    steering: Steering,
    history: Sequence[Attempt],
    identity: Callable[[Stimulus], str],
    barred: Collection[str],
) -> Trial | None:
    """Return the trial that the policy chooses, or None if no stimulus is left.

    `history` holds the block's attempts, and `barred` the identities of the stimuli that must not be shown.
    """
    settings = steering.settings
    stimuli = [trial.stimulus for trial in pool if trial.stimulus]
    showings = [
        Showing(
            a.trial.decision.place, a.trial.decision.norm, a.trial.stimulus.label, a.observed, a.trial.decision.target
        )
        for a in history
        if a.trial.decision and a.trial.stimulus
    ]
    options = [
        Option(place, norm_of(stimulus, steering.column), stimulus.label)
        for place, stimulus in enumerate(stimuli)
        if identity(stimulus) not in barred and is_within_limits(stimulus, steering)
    ]
    if settings.policy == "yoked":
        options = [option for option in options if option.place > max((each.place for each in showings), default=-1)]
    elif settings.repeats:  # among equals, the one that was shown longest ago comes first
        last_shown = {showing.place: turn for turn, showing in enumerate(showings)}
        options.sort(key=lambda option: last_shown.get(option.place, -1))
    if not options:
        return None
    target = settings.target_of(slot.number)
    choice = POLICIES[settings.policy](Situation(steering, target or 0, options, showings))
    decision = Decision(
        policy=settings.policy,
        observe=settings.observe,
        target=target,
        place=choice.option.place,
        norm=choice.option.norm,
        norm_range=steering.norm_range,
        scale=steering.scale,
        reason=choice.reason,
        parameters=choice.parameters,
    )
    return _in_slot(pool[choice.option.place], slot).model_copy(update={"decision": decision})


def recalled_trial(slot: Trial, pool: Sequence[Trial], viewings: Sequence[Attempt]) -> Trial | None:
    """Return the cued-recall trial of a slot, which follows the order of the viewings, or None if there are no more."""
    seen = list(dict.fromkeys(attempt.trial.stimulus_id for attempt in viewings))
    trials = [trial for name in seen for trial in pool if trial.stimulus_id == name]
    return _in_slot(trials[slot.number - 1], slot) if slot.number <= len(trials) else None


def _in_slot(trial: Trial, slot: Trial) -> Trial:
    return trial.model_copy(update={"number": slot.number, "preface": slot.preface, "is_adaptive": True})
