"""Continuous ratings during a stimulus: how the scale is drawn, and how input moves its marker."""

from collections import deque
from collections.abc import Sequence

from affectrig.config.steps import ContinuousScale, StimulusStep
from affectrig_experiment.presentation.display.drawing import Box, Layer, Sheet
from affectrig_experiment.presentation.display.inputs import STILL_SECONDS, Input
from affectrig_experiment.presentation.screens.base import Page

TOUCH_PIXELS = 3
STICK_REST = 0.06
"""The joystick's dead zone, as a fraction of its travel. It applies until the first movement."""
KEY_SECONDS = 2.5
"""The time in which a held key moves the marker across the whole scale."""
LONGEST_REACH_SECONDS = 3.0
"""At most this much of a movement that ends outside the window is attributed to the operator."""
ARROWS = {False: ("left", "right"), True: ("down", "up")}
"""The keys that lower and raise a rating, by whether its axis is vertical."""
TICKS = 9
_ANCHORS = {"valence": ("unpleasant", "pleasant"), "arousal": ("sleepy", "aroused")}


def scale_anchors(page: Page, dimension: str) -> tuple[str, str]:
    """Return the usual words for the two ends of a dimension."""
    low, high = _ANCHORS.get(dimension.lower(), ("low", "high"))
    return page.words[low], page.words[high]


class Slider:
    """Draws a line for one dimension, or a square for two: beside the stimulus, or `alone` on a screen."""

    def __init__(self, page: Page, step: StimulusStep, alone: bool = False):
        self._page, self._scales, self._hint = page, step.rate, page.words[f"move_{step.by}"]
        area, unit, is_square = page.area, page.unit, len(step.rate) == 2
        is_turned = is_square and step.rate[0].vertical and not step.rate[1].vertical
        self.is_vertical = [is_turned, not is_turned] if is_square else [step.rate[0].vertical]
        """Whether each dimension's axis is vertical."""
        if any(self.is_vertical):
            width = round((26 if not is_square else 110 if alone else 56) * unit)
            strip = Box(area.right - width, area.top, width, area.height)
            self.free = area._replace(width=area.width - width).inset(2 * unit)
        else:
            strip = Box(area.left, area.bottom - round(21 * unit), area.width, round(21 * unit))
            self.free = area._replace(height=area.height - strip.height).inset(2 * unit)
        strip = Box.around(*area.centre, strip.width, strip.height) if alone else strip
        if is_square:
            self.track = Box.around(*strip.centre, *[(60 if alone else 46) * unit] * 2)
        elif self.is_vertical[0]:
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
        """Convert the position of each dimension, from 0 to 1, into a point on the screen."""
        along = {False: 0.5, True: 0.5} | dict(zip(self.is_vertical, positions, strict=True))
        return self.track.left + along[False] * self.track.width, self.track.bottom - along[True] * self.track.height

    def layers(self, positions: Sequence[float] | None) -> list[Layer]:
        """Return the scale with its marker, or with a hint if it has not been moved yet."""
        if positions is None:
            return [self._untouched]
        box = Box.around(*self.point(positions), self._knob.box.width, self._knob.box.height)
        return [self._touched, self._knob._replace(box=box)]

    def _anchors(self, scale: ContinuousScale) -> tuple[str, str]:
        low, high = scale_anchors(self._page, scale.name)
        return scale.low or low, scale.high or high

    def _draw_line(self, sheet: Sheet, hint: str) -> Sheet:
        unit, theme, scale, vertical = self._page.unit, self._page.theme, self._scales[0], self.is_vertical[0]

        def write(text: str, at: float, x: float, y: float, size: tuple[float, float], tint: float) -> None:
            origin = self.point([at])
            box = Box.around(origin[0] + x * unit, origin[1] + y * unit, size[0] * unit, size[1] * unit)
            sheet.text(text, box, (3.1 if tint == 1 else 2.6) * unit, theme.tint(tint))

        sheet.rounded(self.track, theme.tint(0.5))
        for tick in range(TICKS):
            at = tick / (TICKS - 1)
            (x, y), number = self.point([at]), f"{scale.range[0] + at * (scale.range[1] - scale.range[0]):.4g}"
            sheet.rounded(Box.around(x, y, 1.4 * unit, 1.4 * unit), theme.tint(0.5), 0.7 * unit)
            write(number, at, 6.5 if vertical else 0, 0 if vertical else 4.4, (9, 4), 0.7)
        for at, text in enumerate(self._anchors(scale)):
            write(text, at, 0, (7.5 - 15 * at) if vertical else 11, (24, 9), 1)
        write(hint, 0.5, -7 * vertical, 0 if vertical else 11, (11, 20) if vertical else (60, 5), 0.62)
        return sheet

    def _draw_square(self, sheet: Sheet, hint: str) -> Sheet:
        unit, theme, square = self._page.unit, self._page.theme, self.track
        (x, y), line, half = square.centre, max(0.2 * unit, 1), square.width / 2
        sheet.rounded(square.inset(-line), theme.tint(0.5))
        sheet.rounded(square, theme.background)
        for size in ((square.width, line), (line, square.height)):
            sheet.rounded(Box.around(x, y, *size), theme.tint(0.3))
        for scale, vertical in zip(self._scales, self.is_vertical, strict=True):
            for side, text in zip((-1, 1), self._anchors(scale), strict=True):
                if vertical:
                    box, align = Box.around(x, y - side * (half + 5 * unit), square.width, 6 * unit), "mm"
                else:  # these labels go inside the square, since there is no room beside it
                    box = Box.around(x + side * half / 2, y + 5.5 * unit, half - 2 * unit, 10 * unit)
                    align = "lt" if side < 0 else "rt"
                sheet.text(text, box, 3.1 * unit, theme.ink, align)
        sheet.text(hint, Box.around(x, square.bottom + 13 * unit, 52 * unit, 8 * unit), 2.6 * unit, theme.tint(0.62))
        return sheet


class RatingInput:
    """Turns the mouse, the arrow keys or a joystick into a rating, which has no value until it is first moved."""

    def __init__(self, step: StimulusStep, slider: Slider):
        self._step = step
        self._slider = slider
        self._held: set[str] = set()
        self._moved_at = 0.0
        self.positions: list[float] | None = None
        """The position on each dimension, from 0 to 1."""
        self.device = step.by
        self.is_held = False
        """Whether the participant has lost the input device. The marker then stands still, and there is no value."""
        self._movement: deque[tuple[float, list[float] | None]] = deque()
        """The steps of the latest mouse movement, each with its time and the positions before it."""

    @property
    def values(self) -> list[float | None]:
        """The rating of each dimension, in the units of its scale."""
        if self.positions is None or self.is_held:
            return [None] * len(self._step.rate)
        ranges = (scale.range for scale in self._step.rate)
        return [round(low + at * (high - low), 4) for (low, high), at in zip(ranges, self.positions, strict=True)]

    @property
    def pointer(self) -> tuple[float, float]:
        return self._slider.point(self.positions or self._middle)

    @property
    def _middle(self) -> list[float]:
        return [0.5] * len(self._step.rate)

    def handle(self, action: Input) -> None:
        is_vertical = self._slider.is_vertical
        match self._step.by, action.kind:
            case "mouse", "move" if not self.is_held:
                self._note_movement(action.time)
                (x, y), track = self._slider.point(self._middle), self._slider.track
                along = [(y - action.y, track.height) if up else (action.x - x, track.width) for up in is_vertical]
                # The window itself puts the pointer in the middle. Neither that nor a nudge across is a rating.
                if self.positions or any(abs(pixels) >= TOUCH_PIXELS for pixels, _ in along):
                    self._put([0.5 + pixels / length for pixels, length in along])
            case "joystick", "stick":
                deflections = [-action.y if up else action.x for up in is_vertical]
                if self.positions or any(abs(deflection) > STICK_REST for deflection in deflections):
                    self._put([0.5 + deflection / 2 for deflection in deflections])
            case "keys", "hold" | "release" if any(action.value in ARROWS[up] for up in is_vertical):
                self.advance(action.time)
                (self._held.add if action.kind == "hold" else self._held.discard)(action.value)

    def movement_start(self, time: float) -> float | None:
        """Return when the present mouse movement began, or None if the mouse is at rest."""
        return self._movement[0][0] if self._movement and time - self._movement[-1][0] < STILL_SECONDS else None

    def hold(self, time: float) -> float:
        """Suspend the rating, and undo the movement with which the pointer left. Returns when the gap begins."""
        if (since := self.movement_start(time)) is not None:
            self.positions = self._movement[0][1]
        self._movement.clear()
        self.is_held = True
        return time if since is None else since

    def advance(self, time: float) -> None:
        """Move the marker for the time that arrow keys have been held since the last call."""
        share, self._moved_at = max(time - self._moved_at, 0) / KEY_SECONDS, max(time, self._moved_at)
        if self._held:
            signs = [
                (more in self._held) - (less in self._held)
                for less, more in map(ARROWS.__getitem__, self._slider.is_vertical)
            ]
            self._put([at + sign * share for at, sign in zip(self.positions or self._middle, signs, strict=True)])

    def _note_movement(self, time: float) -> None:
        if self.movement_start(time) is None:
            self._movement.clear()
        self._movement.append((time, self.positions))
        while self._movement[0][0] < time - LONGEST_REACH_SECONDS:
            self._movement.popleft()

    def _put(self, positions: list[float]) -> None:
        self.positions = [min(max(position, 0.0), 1.0) for position in positions]
