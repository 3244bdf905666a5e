"""The fixation cross."""

from affectrig.config.steps import IntervalStep
from affectrig.store.plan import Trial
from affectrig_experiment.presentation.display.drawing import Box, Layer
from affectrig_experiment.presentation.screens.base import Equipment, Page, Screen


def build(page: Page, step: IntervalStep, trial: Trial, equipment: Equipment) -> Screen:
    return Screen(page, [cross(page, page.area)])


def cross(page: Page, room: Box) -> Layer:
    """Draw the cross in the middle of this box."""
    # Both sizes are even, so that the bars cross exactly in the middle.
    length, width = 2 * round(2.5 * page.unit), 2 * max(round(0.22 * page.unit), 1)
    area = Box.around(*room.centre, length, length)
    sheet = page.sheet(area)
    for size in ((length, width), (width, length)):
        sheet.rounded(Box.around(*area.centre, *size), page.theme.ink)
    return sheet.layer()
