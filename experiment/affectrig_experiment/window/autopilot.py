"""Plays the participant, through the same window events that a keyboard and mouse make."""

from collections.abc import Callable

import numpy as np

from affectrig.plan import Trial
from affectrig.settings.steps import AnswerStep, AnyStep, PythonStep, StimulusStep, VasStep
from affectrig_experiment import respondent
from affectrig_experiment.display.inputs import Input
from affectrig_experiment.screens.analogue import STEPS
from affectrig_experiment.screens.base import Screen
from affectrig_experiment.screens.plain import TextScreen
from affectrig_experiment.screens.questions import ChoiceScreen
from affectrig_experiment.screens.rating import ARROWS
from affectrig_experiment.screens.scales import GRID, SelectionScreen
from affectrig_experiment.screens.stimulus import StimulusScreen
from affectrig_hardware.simulation.feelings import Feelings

THINKING_SECONDS = 0.3

Script = Callable[[float], list[Input]]
"""From the seconds since a screen's onset to what is done now."""


def script(feelings: Feelings, screen: Screen, trial: Trial | None, step: AnyStep | None) -> Script:
    if trial and isinstance(step, StimulusStep) and step.rate and isinstance(screen, StimulusScreen):
        return _rating(feelings, screen, trial, step)
    actions = [Input("key", "space")] if isinstance(screen, TextScreen) and screen.waits else []
    if trial and isinstance(step, AnswerStep) and (values := respondent.answer(feelings, trial, step)):
        if isinstance(step, PythonStep):
            actions = [Input("key" if len(values[0]) > 1 else "text", values[0])]
        elif isinstance(screen, ChoiceScreen):
            actions = [Input("click", "", *screen.targets[screen.choices.index(values[0])].centre)]
        elif isinstance(screen, SelectionScreen):
            index = sum((value - 1) * GRID**axis for axis, value in enumerate(values))
            if isinstance(step, VasStep):
                index = round(STEPS * (values[0] - step.range[0]) / (step.range[1] - step.range[0]))
            actions = [Input("click", "", *screen.targets[index].centre), Input("key", "enter")]
        else:
            actions = [Input("text", values[0]), Input("key", "enter")]
    due = [(THINKING_SECONDS * (i + 1), action) for i, action in enumerate(actions)]
    return lambda seconds: [due.pop(0)[1]] if due and seconds >= due[0][0] else []


def _rating(feelings: Feelings, screen: StimulusScreen, trial: Trial, step: StimulusStep) -> Script:
    times, slider, rating = np.arange(0, (step.duration or 0) + 1, 0.25, dtype=np.float64), screen.slider, screen.rating
    traces = [respondent.positions(feelings, trial, scale.name, times) for scale in step.rate]
    assert slider and rating

    def act(seconds: float) -> list[Input]:
        wanted = [float(np.interp(seconds, times, trace)) for trace in traces]
        if seconds <= respondent.REACTION_SECONDS:
            return []
        if step.by == "mouse":
            return [Input("move", "", *slider.point(wanted))]
        aims = dict(zip(slider.uprights, wanted, strict=True))
        if step.by == "joystick":
            return [Input("stick", "", 2 * aims.get(False, 0.5) - 1, 1 - 2 * aims.get(True, 0.5))]
        return [
            Input("hold" if sign * (aim - at) > 0.01 else "release", arrow)
            for (upright, aim), at in zip(aims.items(), rating.positions or [0.5, 0.5], strict=False)
            for sign, arrow in zip((-1, 1), ARROWS[upright], strict=True)
        ]

    return act
