"""Screens with nothing to answer: text, fixation, and the empty ones."""

from affectrig_experiment.display.inputs import Input
from affectrig_experiment.screens.base import Page, Screen


class TextScreen(Screen):
    def __init__(self, page: Page, text: str, waits: bool, footnote: str = ""):
        sheet = page.sheet()
        sheet.text(text, page.box(0, -2, 108, 78), 4.4 * page.unit, page.theme.ink)
        sheet.text(footnote, page.box(0, -46, 108, 5), 2.7 * page.unit, page.theme.accent)
        if waits:
            page.hint(sheet, "press_space")
        super().__init__(page, [sheet.layer()])
        self.waits = waits

    def handle(self, action: Input) -> None:
        if self.waits and action.kind == "key" and action.value == "space":
            self.ends_at = action.time


class FixationScreen(Screen):
    def __init__(self, page: Page):
        # Both even, so that the bars cross exactly in the middle.
        length, width = 2 * round(2.5 * page.unit), 2 * max(round(0.22 * page.unit), 1)
        area = page.area.around(*page.area.centre, length, length)
        sheet = page.sheet(area)
        for size in ((length, width), (width, length)):
            sheet.rounded(area.around(*area.centre, *size), page.theme.ink)
        super().__init__(page, [sheet.layer()])
