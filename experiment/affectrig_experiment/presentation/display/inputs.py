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
