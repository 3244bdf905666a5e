"""The Affect Grid: one choice among 9 × 9 squares rates both valence and arousal."""

from typing import Any

from affectrig.config.steps import AffectGridStep
from affectrig.store.plan import Trial
from affectrig_experiment.presentation.display.drawing import Box, Layer
from affectrig_experiment.presentation.display.inputs import Input
from affectrig_experiment.presentation.screens.base import Equipment, Page, Screen, SelectionScreen

GRID = 9


def build(page: Page, step: AffectGridStep, trial: Trial, equipment: Equipment) -> Screen:
    return AffectGridScreen(page, step)


class AffectGridScreen(SelectionScreen):
    """Valence rises to the right and arousal upwards, each from 1 to 9."""

    def __init__(self, page: Page, step: AffectGridStep):
        theme, words = page.theme, page.words
        cell, line = round(7 * page.unit), max(round(0.1 * page.unit), 1)
        grid = Box.around(*page.box(0, 1.5, 1, 1).centre, GRID * cell, GRID * cell)
        targets = [
            Box(grid.left + valence * cell, grid.bottom - (arousal + 1) * cell, cell, cell)
            for arousal in range(GRID)
            for valence in range(GRID)
        ]
        sheet = page.sheet()
        sheet.text(step.text or words["grid"], page.box(0, -43, 124, 9), 4.4 * page.unit, theme.ink)
        sheet.rounded(grid.inset(-line), theme.tint(0.42))
        for index, box in enumerate(targets):
            on_axis = GRID // 2 in divmod(index, GRID)
            sheet.rounded(box.inset(line), theme.tint(0.15 if on_axis else 0.08))
        for word, x, y in (
            ("aroused", 0, -33.5),
            ("sleepy", 0, 36.5),
            ("unpleasant", -49, 1.5),
            ("pleasant", 49, 1.5),
        ):
            align = "rm" if x < 0 else "lm" if x else "mm"
            sheet.text(
                words[word],
                page.box(x, y, 30 if x else 60, 12 if x else 5),
                3.3 * page.unit,
                theme.ink,
                align,
            )
        for word, x, y in (
            ("stress", -1, -1),
            ("excitement", 1, -1),
            ("depression", -1, 1),
            ("relaxation", 1, 1),
        ):
            box = page.box(49 * x, 1.5 + 29 * y, 30, 6)
            sheet.text(words[word], box, 2.8 * page.unit, theme.tint(0.62), "rm" if x < 0 else "lm")
        page.hint(sheet, "select_square")
        mark = page.sheet(targets[0].inset(line))
        mark.rounded(targets[0].inset(line), theme.accent)
        marks = [Layer(pixels, box.inset(line)) for pixels in [mark.layer().pixels] for box in targets]
        super().__init__(page, [sheet.layer()], targets, marks, page.box(49, 18, 22, 8))
        self.pointer_to = grid.centre

    def _by_key(self, action: Input) -> int | None:
        moves = {"left": (0, -1), "right": (0, 1), "up": (1, 0), "down": (-1, 0)}
        if action.kind != "key" or action.value not in moves:
            return None
        place = (GRID // 2, GRID // 2) if self._selected is None else divmod(self._selected, GRID)
        row, column = (min(max(at + by, 0), GRID - 1) for at, by in zip(place, moves[action.value], strict=True))
        return row * GRID + column

    def _values(self, selected: int) -> list[Any]:
        return [selected % GRID + 1, selected // GRID + 1]
