"""Builds the screen for each step."""

from affectrig.plan import Stimulus
from affectrig.settings.steps import AffectGridStep, AnyStep, LikertStep, QuestionStep, StimulusStep, TextStep
from affectrig_experiment.screens.base import Page, Screen
from affectrig_experiment.screens.plain import FixationScreen, TextScreen
from affectrig_experiment.screens.questions import ChoiceScreen, TypedScreen
from affectrig_experiment.screens.scales import AffectGridScreen, LikertScreen
from affectrig_experiment.screens.stimulus import ClipScreen, Equipment, PictureScreen, StimulusScreen


def build_screen(page: Page, step: AnyStep, stimulus: Stimulus | None, equipment: Equipment) -> Screen:
    page = page.on(step.background)
    match step:
        case TextStep():
            return TextScreen(page, step.say, waits=step.seconds is None)
        case StimulusStep() if stimulus:
            return (PictureScreen if stimulus.seconds is None else ClipScreen)(page, step, stimulus, equipment)
        case StimulusStep():
            return StimulusScreen(page, step)
        case QuestionStep():
            return (ChoiceScreen if step.choices else TypedScreen)(page, step)
        case LikertStep():
            return LikertScreen(page, step)
        case AffectGridStep():
            return AffectGridScreen(page, step)
        case _:
            return FixationScreen(page) if step.step == "fixation" else Screen(page)
