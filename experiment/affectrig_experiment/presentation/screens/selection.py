"""What the scales share. Nothing is selected at first, and a selection must be confirmed."""

import math
from typing import Any

from affectrig_experiment.presentation.display.geometry import Box, Layer
from affectrig_experiment.presentation.display.inputs import Input
from affectrig_experiment.presentation.screens.base import Page, Screen


class SelectionScreen(Screen):
    shows_pointer = waits = True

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
        if (clicked and self._confirm.holds(action.x, action.y)) or (action.kind, action.value) == ("key", "enter"):
            if self._selected is not None:
                self._finish(self._values(self._selected), self._selected_at, action.time)
            return
        selected = self._by_click(action) if clicked else self._by_key(action)
        if selected is not None:
            self._selected, self._selected_at = selected, action.time

    def actions_for(self, values: list[Any]) -> list[Input]:
        nearest = min(range(len(self.targets)), key=lambda index: math.dist(self._values(index), values))
        return [Input("click", "", *self.targets[nearest].centre), Input("key", "enter")]

    def _by_click(self, action: Input) -> int | None:
        return next((i for i, box in enumerate(self.targets) if box.holds(action.x, action.y)), None)

    def _by_key(self, action: Input) -> int | None:
        raise NotImplementedError

    def _values(self, selected: int) -> list[Any]:
        raise NotImplementedError
