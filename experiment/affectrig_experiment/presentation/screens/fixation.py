"""The fixation cross."""

from affectrig.config.steps import IntervalStep
from affectrig.store.plan import Trial
from affectrig_experiment.presentation.screens.base import Equipment, Page, Screen


def build(page: Page, step: IntervalStep, trial: Trial, equipment: Equipment) -> Screen:
    return FixationScreen(page)


class FixationScreen(Screen):
    def __init__(self, page: Page):
        # Both sizes are even, so that the bars cross exactly in the middle.
        length, width = 2 * round(2.5 * page.unit), 2 * max(round(0.22 * page.unit), 1)
        area = page.area.around(*page.area.centre, length, length)
        sheet = page.sheet(area)
        for size in ((length, width), (width, length)):
            sheet.rounded(area.around(*area.centre, *size), page.theme.ink)
        super().__init__(page, [sheet.layer()])
