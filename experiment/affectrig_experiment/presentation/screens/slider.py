"""The look of a continuous scale: a line for one dimension, or a square for two."""

from collections.abc import Sequence

from affectrig.config.steps import ContinuousScale, StimulusStep
from affectrig_experiment.presentation.display.geometry import Box, Layer
from affectrig_experiment.presentation.display.sheet import Sheet
from affectrig_experiment.presentation.screens.base import Page

TICKS = 9
_ANCHORS = {"valence": ("unpleasant", "pleasant"), "arousal": ("sleepy", "aroused")}


class Slider:
    def __init__(self, page: Page, step: StimulusStep, alone: bool = False):
        """Beside the stimulus, or `alone` in the middle of a screen."""
        self._page, self._scales, self._hint = page, step.rate, page.words[f"move_{step.by}"]
        area, unit, is_square = page.area, page.unit, len(step.rate) == 2
        is_turned = is_square and step.rate[0].vertical and not step.rate[1].vertical
        self.uprights = [is_turned, not is_turned] if is_square else [step.rate[0].vertical]
        if any(self.uprights):
            width = round((26 if not is_square else 110 if alone else 56) * unit)
            strip = Box(area.right - width, area.top, width, area.height)
            self.free = area._replace(width=area.width - width).inset(2 * unit)
        else:
            strip = Box(area.left, area.bottom - round(21 * unit), area.width, round(21 * unit))
            self.free = area._replace(height=area.height - strip.height).inset(2 * unit)
        strip = Box.around(*area.centre, strip.width, strip.height) if alone else strip
        if is_square:
            self.track = Box.around(*strip.centre, *[(60 if alone else 46) * unit] * 2)
        elif self.uprights[0]:
            self.track = Box.around(*strip.centre, 0.5 * unit, 68 * unit)
        else:
            self.track = Box.around(strip.centre[0], strip.top + 4 * unit, 104 * unit, 0.5 * unit)
        draw = self._draw_square if is_square else self._draw_line
        self._untouched, self._touched = (draw(page.sheet(strip), hint).layer() for hint in (self._hint, ""))
        knob = Box.around(0, 0, 3.6 * unit, 3.6 * unit)
        sheet = page.sheet(knob)
        sheet.rounded(knob, page.theme.accent, knob.width / 2)
        self._knob = sheet.layer()

    def point(self, positions: Sequence[float]) -> tuple[float, float]:
        """The place on the screen of each dimension's position from 0 to 1."""
        along = {False: 0.5, True: 0.5} | dict(zip(self.uprights, positions, strict=True))
        return self.track.left + along[False] * self.track.width, self.track.bottom - along[True] * self.track.height

    def layers(self, positions: Sequence[float] | None) -> list[Layer]:
        if positions is None:
            return [self._untouched]
        box = Box.around(*self.point(positions), self._knob.box.width, self._knob.box.height)
        return [self._touched, self._knob._replace(box=box)]

    def _anchors(self, scale: ContinuousScale) -> tuple[str, str]:
        low, high = (self._page.words[word] for word in _ANCHORS.get(scale.name.lower(), ("low", "high")))
        return scale.low or low, scale.high or high

    def _draw_line(self, sheet: Sheet, hint: str) -> Sheet:
        unit, theme, scale, upright = self._page.unit, self._page.theme, self._scales[0], self.uprights[0]

        def write(text: str, at: float, x: float, y: float, size: tuple[float, float], tint: float) -> None:
            origin = self.point([at])
            box = Box.around(origin[0] + x * unit, origin[1] + y * unit, size[0] * unit, size[1] * unit)
            sheet.text(text, box, (3.1 if tint == 1 else 2.6) * unit, theme.tint(tint))

        sheet.rounded(self.track, theme.tint(0.5))
        for tick in range(TICKS):
            at = tick / (TICKS - 1)
            (x, y), number = self.point([at]), f"{scale.range[0] + at * (scale.range[1] - scale.range[0]):.4g}"
            sheet.rounded(Box.around(x, y, 1.4 * unit, 1.4 * unit), theme.tint(0.5), 0.7 * unit)
            write(number, at, 6.5 if upright else 0, 0 if upright else 4.4, (9, 4), 0.7)
        for at, text in enumerate(self._anchors(scale)):
            write(text, at, 0, (7.5 - 15 * at) if upright else 11, (24, 9), 1)
        write(hint, 0.5, -7 * upright, 0 if upright else 11, (11, 20) if upright else (60, 5), 0.62)
        return sheet

    def _draw_square(self, sheet: Sheet, hint: str) -> Sheet:
        unit, theme, square = self._page.unit, self._page.theme, self.track
        (x, y), line, half = square.centre, max(0.2 * unit, 1), square.width / 2
        sheet.rounded(square.inset(-line), theme.tint(0.5))
        sheet.rounded(square, theme.background)
        for size in ((square.width, line), (line, square.height)):
            sheet.rounded(Box.around(x, y, *size), theme.tint(0.3))
        for scale, upright in zip(self._scales, self.uprights, strict=True):
            for side, text in zip((-1, 1), self._anchors(scale), strict=True):
                if upright:
                    box, align = Box.around(x, y - side * (half + 5 * unit), square.width, 6 * unit), "mm"
                else:  # inside, since a screen has no room beside it
                    box = Box.around(x + side * half / 2, y + 5.5 * unit, half - 2 * unit, 10 * unit)
                    align = "lt" if side < 0 else "rt"
                sheet.text(text, box, 3.1 * unit, theme.ink, align)
        sheet.text(hint, Box.around(x, square.bottom + 13 * unit, 52 * unit, 8 * unit), 2.6 * unit, theme.tint(0.62))
        return sheet
