"""A text that is shown for a fixed time, or until the space bar is pressed."""

from typing import Any

from affectrig.config.steps import TextStep
from affectrig.store.plan import Trial
from affectrig_experiment.presentation.display.inputs import Input
from affectrig_experiment.presentation.screens.base import TEXT_UNITS, Equipment, Page, Screen


def build(page: Page, step: TextStep, trial: Trial, equipment: Equipment) -> Screen:
    if step.duration or step.keys:
        return Screen(page, [page.centred_text(step.say, equipment.font_pixels(step.degrees))])
    return TextScreen(page, step.say, waits=True, pixels=equipment.font_pixels(step.degrees))


class TextScreen(Screen):
    def __init__(self, page: Page, text: str, waits: bool, footnote: str = "", pixels: float | None = None):
        sheet = page.sheet()
        sheet.text(text, page.box(0, -2, 108, 78), pixels or TEXT_UNITS * page.unit, page.theme.ink)
        sheet.text(footnote, page.box(0, -46, 108, 5), 2.7 * page.unit, page.theme.accent)
        if waits:
            page.hint(sheet, "press_space")
        super().__init__(page, [sheet.layer()])
        self.waits = waits

    def handle(self, action: Input) -> None:
        if self.waits and action.kind == "key" and action.value == "space":
            self.ends_at = action.time

    def actions_for(self, values: list[Any]) -> list[Input]:
        return [Input("key", "space")] if self.waits else []
