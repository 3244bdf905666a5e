"""The continuous scale beside a clip. It has no value until the mouse has moved."""

from affectrig.settings.steps import ContinuousScale
from affectrig_experiment.display.geometry import Box, Layer
from affectrig_experiment.screens.base import Page

TICKS = 9
TOUCH_PIXELS = 3
_ANCHORS = {"valence": ("unpleasant", "pleasant"), "arousal": ("sleepy", "aroused")}


class Slider:
    def __init__(self, page: Page, scale: ContinuousScale):
        self._scale = scale
        self._position: float | None = None
        area, unit = page.area, page.unit
        if scale.vertical:
            strip = Box(area.right - round(26 * unit), area.top, round(26 * unit), area.height)
            self.free = area._replace(width=area.width - strip.width).inset(2 * unit)
            self._track = Box.around(*strip.centre, 0.5 * unit, 68 * unit)
        else:
            strip = Box(area.left, area.bottom - round(21 * unit), area.width, round(21 * unit))
            self.free = area._replace(height=area.height - strip.height).inset(2 * unit)
            self._track = Box.around(strip.centre[0], strip.top + 4 * unit, 104 * unit, 0.5 * unit)
        self._untouched, self._touched = (self._draw(page, strip, hinted) for hinted in (True, False))
        knob = Box.around(0, 0, 3.6 * unit, 3.6 * unit)
        sheet = page.sheet(knob)
        sheet.rounded(knob, page.theme.accent, knob.width / 2)
        self._knob = sheet.layer()

    @property
    def value(self) -> float | None:
        low, high = self._scale.range
        return None if self._position is None else round(low + self._position * (high - low), 4)

    @property
    def pointer(self) -> tuple[float, float]:
        return self.point(0.5 if self._position is None else self._position)

    def point(self, position: float) -> tuple[float, float]:
        """The place on the screen of a position from 0 to 1."""
        track = self._track
        if self._scale.vertical:
            return track.centre[0], track.bottom - position * track.height
        return track.left + position * track.width, track.centre[1]

    def move(self, x: float, y: float) -> None:
        middle_x, middle_y = self.point(0.5)
        vertical = self._scale.vertical
        along, length = (middle_y - y, self._track.height) if vertical else (x - middle_x, self._track.width)
        # The window itself puts the pointer in the middle. Neither that nor a nudge across the scale is a rating.
        if self._position is not None or abs(along) >= TOUCH_PIXELS:
            self._position = min(max(0.5 + along / length, 0.0), 1.0)

    def layers(self) -> list[Layer]:
        if self._position is None:
            return [self._untouched]
        box = Box.around(*self.point(self._position), self._knob.box.width, self._knob.box.height)
        return [self._touched, self._knob._replace(box=box)]

    def _draw(self, page: Page, strip: Box, hinted: bool) -> Layer:
        sheet, unit, theme, scale = page.sheet(strip), page.unit, page.theme, self._scale

        def write(text: str, at: float, x: float, y: float, size: tuple[float, float], tint: float) -> None:
            origin = self.point(at)
            box = Box.around(origin[0] + x * unit, origin[1] + y * unit, size[0] * unit, size[1] * unit)
            sheet.text(text, box, (3.1 if tint == 1 else 2.6) * unit, theme.tint(tint))

        sheet.rounded(self._track, theme.tint(0.5))
        for tick in range(TICKS):
            at = tick / (TICKS - 1)
            (x, y), number = self.point(at), f"{scale.range[0] + at * (scale.range[1] - scale.range[0]):.4g}"
            sheet.rounded(Box.around(x, y, 1.4 * unit, 1.4 * unit), theme.tint(0.5), 0.7 * unit)
            write(number, at, 6.5 if scale.vertical else 0, 0 if scale.vertical else 4.4, (9, 4), 0.7)
        low, high = (page.words[word] for word in _ANCHORS.get(scale.name.lower(), ("low", "high")))
        for text, at in ((scale.low or low, 0), (scale.high or high, 1)):
            write(text, at, 0, (7.5 - 15 * at) if scale.vertical else 11, (24, 9), 1)
        if hinted and scale.vertical:
            write(page.words["move_mouse"], 0.5, -7, 0, (11, 20), 0.62)
        elif hinted:
            write(page.words["move_mouse"], 0.5, 0, 11, (60, 5), 0.62)
        return sheet.layer()
