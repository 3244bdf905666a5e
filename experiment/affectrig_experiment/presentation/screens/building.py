"""Builds a step's screen with the module that is named after its kind."""

from collections.abc import Callable, Iterable
from importlib import import_module

from affectrig.config.steps import STEP_KINDS, AnyStep, KeyStep, PythonStep
from affectrig.store.plan import Trial
from affectrig_experiment.presentation.screens.base import Equipment, Page, Screen

_EMPTY = ("baseline", "blank", "rest")
# The modules are imported now, and not while a stimulus shows. In a plan, a questionnaire is a series of Likert steps.
_BUILDERS: dict[str, Callable[..., Screen]] = {
    kind: import_module(f"{__package__}.{kind}").build for kind in STEP_KINDS if kind not in (*_EMPTY, "questionnaire")
}


def build_screen(page: Page, step: AnyStep, trial: Trial, equipment: Equipment) -> Screen:
    page = page.on(step.background)
    screen = Screen(page) if step.step in _EMPTY else _BUILDERS[step.step](page, step, trial, equipment)
    if isinstance(step, KeyStep) and step.keys:
        screen.keys, screen.ends_on_key = step.keys, step.ends_on_key or not step.duration
        screen.waits = not step.duration
    return screen


def check_python_steps(page: Page, trials: Iterable[Trial], equipment: Equipment) -> None:
    """Build every `python` step once, so that a fault in the lab's code stops the run before its first trial."""
    for trial in trials:
        for step in trial.steps:
            if isinstance(step, PythonStep):
                build_screen(page, step, trial, equipment)
