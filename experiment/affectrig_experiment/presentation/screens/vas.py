"""The visual analogue scale: an unmarked line between two anchors."""

from typing import Any

from affectrig.config.steps import VasStep
from affectrig.store.plan import Trial
from affectrig_experiment.presentation.display.drawing import Box, Layer
from affectrig_experiment.presentation.display.inputs import Input
from affectrig_experiment.presentation.screens.base import Equipment, Page, Screen, SelectionScreen

STEPS = 100


def build(page: Page, step: VasStep, trial: Trial, equipment: Equipment) -> Screen:
    return AnalogueScreen(page, step)


class AnalogueScreen(SelectionScreen):
    def __init__(self, page: Page, step: VasStep):
        self._range, self._line, self._reach = step.range, page.box(0, 2, 104, 0.5), page.box(0, 2, 114, 14)
        sheet, unit, theme = page.sheet(), page.unit, page.theme
        sheet.text(step.text or page.words["likert"], page.box(0, -27, 116, 28), 4.8 * unit, theme.ink, "mb")
        sheet.rounded(self._line, theme.tint(0.6))
        for text, side in ((step.low, -1), (step.high, 1)):
            sheet.rounded(page.box(52 * side, 2, 0.5, 5), theme.tint(0.6))
            sheet.text(text, page.box(50 * side, 14, 28, 13), 3.3 * unit, theme.tint(0.85), "mt")
        page.hint(sheet, "select_place")
        left, width, middle = self._line.left, self._line.width, self._line.centre[1]
        targets = [Box.around(left + width * i / STEPS, middle, 1.1 * unit, 8 * unit) for i in range(STEPS + 1)]
        mark = page.sheet(targets[0])
        mark.rounded(targets[0], theme.accent)
        marks = [Layer(pixels, box) for pixels in [mark.layer().pixels] for box in targets]
        super().__init__(page, [sheet.layer()], targets, marks, page.box(0, 32, 26, 8))
        self.pointer_to = page.box(0, 20, 1, 1).centre

    def _by_click(self, action: Input) -> int | None:
        place = round(STEPS * (action.x - self._line.left) / self._line.width)
        return min(max(place, 0), STEPS) if self._reach.contains(action.x, action.y) else None

    def _by_key(self, action: Input) -> int | None:
        if action.kind != "key" or action.value not in ("left", "right"):
            return None
        if self._selected is None:
            return STEPS // 2
        return min(max(self._selected + (1 if action.value == "right" else -1), 0), STEPS)

    def _values(self, selected: int) -> list[Any]:
        low, high = self._range
        return [round(low + (high - low) * selected / STEPS, 6)]
