"""Builds each step's screen, by the module of that step's name."""

from collections.abc import Callable, Iterable
from importlib import import_module

from affectrig.config.steps import STEP_KINDS, AnyStep, PythonStep
from affectrig.store.plan import Trial
from affectrig_experiment.presentation.screens.base import Equipment, Page, Screen

_EMPTY = ("baseline", "blank", "rest")
# Loaded now, and not while a stimulus shows. A plan holds a questionnaire as Likert steps.
_BUILDERS: dict[str, Callable[..., Screen]] = {
    kind: import_module(f"{__package__}.{kind}").build for kind in STEP_KINDS if kind not in (*_EMPTY, "questionnaire")
}


def build_screen(page: Page, step: AnyStep, trial: Trial, equipment: Equipment) -> Screen:
    page = page.on(step.background)
    return Screen(page) if step.step in _EMPTY else _BUILDERS[step.step](page, step, trial, equipment)


def rehearse_own_steps(page: Page, trials: Iterable[Trial], equipment: Equipment) -> None:
    """A fault in the lab's code must stop the run before its first trial, not midway."""
    for trial in trials:
        for step in trial.steps:
            if isinstance(step, PythonStep):
                build_screen(page, step, trial, equipment)
