"""Input in the participant's window, and whether it comes from the participant or the operator."""

from dataclasses import dataclass
from typing import Literal

STILL_SECONDS = 0.5
"""A mouse movement has ended after this long without motion. It is also the longest double click."""


@dataclass(frozen=True)
class Input:
    """One key press, mouse action, joystick position or operator's command."""

    kind: Literal["key", "text", "click", "move", "hold", "release", "stick", "command"]
    value: str = ""
    """A key's name (enter, space, left, right, up, down, backspace), the typed text, or the command."""
    x: float = 0
    y: float = 0
    time: float = 0
    digit: str = ""
    """The digit that a typed key stands for when it chooses a numbered answer."""


class InputFocus:
    """Tracks whether the participant has the keyboard and the pointer, which they share with the operator.

    They have the keyboard while their window has the focus, and the pointer while it is also inside that window. A
    pointer that has been away must first come to rest, because the movement and the click that brought it back are the
    operator's.
    """

    def __init__(self, has_keyboard: bool):
        self.has_keyboard = has_keyboard
        self._is_inside = False
        self._returning_at: float | None = None
        """When a pointer that has come back was last in use, until it has come to rest."""

    def has_pointer(self, time: float) -> bool:
        if self._returning_at is not None and time - self._returning_at >= STILL_SECONDS:
            self._returning_at = None
        return self.has_keyboard and self._is_inside and self._returning_at is None

    def focus_changed(self, has_keyboard: bool, time: float) -> None:
        if has_keyboard and not self.has_keyboard:
            self._returning_at = time
        self.has_keyboard = has_keyboard

    def pointer_left(self) -> None:
        self._is_inside = False

    def pointer_used(self, time: float) -> bool:
        """Note a movement or a click inside the window, and return whether it is the participant's."""
        if self.has_pointer(time):
            return True
        self._is_inside, self._returning_at = True, time
        return False
