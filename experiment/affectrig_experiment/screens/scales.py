"""The Likert scale and the Affect Grid. Nothing is selected at first, and a selection must be confirmed."""

from collections.abc import Sequence
from typing import Any

from PIL import Image

from affectrig.settings.steps import AffectGridStep, LikertStep
from affectrig_experiment.display.geometry import Box, Layer
from affectrig_experiment.display.inputs import Input
from affectrig_experiment.screens.base import Page, Screen

GRID = 9


class SelectionScreen(Screen):
    shows_pointer = True

    def __init__(self, page: Page, fixed: list[Layer], targets: list[Box], marks: list[Layer], confirm: Box):
        super().__init__(page, fixed)
        self.targets = targets
        self._marks = marks
        self._confirm = confirm
        self._confirm_looks = [page.button(confirm, page.words["next"], done, size=3.4) for done in (False, True)]
        self._selected: int | None = None
        self._selected_at = 0.0

    def layers(self, flip_time: float, period: float) -> list[Layer]:
        if self._selected is None:
            return self.fixed
        return [*self.fixed, self._marks[self._selected], self._confirm_looks[self.answer is not None]]

    def handle(self, action: Input) -> None:
        clicked = action.kind == "click"
        if (clicked and self._confirm.holds(action.x, action.y)) or (action.kind, action.value) == (
            "key",
            "enter",
        ):
            if self._selected is not None:
                self._finish(self._values(self._selected), self._selected_at, action.time)
            return
        selected = self._by_click(action) if clicked else self._by_key(action)
        if selected is not None:
            self._selected, self._selected_at = selected, action.time

    def _by_click(self, action: Input) -> int | None:
        return next((i for i, box in enumerate(self.targets) if box.holds(action.x, action.y)), None)

    def _by_key(self, action: Input) -> int | None:
        raise NotImplementedError

    def _values(self, selected: int) -> list[Any]:
        raise NotImplementedError


class LikertScreen(SelectionScreen):
    def __init__(self, page: Page, step: LikertStep, pictures: Sequence[Image.Image] = ()):
        pitch = min(24 if step.labels or pictures else 14, (126 if pictures else 120) / step.points)
        side = min(pitch, 14) * 0.86
        half = pitch * step.points / 2
        targets = [page.box((i + 0.5) * pitch - half, 2, side, side) for i in range(step.points)]
        sheet, above = page.sheet(), pitch if pictures else 0
        prompt = page.box(0, -28 - above * 0.4, 116, 34 - above * 0.8)
        sheet.text(step.text or page.words["likert"], prompt, 4.8 * page.unit, page.theme.ink, "mb")
        frames = [
            page.box((i + 0.5) * pitch - half, 1 - side / 2 - above / 2, pitch * 0.9, pitch * 0.9)
            for i in range(len(pictures))
        ]
        for picture, frame in zip(pictures, frames, strict=True):
            sheet.picture(picture, frame.fitted(picture.width / picture.height))
        for i, label in enumerate(step.labels):
            box = page.box((i + 0.5) * pitch - half, 16, pitch * 0.94, 12)
            sheet.text(label, box, 3 * page.unit, page.theme.tint(0.85), "mt")
        room = max(half * 0.8, 24)
        for text, end, align in ((step.low, -1, "lt"), (step.high, 1, "rt")):
            box = page.box(
                end * (max(half, 26) - room / 2 - pitch * 0.07), *((25, room, 5) if step.labels else (16, room, 12))
            )
            sheet.text(text, box, 3.3 * page.unit, page.theme.tint(0.85), align)
        page.hint(sheet, "select")
        plain, marks = ([page.button(b, str(i), chosen) for i, b in enumerate(targets, 1)] for chosen in (False, True))
        super().__init__(page, [sheet.layer(), *plain], targets, marks, page.box(0, 32, 26, 8))
        self.pointer_to = page.box(0, 20, 1, 1).centre
        self._last_digit, self._frames = "", frames

    def _by_click(self, action: Input) -> int | None:
        pictured = (i for i, box in enumerate(self._frames) if box.holds(action.x, action.y))
        return next(pictured, super()._by_click(action))

    def _by_key(self, action: Input) -> int | None:
        points = len(self.targets)
        if digit := action.digit:
            # Typing 1 and then 0 means ten, and so does 0 alone.
            options = (int(self._last_digit + digit), int(digit) or 10)
            self._last_digit = digit if digit == "1" and self._last_digit != "1" else ""
            return next((point - 1 for point in options if 1 <= point <= points), None)
        if action.kind == "key" and action.value in ("left", "right"):
            rightwards = action.value == "right"
            if self._selected is None:
                return points // 2 if rightwards else (points - 1) // 2
            return min(max(self._selected + (1 if rightwards else -1), 0), points - 1)
        return None

    def _values(self, selected: int) -> list[Any]:
        return [selected + 1]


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
