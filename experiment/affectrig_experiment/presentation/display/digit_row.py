"""The keys above the letters count as digits on every layout, though a French one types & and é with them."""

import sys
from collections.abc import Callable
from typing import Any

_X_KEY_PRESS, _WM_KEYDOWN = 2, 0x100


class DigitRow:
    """pyglet reports what a key types, not which it is, so its own handlers are wrapped."""

    def __init__(self, handle: Any):
        self._digit = ""
        if sys.platform == "darwin":
            return  # there, the symbol already goes by the key's place
        kind = _WM_KEYDOWN if sys.platform == "win32" else _X_KEY_PRESS
        for handlers in (handle._event_handlers, handle._view_event_handlers):
            if kind in handlers:
                handlers[kind] = self._noting(handlers[kind])

    def pressed(self, symbol: int) -> None:
        if sys.platform == "darwin":
            self._digit = chr(symbol) if ord("0") <= (symbol or 0) <= ord("9") else ""

    def digit_of(self, text: str) -> str:
        """Of the key that has just typed this text."""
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
