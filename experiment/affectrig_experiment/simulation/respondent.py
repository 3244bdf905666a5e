"""The answers of a simulated participant, for the autopilot and for simulated sessions."""

from typing import Any

import numpy as np

from affectrig.config.steps import AffectGridStep, AnswerStep, LikertStep, PythonStep, VasStep
from affectrig.data.recording import Times
from affectrig.store.plan import Trial
from affectrig_hardware.messages import Shown
from affectrig_hardware.simulation.feelings import Feelings, seeded

REGULATING = {"reappraise", "regulate", "suppress", "decrease"}
"""The conditions in which a simulated participant regulates their emotion."""
TYPED = "simulated answer"
REACTION_SECONDS = 0.5
"""How long a continuous scale stays untouched."""


def positions(feelings: Feelings, trial: Trial, dimension: str, clip_times: Times) -> Times:
    """Return the true rating of a trial's stimulus at each time, from 0 to 1."""
    label = trial.stimulus.label if trial.stimulus else "neutral"
    return feelings.position(dimension, trial.stimulus_id, label, clip_times)


def shown(trial: Trial, start: float, seconds: float) -> Shown:
    """Describe a stimulus to the simulated devices, which respond to it."""
    assert trial.stimulus
    is_regulated = not REGULATING.isdisjoint(map(str.lower, trial.conditions.values()))
    return Shown(start, seconds, trial.stimulus.id, trial.stimulus.label, is_regulated)


def answer(feelings: Feelings, trial: Trial, step: AnswerStep) -> list[Any]:
    """Return a step's answer, which is the true rating plus seeded noise."""
    rng = seeded(feelings.seed, feelings.person, trial.key, step.name)
    length = 0 if trial.stimulus_index is None else trial.steps[trial.stimulus_index].duration or 0

    def overall(dimension: str) -> float:
        felt = positions(feelings, trial, dimension, np.linspace(0, length, 20)).mean()
        return float(np.clip(felt + rng.normal(0, 0.05), 0, 1))

    if isinstance(step, AffectGridStep):
        return [1 + round(8 * overall(dimension)) for dimension in ("valence", "arousal")]
    dimension = "arousal" if "arousal" in step.name.lower() else "valence"
    if isinstance(step, LikertStep):
        return [1 + round((step.points - 1) * overall(dimension))]
    if isinstance(step, VasStep):
        share = round(overall(dimension), 2)
        return [round(step.range[0] + (step.range[1] - step.range[0]) * share, 6)]
    if isinstance(step, PythonStep):
        return [step.keys[rng.integers(len(step.keys))]] if step.keys else []
    if not step.choices:
        return [TYPED]
    felt = "positive" if overall("valence") > 0.5 else "negative"
    return [next((choice for choice in step.choices if choice.lower() == felt), step.choices[0])]
