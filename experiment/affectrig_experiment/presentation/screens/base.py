"""The base classes of all screens, and the layout and equipment that they are built with."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from PIL import ImageColor

from affectrig.config.rig_file import ScreenSettings
from affectrig.own_code import Sources
from affectrig_experiment.languages.fonts import Fonts
from affectrig_experiment.languages.wording import Words
from affectrig_experiment.presentation.display.drawing import RGB, Box, Layer, Sheet, Theme
from affectrig_experiment.presentation.display.estimates import RecentEstimates
from affectrig_experiment.presentation.display.inputs import Input
from affectrig_hardware.outputs.speaker import Speaker

TEXT_UNITS = 4.4
"""The font size of texts, in hundredths of the layout's height."""
FEEDBACK_SECONDS = 0.25
"""How long an answer stays visible. This also keeps a double click from answering the next question."""


@dataclass(frozen=True)
class Equipment:
    """The files, monitors and sound device that screens are built for."""

    paths: dict[str, Path]
    screen: ScreenSettings
    screen_pixels: float
    """The width in pixels of the whole monitor, which `width_cm` refers to."""
    has_gpu: bool
    speaker: Speaker | None
    second: Box | None
    """The area of the rating screen, if the rig has one."""
    scale_pictures: dict[str, Path]
    code: Sources
    estimates: RecentEstimates = field(default_factory=RecentEstimates)
    live_target: str = "valence"
    live_scale: tuple[float, float] = (1, 9)

    def font_pixels(self, degrees: float | None) -> float | None:
        return self.pixels(degrees) if degrees else None

    def pixels(self, degrees: float) -> float:
        """Convert a size in degrees of visual angle into pixels."""
        assert self.screen.distance_cm and self.screen.width_cm
        centimetres = 2 * self.screen.distance_cm * math.tan(math.radians(degrees) / 2)
        return centimetres * self.screen_pixels / self.screen.width_cm


def rgb(colour: str) -> RGB:
    red, green, blue = ImageColor.getrgb(colour)[:3]
    return red, green, blue


@dataclass(frozen=True)
class Page:
    """Lays screens out in a 4:3 area of 133 × 100 units in the middle of the window, whatever its resolution."""

    area: Box
    theme: Theme
    fonts: Fonts
    words: Words

    @property
    def unit(self) -> float:
        """The size of one layout unit in pixels."""
        return min(self.area.height, self.area.width * 0.75) / 100

    def on(self, background: str | None) -> "Page":
        """Return this page with another background colour, if one is given."""
        return replace(self, theme=Theme(rgb(background))) if background else self

    def box(self, x: float, y: float, width: float, height: float) -> Box:
        """Return the box around a point. All are in layout units from the middle of the window, with y downwards."""
        middle_x, middle_y = self.area.centre
        return Box.around(middle_x + x * self.unit, middle_y + y * self.unit, width * self.unit, height * self.unit)

    def sheet(self, area: Box | None = None) -> Sheet:
        """Return a canvas for this area, by default for the whole layout."""
        return Sheet(area or self.box(0, 0, 130, 98), self.theme.background, self.fonts)

    def centred_text(self, text: str, pixels: float | None = None) -> Layer:
        """Draw a text in the middle of the window, where the fixation cross is. `pixels` is the font's size."""
        box = self.box(0, 0, 108, 78)
        sheet = self.sheet(box)
        sheet.text(text, box, pixels or TEXT_UNITS * self.unit, self.theme.ink)
        return sheet.trimmed_layer()

    def hint(self, sheet: Sheet, word: str) -> None:
        """Write the built-in text with this key at the bottom of the screen."""
        sheet.text(self.words[word], self.box(0, 45, 124, 5), 2.7 * self.unit, self.theme.tint(0.62))

    def button(self, box: Box, label: str, chosen: bool, size: float = 4, number: str = "") -> Layer:
        sheet, theme = self.sheet(box), self.theme
        ink = theme.background if chosen else theme.ink
        sheet.rounded(box, theme.accent if chosen else theme.tint(0.38), 1.6 * self.unit)
        if not chosen:
            sheet.rounded(box.inset(max(0.2 * self.unit, 1)), theme.tint(0.1), 1.4 * self.unit)
        inside = box.inset(0.7 * self.unit)
        if number:
            margin = round(6 * self.unit)
            sheet.text(number, inside._replace(width=margin), 2.7 * self.unit, ink if chosen else theme.tint(0.62))
            inside = inside._replace(left=inside.left + margin, width=inside.width - 2 * margin)
        sheet.text(label, inside, size * self.unit, ink)
        return sheet.layer()


class Screen:
    """What one step shows, and how it responds to input. The base class is an empty screen.

    A screen is built ahead of time in another thread. After that, only the drawing thread uses it.
    """

    shows_pointer = False
    waits = False
    """Whether the screen stays until the participant responds."""
    pointer_to: tuple[float, float] | None = None
    """Where the pointer is to be moved before the next flip."""
    lights_patch = False
    """Whether the photodiode's patch is white during this screen."""
    lead_seconds = 0.0
    """How long before its onset `announce` must be called, so that its sound can be queued."""
    keys: tuple[str, ...] = ()
    """The keys of a speeded response."""
    ends_on_key = False

    def __init__(self, page: Page, layers: list[Layer] | None = None):
        self.page = page
        self.fixed = layers or []
        self.onset: float | None = None
        self.ends_at: float | None = None
        """When the screen ends, once the participant has responded."""
        self.answer: list[Any] | None = None
        self.answered_at: float | None = None

    @property
    def awaits_answer(self) -> bool:
        return (self.waits or bool(self.keys)) and self.answer is None and self.ends_at is None

    def announce(self, onset: float) -> None:
        """Prepare for a first flip at this time."""

    def layers(self, flip_time: float, period: float) -> list[Layer]:
        """Return what to draw for the flip that is expected at `flip_time`. This must be fast."""
        return self.fixed

    def second_layers(self) -> list[Layer]:
        """Return what to draw on the rating screen, if the rig has one."""
        return []

    def sound_onset(self) -> float | None:
        """Return when its sound begins, if that and not the first flip is the step's onset."""
        return None

    def flipped(self, time: float) -> None:
        """Note the real time of a flip. The first is the screen's onset."""
        if self.onset is None:
            self.onset = self.sound_onset() or time

    def receive(self, action: Input) -> None:
        """Take the first press of one of `keys` as the answer, and pass every input on to `handle`."""
        pressed = [key for key in (action.digit, action.value.lower()) if key in self.keys]
        if pressed and action.kind in ("key", "text") and self.answer is None:
            self.answer, self.answered_at = pressed[:1], action.time
            self.ends_at = action.time if self.ends_on_key else None
        self.handle(action)

    def handle(self, action: Input) -> None:
        """Respond to an input from the participant."""

    def set_focus(self, has_keyboard: bool, has_pointer: bool, time: float) -> None:
        """Note whether the participant now has the keyboard and the pointer."""

    def actions_for(self, values: list[Any]) -> list[Input]:
        """Return the inputs with which the autopilot gives this answer."""
        return []

    def counts(self, until: float) -> dict[str, int]:
        """Return timing counts for the journal, such as dropped frames, given that the screen ends at `until`."""
        return {}

    def close(self) -> None:
        """Stop any sound, and release any file."""

    def _finish(self, answer: list[Any], chosen_at: float, now: float) -> None:
        self.answer, self.answered_at, self.ends_at = answer, chosen_at, now + FEEDBACK_SECONDS


class SelectionScreen(Screen):
    """A scale on which one of several targets is selected and then confirmed. Nothing is selected at first.

    `marks` holds the highlight of each target. Subclasses implement `_by_key` and `_values`.
    """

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
        if (clicked and self._confirm.contains(action.x, action.y)) or (action.kind, action.value) == ("key", "enter"):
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
        """Return the index of the target that a click selects, if any."""
        return next((i for i, box in enumerate(self.targets) if box.contains(action.x, action.y)), None)

    def _by_key(self, action: Input) -> int | None:
        """Return the index of the target that a key selects, if any."""
        raise NotImplementedError

    def _values(self, selected: int) -> list[Any]:
        """Return the answer that a target stands for."""
        raise NotImplementedError
