"""Whether Escape is down, whichever program has the keyboard. macOS tells that only with a special permission."""

import ctypes
import sys
from typing import Any

from affectrig_experiment.presentation.display.x_events import keycodes_down

_VK_ESCAPE, _XK_ESCAPE = 0x1B, 0xFF1B


def escape_is_down(handle: Any) -> bool:
    if sys.platform == "win32":
        return bool(ctypes.windll.user32.GetAsyncKeyState(_VK_ESCAPE) & 0x8000)
    if sys.platform == "linux":
        from pyglet.libs.x11 import xlib

        return xlib.XKeysymToKeycode(handle._x_display, _XK_ESCAPE) in keycodes_down(handle)
    return False
