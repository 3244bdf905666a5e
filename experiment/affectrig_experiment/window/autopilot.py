"""Plays the participant, through the same window events that a keyboard and mouse make."""

from collections.abc import Callable

import numpy as np

from affectrig.plan import Trial
from affectrig.settings.steps import AnswerStep, AnyStep, StimulusStep
from affectrig_experiment import respondent
from affectrig_experiment.display.inputs import Input
from affectrig_experiment.screens.base import Screen
from affectrig_experiment.screens.plain import TextScreen
from affectrig_experiment.screens.questions import ChoiceScreen
from affectrig_experiment.screens.scales import GRID, SelectionScreen
from affectrig_experiment.screens.stimulus import StimulusScreen
from affectrig_hardware.simulation.feelings import Feelings

THINKING_SECONDS = 0.3

Script = Callable[[float], list[Input]]
"""From the seconds since a screen's onset to what is done now."""


def script(feelings: Feelings, screen: Screen, trial: Trial | None, step: AnyStep | None) -> Script:
    if trial and isinstance(step, StimulusStep) and step.rate and isinstance(screen, StimulusScreen):
        times = np.arange(0, (step.duration or 0) + 1, 0.25, dtype=np.float64)
        trace, slider = respondent.positions(feelings, trial, step.rate.name, times), screen.slider
        assert slider
        return lambda seconds: (
            [Input("move", "", *slider.point(float(np.interp(seconds, times, trace))))]
            if seconds > respondent.REACTION_SECONDS
            else []
        )
    actions = [Input("key", "space")] if isinstance(screen, TextScreen) and screen.waits else []
    if trial and isinstance(step, AnswerStep):
        values = respondent.answer(feelings, trial, step)
        if isinstance(screen, ChoiceScreen):
            actions = [Input("click", "", *screen.targets[screen.choices.index(values[0])].centre)]
        elif isinstance(screen, SelectionScreen):
            index = sum((value - 1) * GRID**axis for axis, value in enumerate(values))
            actions = [Input("click", "", *screen.targets[index].centre), Input("key", "enter")]
        else:
            actions = [Input("text", values[0]), Input("key", "enter")]
    due = [(THINKING_SECONDS * (i + 1), action) for i, action in enumerate(actions)]
    return lambda seconds: [due.pop(0)[1]] if due and seconds >= due[0][0] else []
