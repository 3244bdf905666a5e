"""What the participant and the operator do in the window."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Input:
    kind: Literal["key", "text", "click", "move", "hold", "release", "stick", "command"]
    value: str = ""
    """A key's name (enter, space, left, right, up, down, backspace), the typed text, or the command."""
    x: float = 0
    y: float = 0
    time: float = 0
    digit: str = ""
    """What a typed key counts as when it answers by number."""


STILL_SECONDS = 0.5
"""A hand that has not moved the mouse for this long has finished. It is also the longest double click."""


class Possession:
    """The participant has the keyboard while their window has the focus.

    They have the pointer while it is also inside that window. After it has been away, it must first come to rest
    there: the movement and the click that brought it back are the operator's.
    """

    def __init__(self, has_keyboard: bool):
        self.has_keyboard = has_keyboard
        self._is_inside = False
        self._returning_at: float | None = None
        """The latest moment at which a pointer that has come back was still in use."""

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
        """Notes a movement or click inside the window, and returns whether it is the participant's."""
        if self.has_pointer(time):
            return True
        self._is_inside, self._returning_at = True, time
        return False
