"""Questions that are answered by choosing an option or by typing."""

from typing import Any

from affectrig.config.steps import QuestionStep
from affectrig.store.plan import Trial
from affectrig_experiment.presentation.display.drawing import Layer
from affectrig_experiment.presentation.display.inputs import Input
from affectrig_experiment.presentation.screens.base import Equipment, Page, Screen

LONGEST_ANSWER = 500


def build(page: Page, step: QuestionStep, trial: Trial, equipment: Equipment) -> Screen:
    return (ChoiceScreen if step.choices else TypedScreen)(page, step)


class ChoiceScreen(Screen):
    shows_pointer = waits = True

    def __init__(self, page: Page, step: QuestionStep):
        self.choices = step.choices or ()
        pitch = min(13, 60 / len(self.choices))
        top = 9 - pitch * len(self.choices) / 2
        self.targets = [page.box(0, top + (i + 0.5) * pitch, 72, pitch * 0.82) for i in range(len(self.choices))]
        sheet = page.sheet()
        sheet.text(step.text, page.box(0, top - 15, 116, 22), 4.8 * page.unit, page.theme.ink, "mb")
        page.hint(sheet, "choose")
        plain, self._chosen = (
            [
                page.button(box, (step.labels or self.choices)[i], chosen, number=str(i + 1))
                for i, box in enumerate(self.targets)
            ]
            for chosen in (False, True)
        )
        super().__init__(page, [sheet.layer(), *plain])
        # The pointer starts away from every option, so that the previous click favours none.
        self.pointer_to = page.box(48, 9, 1, 1).centre

    def handle(self, action: Input) -> None:
        for index, box in enumerate(self.targets):
            pressed = action.digit == str(index + 1)
            if pressed or (action.kind == "click" and box.contains(action.x, action.y)):
                self.fixed = [*self.fixed, self._chosen[index]]
                self._finish([self.choices[index]], action.time, action.time)

    def actions_for(self, values: list[Any]) -> list[Input]:
        return [Input("click", "", *self.targets[self.choices.index(values[0])].centre)]


class TypedScreen(Screen):
    waits = True

    def __init__(self, page: Page, step: QuestionStep):
        sheet = page.sheet()
        sheet.text(step.text, page.box(0, -23, 116, 26), 4.8 * page.unit, page.theme.ink, "mb")
        page.hint(sheet, "type")
        super().__init__(page, [sheet.layer()])
        self._typed = self._drawn = ""
        self._field = self._draw_field()

    def layers(self, flip_time: float, period: float) -> list[Layer]:
        if self._typed != self._drawn:
            self._field, self._drawn = self._draw_field(), self._typed
        return [*self.fixed, self._field]

    def handle(self, action: Input) -> None:
        if action.kind == "text":
            self._typed = (self._typed + action.value)[:LONGEST_ANSWER].lstrip()
        elif action.kind == "key" and action.value == "backspace":
            self._typed = self._typed[:-1]
        elif action.kind == "key" and action.value == "enter" and self._typed:
            self._finish([self._typed.strip()], action.time, action.time)

    def actions_for(self, values: list[Any]) -> list[Input]:
        return [Input("text", values[0]), Input("key", "enter")]

    def _draw_field(self) -> Layer:
        page, box = self.page, self.page.box(0, 10, 104, 30)
        sheet = page.sheet(box)
        sheet.rounded(box, page.theme.accent, 1.6 * page.unit)
        sheet.rounded(box.inset(max(0.25 * page.unit, 1)), page.theme.tint(0.08), 1.4 * page.unit)
        sheet.text(f"{self._typed}|", box.inset(2.4 * page.unit), 3.8 * page.unit, page.theme.ink, "lt")
        return sheet.layer()
