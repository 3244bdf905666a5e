"""Builds the screen for each step."""

from collections.abc import Iterable

from PIL import Image

from affectrig.media import load_picture
from affectrig.plan import Trial
from affectrig.settings.steps import (
    AffectGridStep,
    AnyStep,
    LikertStep,
    PythonStep,
    QuestionStep,
    StimulusStep,
    TextStep,
    VasStep,
)
from affectrig_experiment.screens.analogue import AnalogueScreen
from affectrig_experiment.screens.base import Page, Screen
from affectrig_experiment.screens.manikins import manikin
from affectrig_experiment.screens.own import OwnScreen
from affectrig_experiment.screens.plain import FixationScreen, TextScreen
from affectrig_experiment.screens.questions import ChoiceScreen, TypedScreen
from affectrig_experiment.screens.scales import AffectGridScreen, LikertScreen
from affectrig_experiment.screens.stimulus import ClipScreen, Equipment, PictureScreen, StimulusScreen


def build_screen(page: Page, step: AnyStep, trial: Trial, equipment: Equipment) -> Screen:
    page, stimulus = page.on(step.background), trial.stimulus
    match step:
        case TextStep():
            return TextScreen(page, step.say, waits=step.seconds is None)
        case StimulusStep() if stimulus:
            return (PictureScreen if stimulus.seconds is None else ClipScreen)(page, step, stimulus, equipment)
        case StimulusStep():
            return StimulusScreen(page, step, equipment.second)
        case QuestionStep():
            return (ChoiceScreen if step.choices else TypedScreen)(page, step)
        case LikertStep():
            return LikertScreen(page, step, _pictures(page, step, equipment))
        case VasStep():
            return AnalogueScreen(page, step)
        case PythonStep():
            return OwnScreen(page, step, trial.values, equipment.code)
        case AffectGridStep():
            return AffectGridScreen(page, step)
        case _:
            return FixationScreen(page) if step.step == "fixation" else Screen(page)


def _pictures(page: Page, step: LikertStep, equipment: Equipment) -> list[Image.Image]:
    if step.drawings:
        return [manikin(step.drawings, point / (step.points - 1), page.theme.ink) for point in range(step.points)]
    return [load_picture(equipment.scale_pictures[name], draft=512) for name in step.pictures]


def rehearse_own_steps(page: Page, trials: Iterable[Trial], equipment: Equipment) -> None:
    """A fault in the lab's code must stop the run before its first trial, not midway."""
    for trial in trials:
        for step in trial.steps:
            if isinstance(step, PythonStep):
                build_screen(page, step, trial, equipment)
