"""Works around the ways in which pyglet's keyboard, focus and pointer handling differs on X11, macOS and Windows.

Throughout, `handle` is a pyglet window.
"""

import ctypes
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

_KEY_PRESS, _KEY_RELEASE, _LEAVE, _FOCUS_IN = 2, 3, 8, 9
_NORMAL_CROSSING = 0
_WM_KEYDOWN = 0x100
_VK_ESCAPE, _XK_ESCAPE = 0x1B, 0xFF1B


def keycodes_down(handle: Any) -> set[int]:
    """Return the X11 keycodes of the keys that are down now, whichever program has the keyboard."""
    from pyglet.libs.x11 import xlib

    keys = ctypes.create_string_buffer(32)
    xlib.XQueryKeymap(handle._x_display, keys)
    bits = int.from_bytes(keys.raw, "little")
    return {code for code in range(bits.bit_length()) if bits >> code & 1}


def correct_x_events(handle: Any) -> None:
    """On X11, stop pyglet from reporting auto-repeat as new presses, and a click as the pointer leaving."""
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


def correct_mac_events(handle: Any) -> None:
    """On macOS, deliver a key's press before its text, as other systems do.

    The listener relies on that order, because it takes text without a press to be auto-repeat.
    """
    if sys.platform != "darwin":
        return
    dispatch_one, dispatch_all = handle.dispatch_event, handle.dispatch_events
    waiting: list[tuple[Any, ...]] = []

    def release_text() -> None:
        while waiting:
            dispatch_one(*waiting.pop())

    def dispatch_event(name: str, *arguments: Any) -> None:
        if name == "on_key_press":
            dispatch_one(name, *arguments)
        release_text()
        if name in ("on_text", "on_text_motion"):
            waiting.append((name, *arguments))
        elif name != "on_key_press":
            dispatch_one(name, *arguments)

    def dispatch_events() -> None:
        dispatch_all()
        release_text()
        handle.dispatch_pending_events()

    handle.dispatch_event, handle.dispatch_events = dispatch_event, dispatch_events


class DigitRow:
    """Reads the keys above the letters as digits on every layout, although a French one types & and é with them.

    pyglet reports what a key types and not its position, so its handlers are wrapped.
    """

    def __init__(self, handle: Any):
        self._digit = ""
        if sys.platform == "darwin":
            return  # on macOS, the symbol already depends on the key's position
        kind = _WM_KEYDOWN if sys.platform == "win32" else _KEY_PRESS
        for handlers in (handle._event_handlers, handle._view_event_handlers):
            if kind in handlers:
                handlers[kind] = self._noting(handlers[kind])

    def pressed(self, symbol: int) -> None:
        if sys.platform == "darwin":
            self._digit = chr(symbol) if ord("0") <= (symbol or 0) <= ord("9") else ""

    def digit_of(self, text: str) -> str:
        """Return the digit of the key that has just typed this text. It is empty for any other key."""
        digit, self._digit = self._digit, ""
        return str(int(text)) if text.isdecimal() and len(text) == 1 else digit

    def _noting(self, handler: Callable[..., Any]) -> Callable[..., Any]:
        def noted(*event: Any) -> Any:
            # Windows numbers those keys like their digits, and X from 10.
            place = event[1] - ord("0") if sys.platform == "win32" else (event[0].xkey.keycode - 9) % 10
            in_row = 0 <= place <= 9 if sys.platform == "win32" else 10 <= event[0].xkey.keycode <= 19
            self._digit = str(place) if in_row else ""
            return handler(*event)

        return noted


def escape_is_down(handle: Any) -> bool:
    """Return whether Escape is down, whichever program has the keyboard.

    This is always False on macOS, which would need a special permission.
    """
    if sys.platform == "win32":
        return bool(ctypes.windll.user32.GetAsyncKeyState(_VK_ESCAPE) & 0x8000)
    if sys.platform == "linux":
        from pyglet.libs.x11 import xlib

        return xlib.XKeysymToKeycode(handle._x_display, _XK_ESCAPE) in keycodes_down(handle)
    return False


def activate(handle: Any) -> None:
    """Give a window the keyboard focus."""
    if sys.platform == "win32":
        # Windows gives the foreground only to the process of the last input, which after a click is the browser.
        # An empty mouse event makes it this one.
        ctypes.windll.user32.mouse_event(0, 0, 0, 0, None)
    handle.activate()


def move_pointer(handle: Any, x: float, y: float) -> None:
    """Move the pointer to a position that is measured from the window's lower left corner."""
    if sys.platform == "darwin":
        # pyglet adds the window's place on the desktop, and macOS takes the sum as a place on the window's screen.
        screen = handle._nswindow.screen().frame().origin
        x, y = x - screen.x, y - screen.y
    handle.set_mouse_position(round(x), round(y))
