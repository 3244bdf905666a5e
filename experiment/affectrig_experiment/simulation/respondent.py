"""The answers of a simulated participant, for the autopilot and for simulated sessions."""

from typing import Any

import numpy as np

from affectrig.config.conditions import NO_ANSWER
from affectrig.config.steps import (
    LONGEST_STEP,
    AffectGridStep,
    AnyStep,
    KeyStep,
    LikertStep,
    QuestionStep,
    VasStep,
)
from affectrig.data.recording import Times
from affectrig.store.plan import Trial
from affectrig_hardware.messages import Shown, Speaking
from affectrig_hardware.simulation.feelings import Feelings, seeded

REGULATING = {"reappraise", "regulate", "suppress", "decrease"}
"""The conditions in which a simulated participant regulates their emotion."""
UNPLEASANT_MOODS = ("sad", "fear", "anxi", "anger", "disgust", "expect")
"""A scale whose name contains one of these rises as valence falls."""
PRIMING_SECONDS, ERROR_RATE = 0.04, 0.04
"""An incongruent trial adds this to the response time, and has twice the error rate."""
LATE_FLIP_SECONDS = 0.1
TYPED = "simulated answer"
REACTION_SECONDS = 0.5
"""How long a continuous scale stays untouched."""


def positions(feelings: Feelings, trial: Trial, dimension: str, clip_times: Times) -> Times:
    """Return the true rating of a trial's stimulus at each time, from 0 to 1."""
    label = trial.stimulus.label if trial.stimulus else "neutral"
    return feelings.position(dimension, trial.stimulus_id, label, clip_times, _norm(trial))


def shown(trial: Trial, start: float, seconds: float) -> Shown:
    """Describe a stimulus to the simulated devices, which respond to it."""
    assert trial.stimulus
    is_regulated = not REGULATING.isdisjoint(map(str.lower, trial.conditions.values()))
    return Shown(start, seconds, trial.stimulus.id, trial.stimulus.label, is_regulated, _norm(trial))


def speaking(trial: Trial, index: int, start: float) -> Speaking:
    """Describe a `speak` step that has just begun to the microphone."""
    latest_end = start + (trial.steps[index].duration or LONGEST_STEP) + LATE_FLIP_SECONDS
    return Speaking(start, latest_end, trial.event(str(index)), trial.stimulus.label if trial.stimulus else "")


def _norm(trial: Trial) -> float | None:
    """Return the norm by which a policy chose a trial's stimulus, from −1 to 1."""
    if not trial.decision or trial.decision.norm is None:
        return None
    low, high = trial.decision.norm_range
    return min(max(2 * (trial.decision.norm - low) / (high - low) - 1, -1), 1)


def live_estimate(feelings: Feelings, trial: Trial) -> float | None:
    """Stand in for the live estimate in `simulate`, which needs no model: the true feeling, plus noise."""
    if not trial.decision:
        return None
    (low, high), noise = trial.decision.scale, seeded(feelings.seed, feelings.person, trial.key, "live").normal(0, 0.08)
    return float(low + (high - low) * np.clip(positions(feelings, trial, "valence", np.zeros(1))[0] + noise, 0, 1))


def key_press(feelings: Feelings, trial: Trial, step: KeyStep) -> tuple[str | None, float]:
    """Return the key of a speeded response, which is None if none is pressed in time, and its response time."""
    seed, stimulus = feelings.seed, trial.stimulus
    rng, speed = (
        seeded(seed, feelings.person, feelings.visit, trial.key, step.name),
        seeded(seed, "speed", feelings.person),
    )
    about = [*trial.conditions.values(), *([stimulus.label, *stimulus.columns.values()] if stimulus else [])]
    conflict = feelings.effect * ("incongruent" in map(str.lower, about))
    seconds = speed.normal(0.48, 0.04) + PRIMING_SECONDS * conflict * speed.uniform(0.7, 1.3)
    seconds += seeded(seed, "speed", stimulus and (stimulus.text or stimulus.id)).normal(0, 0.015)
    seconds += rng.normal(0, 0.04) + rng.exponential(0.07)
    wrong = [key for key in step.keys if key != step.correct] or [NO_ANSWER]
    is_right = step.correct and rng.random() >= ERROR_RATE * (1 + conflict)
    key = step.correct if is_right else wrong[rng.integers(len(wrong))]
    if not step.duration:  # the step ends only with a key
        return step.keys[0] if key == NO_ANSWER else key, seconds
    return None if key == NO_ANSWER or seconds >= step.duration else key, seconds


def answer(feelings: Feelings, trial: Trial, step: AnyStep) -> list[Any]:
    """Return a step's answer, which is the true rating plus seeded noise."""
    if isinstance(step, KeyStep):
        return [key_press(feelings, trial, step)[0]] if step.keys else []
    rng = seeded(feelings.seed, feelings.person, trial.key, step.name)
    length = 0 if trial.stimulus_index is None else trial.steps[trial.stimulus_index].duration or 0

    def overall(dimension: str) -> float:
        felt = positions(feelings, trial, dimension, np.linspace(0, length, 20)).mean()
        felt = 1 - felt if any(mood in str(step.name).lower() for mood in UNPLEASANT_MOODS) else felt
        return float(np.clip(felt + rng.normal(0, 0.05), 0, 1))

    if isinstance(step, AffectGridStep):
        return [1 + round(8 * overall(dimension)) for dimension in ("valence", "arousal")]
    dimension = "arousal" if "arousal" in str(step.name).lower() else "valence"
    if isinstance(step, LikertStep):
        return [1 + round((step.points - 1) * overall(dimension))]
    if isinstance(step, VasStep):
        share = round(overall(dimension), 2)
        return [round(step.range[0] + (step.range[1] - step.range[0]) * share, 6)]
    if not isinstance(step, QuestionStep):
        return []
    if not step.choices:
        return [TYPED]
    felt = "positive" if overall("valence") > 0.5 else "negative"
    return [next((choice for choice in step.choices if choice.lower() == felt), step.choices[0])]
