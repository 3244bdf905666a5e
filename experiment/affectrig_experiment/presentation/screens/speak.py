"""Asks the participant to speak. A microphone is drawn, and the time that is left if the step counts down."""

import math
from typing import Any

from affectrig.config.steps import SpeakStep
from affectrig.store.plan import Trial
from affectrig_experiment.presentation.display.drawing import Layer
from affectrig_experiment.presentation.display.inputs import Input
from affectrig_experiment.presentation.screens.base import TEXT_UNITS, Equipment, Page, Screen


def build(page: Page, step: SpeakStep, trial: Trial, equipment: Equipment) -> Screen:
    return SpeakScreen(page, step)


class SpeakScreen(Screen):
    def __init__(self, page: Page, step: SpeakStep):
        sheet, theme, unit = page.sheet(), page.theme, page.unit
        sheet.text(step.text or "", page.box(0, 0, 108, 50), TEXT_UNITS * unit, theme.ink)
        sheet.rounded(page.box(0, -34.5, 6, 7), theme.accent, 3 * unit)
        sheet.rounded(page.box(0, -36.2, 4.8, 9.2), theme.background, 2.4 * unit)
        sheet.rounded(page.box(0, -38, 7, 4), theme.background)
        sheet.rounded(page.box(0, -36.3, 3.2, 7.4), theme.accent, 1.6 * unit)
        sheet.rounded(page.box(0, -30.2, 0.6, 2), theme.accent)
        sheet.rounded(page.box(0, -29.2, 3.6, 0.6), theme.accent)
        self._ends_on_space = step.ends_on_key or not step.duration
        if self._ends_on_space:
            page.hint(sheet, "press_space")
        super().__init__(page, [sheet.layer()])
        self.waits = not step.duration
        self._countdown_from = step.duration if step.countdown else None
        self._clock: tuple[int, list[Layer]] = (-1, [])

    @property
    def awaits_answer(self) -> bool:
        return self._ends_on_space and self.ends_at is None

    def layers(self, flip_time: float, period: float) -> list[Layer]:
        if not self._countdown_from:
            return self.fixed
        left = max(math.ceil(self._countdown_from - (flip_time - (self.onset or flip_time))), 0)
        if left != self._clock[0]:
            sheet = self.page.sheet(box := self.page.box(0, 33, 24, 8))
            sheet.text(f"{left // 60}:{left % 60:02}", box, 5 * self.page.unit, self.page.theme.tint(0.7))
            self._clock = left, [sheet.layer()]
        return [*self.fixed, *self._clock[1]]

    def handle(self, action: Input) -> None:
        if self._ends_on_space and action.kind == "key" and action.value == "space":
            self.ends_at = action.time

    def actions_for(self, values: list[Any]) -> list[Input]:
        return [Input("key", "space")] if self.waits else []
