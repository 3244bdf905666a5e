"""Turns the mouse, the arrow keys or a joystick into a continuous rating. It has no value until it is moved."""

from collections import deque

from affectrig.config.steps import StimulusStep
from affectrig_experiment.presentation.display.inputs import Input
from affectrig_experiment.presentation.display.possession import STILL_SECONDS
from affectrig_experiment.presentation.screens.slider import Slider

TOUCH_PIXELS = 3
STICK_REST = 0.06
"""A released stick stays within this share of its throw."""
KEY_SECONDS = 2.5
"""A held key crosses the whole scale in this time."""
LONGEST_REACH_SECONDS = 3.0
"""At most this much of a movement that ends outside the window is taken to be the operator's."""
ARROWS = {False: ("left", "right"), True: ("down", "up")}


class Rating:
    def __init__(self, step: StimulusStep, slider: Slider):
        self._step = step
        self._slider = slider
        self._held: set[str] = set()
        self._moved_at = 0.0
        self.positions: list[float] | None = None
        """From 0 to 1, for each dimension."""
        self.device = step.by
        self.is_held = False
        """The participant does not have the mouse or the keyboard, so the mark stands still and there is no value."""
        self._movement: deque[tuple[float, list[float] | None]] = deque()
        """Each step of the mouse's latest movement: its time, and the positions before it."""

    @property
    def values(self) -> list[float | None]:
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
        uprights = self._slider.uprights
        match self._step.by, action.kind:
            case "mouse", "move" if not self.is_held:
                self._note_movement(action.time)
                (x, y), track = self._slider.point(self._middle), self._slider.track
                along = [(y - action.y, track.height) if up else (action.x - x, track.width) for up in uprights]
                # The window itself puts the pointer in the middle. Neither that nor a nudge across is a rating.
                if self.positions or any(abs(pixels) >= TOUCH_PIXELS for pixels, _ in along):
                    self._put([0.5 + pixels / length for pixels, length in along])
            case "joystick", "stick":
                throws = [-action.y if up else action.x for up in uprights]
                if self.positions or any(abs(throw) > STICK_REST for throw in throws):
                    self._put([0.5 + throw / 2 for throw in throws])
            case "keys", "hold" | "release" if any(action.value in ARROWS[up] for up in uprights):
                self.advance(action.time)
                (self._held.add if action.kind == "hold" else self._held.discard)(action.value)

    def movement_start(self, time: float) -> float | None:
        """None if the mouse is at rest."""
        return self._movement[0][0] if self._movement and time - self._movement[-1][0] < STILL_SECONDS else None

    def hold(self, time: float) -> float:
        """Takes back the movement with which the pointer left. Returns the time from which there is no rating."""
        if (since := self.movement_start(time)) is not None:
            self.positions = self._movement[0][1]
        self._movement.clear()
        self.is_held = True
        return time if since is None else since

    def advance(self, time: float) -> None:
        """Moves on for as long as keys have been held."""
        share, self._moved_at = max(time - self._moved_at, 0) / KEY_SECONDS, max(time, self._moved_at)
        if self._held:
            signs = [
                (more in self._held) - (less in self._held)
                for less, more in map(ARROWS.__getitem__, self._slider.uprights)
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
