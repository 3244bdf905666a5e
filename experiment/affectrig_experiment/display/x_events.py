"""Corrects what pyglet reports wrongly under X11."""

import ctypes
import sys
from typing import Any

_KEY_PRESS, _KEY_RELEASE, _LEAVE, _FOCUS_OUT = 2, 3, 8, 10
_NORMAL_CROSSING = 0


def correct_x_events(handle: Any) -> None:
    if sys.platform != "linux":
        return
    from pyglet.window import xlib

    # pyglet asks this for its first connection only. On another, auto-repeat looks like releasing and pressing.
    xlib.XkbSetDetectableAutoRepeat(handle._x_display, 1, ctypes.byref(ctypes.c_int()))
    held: set[int] = set()

    def should_pass(event: Any) -> bool:
        # pyglet tells a fresh press by its symbol, and so misses one after a release with another Shift or focus.
        if event.type == _KEY_PRESS and event.xkey.keycode not in held:
            held.add(event.xkey.keycode)
            handle.pressed_keys = set()
        elif event.type == _KEY_RELEASE:
            held.discard(event.xkey.keycode)
        elif event.type == _FOCUS_OUT:
            held.clear()
        # A window manager grabs the pointer for a moment at each click, which looks as if it had left.
        return bool(event.type != _LEAVE or event.xcrossing.mode == _NORMAL_CROSSING)

    for handlers in (handle._event_handlers, handle._view_event_handlers):
        for kind in handlers.keys() & {_KEY_PRESS, _KEY_RELEASE, _LEAVE, _FOCUS_OUT}:
            handlers[kind] = lambda event, handler=handlers[kind]: should_pass(event) and handler(event)
