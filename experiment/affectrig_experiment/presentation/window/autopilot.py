"""Responds in place of a participant, through the same window events that a keyboard and a mouse make."""

from collections.abc import Callable

import numpy as np

from affectrig.config.steps import AnyStep, KeyStep, SpeakStep, StimulusStep
from affectrig.store.plan import Trial
from affectrig_experiment.presentation.display.inputs import Input
from affectrig_experiment.presentation.screens.base import Screen
from affectrig_experiment.presentation.screens.continuous_rating import ARROWS
from affectrig_experiment.presentation.screens.stimulus import StimulusScreen
from affectrig_experiment.simulation import respondent
from affectrig_hardware.simulation.feelings import Feelings

THINKING_SECONDS, SPEAKING_SECONDS = 0.3, 2.0

Script = Callable[[float], list[Input]]
"""A function from the seconds since a screen's onset to the inputs that are due."""


def script(feelings: Feelings, screen: Screen, trial: Trial | None, step: AnyStep | None) -> Script:
    """Return the script that answers or rates this screen."""
    if trial and isinstance(step, KeyStep) and step.keys:
        key, response_time = respondent.key_press(feelings, trial, step)
        due = [(response_time, Input("key" if len(key) > 1 else "text", key))] if key else []
    else:
        actions = screen.actions_for(respondent.answer(feelings, trial, step) if trial and step else [])
        wait = SPEAKING_SECONDS if isinstance(step, SpeakStep) else THINKING_SECONDS
        due = [(wait * (i + 1), action) for i, action in enumerate(actions)]
    rating = None
    if trial and isinstance(step, StimulusStep) and step.rate and isinstance(screen, StimulusScreen):
        rating = _rating(feelings, screen, trial, step)

    def act(seconds: float) -> list[Input]:
        answering = [due.pop(0)[1]] if due and seconds >= due[0][0] else []
        return answering + (rating(seconds) if rating else [])

    return act


def _rating(feelings: Feelings, screen: StimulusScreen, trial: Trial, step: StimulusStep) -> Script:
    """Return a script that follows the simulated rating with the step's input device."""
    times, slider, rating = np.arange(0, (step.duration or 0) + 1, 0.25, dtype=np.float64), screen.slider, screen.rating
    traces = [respondent.positions(feelings, trial, scale.name, times) for scale in step.rate]
    assert slider and rating

    def act(seconds: float) -> list[Input]:
        wanted = [float(np.interp(seconds, times, trace)) for trace in traces]
        if seconds <= respondent.REACTION_SECONDS:
            return []
        if step.by == "mouse":
            return [Input("move", "", *slider.point(wanted))]
        aims = dict(zip(slider.is_vertical, wanted, strict=True))
        if step.by == "joystick":
            return [Input("stick", "", 2 * aims.get(False, 0.5) - 1, 1 - 2 * aims.get(True, 0.5))]
        return [
            Input("hold" if sign * (aim - at) > 0.01 else "release", arrow)
            for (vertical, aim), at in zip(aims.items(), rating.positions or [0.5, 0.5], strict=False)
            for sign, arrow in zip((-1, 1), ARROWS[vertical], strict=True)
        ]

    return act
