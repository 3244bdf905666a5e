"""Gives a window the keyboard focus and the pointer, where pyglet's own calls fall short."""

import ctypes
import sys
from typing import Any


def activate(handle: Any) -> None:
    if sys.platform == "win32":
        # Windows gives the foreground only to the process of the last input, which after a click is the browser.
        # An empty mouse event makes it this one.
        ctypes.windll.user32.mouse_event(0, 0, 0, 0, None)
    handle.activate()


def move_pointer(handle: Any, x: float, y: float) -> None:
    """To a place that is given from the window's lower left corner."""
    if sys.platform == "darwin":
        # pyglet adds the window's place on the desktop, and macOS takes the sum as a place on the window's screen.
        screen = handle._nswindow.screen().frame().origin
        x, y = x - screen.x, y - screen.y
    handle.set_mouse_position(round(x), round(y))
