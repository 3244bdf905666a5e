"""Reads the joystick with which a participant rates."""

import os
import sys
from contextlib import suppress
from typing import Any

import pyglet

from affectrig.errors import UserError


class Joystick:
    """The first joystick or game pad that is plugged in."""

    def __init__(self) -> None:
        found: list[Any] = []
        with suppress(OSError):  # Linux has no folder of input devices without any
            found = pyglet.input.get_joysticks()
        if not found:
            raise UserError("the study rates by joystick, and none is plugged in.", "Plug it in, and start again.")
        self._stick = found[0]
        self._stick.open()

    def position(self) -> tuple[float, float]:
        """Return the stick's position from −1 to 1, rightwards and towards the participant."""
        pyglet.app.platform_event_loop.step(0)
        if not _is_attached(self._stick.device):
            raise UserError("the joystick was unplugged.", "Plug it in, and resume the session.")
        return float(self._stick.x), float(self._stick.y)


def _is_attached(device: Any) -> bool:
    """Ask the system, because pyglet keeps the last position of a lost device, which would pass for a steady rating."""
    try:
        if sys.platform == "win32":
            device._device.Acquire()
        elif sys.platform == "linux":
            os.read(device.fileno(), 0)
    except OSError:
        return False
    return True
