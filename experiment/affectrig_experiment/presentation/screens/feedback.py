"""Shows the live estimate as a mark on a line. There is no mark while the estimate is missing."""

from affectrig.config.steps import FeedbackStep
from affectrig.store.plan import Trial
from affectrig_experiment.presentation.display.drawing import Box, Layer
from affectrig_experiment.presentation.screens.base import Equipment, Page, Screen
from affectrig_experiment.presentation.screens.continuous_rating import scale_anchors
from affectrig_hardware.lsl import now


def build(page: Page, step: FeedbackStep, trial: Trial, equipment: Equipment) -> Screen:
    return FeedbackScreen(page, step, equipment)


class FeedbackScreen(Screen):
    def __init__(self, page: Page, step: FeedbackStep, equipment: Equipment):
        self._line, self._estimates, self._scale = page.box(0, 2, 104, 0.5), equipment.estimates, equipment.live_scale
        sheet, unit, theme = page.sheet(), page.unit, page.theme
        sheet.text(step.text or "", page.box(0, -27, 116, 28), 4.8 * unit, theme.ink, "mb")
        sheet.rounded(self._line, theme.tint(0.6))
        low, high = scale_anchors(page, equipment.live_target)
        for text, side in ((step.low or low, -1), (step.high or high, 1)):
            sheet.rounded(page.box(52 * side, 2, 0.5, 5), theme.tint(0.6))
            sheet.text(text, page.box(50 * side, 14, 28, 13), 3.3 * unit, theme.tint(0.85), "mt")
        super().__init__(page, [sheet.layer()])
        knob = page.box(0, 2, 4.5, 4.5)
        mark = page.sheet(knob)
        mark.rounded(knob, theme.accent, knob.width / 2)
        self._mark = mark.layer()

    def layers(self, flip_time: float, period: float) -> list[Layer]:
        if (value := self._estimates.current(now())) is None:
            return self.fixed
        x = self._line.left + self._line.width * (value - self._scale[0]) / (self._scale[1] - self._scale[0])
        return [*self.fixed, self._mark._replace(box=Box.around(x, self._line.centre[1], *self._mark.box[2:]))]
