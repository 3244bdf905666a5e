"""Corrects what pyglet reports wrongly under X11."""

import ctypes
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

_KEY_PRESS, _KEY_RELEASE, _LEAVE, _FOCUS_IN = 2, 3, 8, 9
_NORMAL_CROSSING = 0


def keycodes_down(handle: Any) -> set[int]:
    """The keys that are down now, whichever program has the keyboard."""
    from pyglet.libs.x11 import xlib

    keys = ctypes.create_string_buffer(32)
    xlib.XQueryKeymap(handle._x_display, keys)
    bits = int.from_bytes(keys.raw, "little")
    return {code for code in range(bits.bit_length()) if bits >> code & 1}


def correct_x_events(handle: Any) -> None:
    if sys.platform != "linux":
        return
    from pyglet.window import xlib

    # pyglet asks this for its first connection only. On another, auto-repeat looks like releasing and pressing.
    xlib.XkbSetDetectableAutoRepeat(handle._x_display, 1, ctypes.byref(ctypes.c_int()))
    held: set[int] = set()

    def key_pressed(handler: Callable[[Any], None], event: Any) -> None:
        # pyglet tells auto-repeat by the key's symbol, which changes with Shift. The keycode does not.
        if event.xkey.keycode in held:
            handle.push_handlers(on_key_press=lambda *_: True)
            handler(event)
            handle.pop_handlers()
        else:
            held.add(event.xkey.keycode)
            handle.pressed_keys = set()
            handler(event)

    def key_released(handler: Callable[[Any], None], event: Any) -> None:
        held.discard(event.xkey.keycode)
        handler(event)

    def focused(handler: Callable[[Any], None], event: Any) -> None:
        # A key that went down in another window goes on repeating in this one.
        held.clear()
        held.update(keycodes_down(handle))
        handler(event)

    def pointer_left(handler: Callable[[Any], None], event: Any) -> None:
        # A window manager grabs the pointer for a moment at each click, which looks as if it had left.
        if event.xcrossing.mode == _NORMAL_CROSSING:
            handler(event)

    wrappers = {_KEY_PRESS: key_pressed, _KEY_RELEASE: key_released, _FOCUS_IN: focused, _LEAVE: pointer_left}
    for handlers in (handle._event_handlers, handle._view_event_handlers):
        for kind in handlers.keys() & wrappers.keys():
            handlers[kind] = partial(wrappers[kind], handlers[kind])
