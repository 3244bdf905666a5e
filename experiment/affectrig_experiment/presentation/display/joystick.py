"""The first joystick or game pad."""

from contextlib import suppress
from typing import Any

import pyglet

from affectrig.errors import UserError


class Joystick:
    def __init__(self) -> None:
        found: list[Any] = []
        with suppress(OSError):  # Linux has no folder of input devices without any
            found = pyglet.input.get_joysticks()
        if not found:
            raise UserError("the study rates by joystick, and none is plugged in.", "Plug it in, and start again.")
        self._stick = found[0]
        self._stick.open()

    def throw(self) -> tuple[float, float]:
        """From −1 to 1, rightwards and towards the participant."""
        pyglet.app.platform_event_loop.step(0)
        return float(self._stick.x), float(self._stick.y)
