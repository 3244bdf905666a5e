"""Turns the window's key and mouse events into inputs, and lets through only those of the participant.

PsychoPy's Keyboard and Slider miss quick presses and clicks, so the window's events are read directly.
"""

from functools import partial
from typing import Any

from pyglet.window import key, mouse

from affectrig_experiment.presentation.display.drawing import Box
from affectrig_experiment.presentation.display.inputs import Input, InputFocus
from affectrig_experiment.presentation.display.platforms import (
    DigitRow,
    correct_mac_events,
    correct_x_events,
    escape_is_down,
)
from affectrig_hardware.lsl import now

_KEYS = {key.RETURN: "enter", key.NUM_ENTER: "enter", key.SPACE: "space"}
_MOTIONS = {
    key.MOTION_LEFT: "left",
    key.MOTION_RIGHT: "right",
    key.MOTION_UP: "up",
    key.MOTION_DOWN: "down",
    key.MOTION_BACKSPACE: "backspace",
}
_ARROWS = {key.LEFT: "left", key.RIGHT: "right", key.UP: "up", key.DOWN: "down"}
_COMMANDS = {key.P: "pause", key.R: "continue", key.S: "skip", key.Q: "quit", key.Y: "yes"}
_MODIFIERS = {key.LSHIFT, key.RSHIFT, key.LCTRL, key.RCTRL, key.LALT, key.RALT, key.LOPTION, key.ROPTION, key.CAPSLOCK}
_HANDLED = True
"""Stops an event here. Otherwise PsychoPy's buffers would keep growing, and pyglet would close the window on Escape."""


class InputListener:
    """Collects the input of the participant's window, which is the first of `handles`.

    The keys of the rating screen's window count too, because a stray click may give it the focus.
    """

    def __init__(self, handles: list[Any], area: Box):
        self._handles, self._area = handles, area
        self._scale = area.width / handles[0].width  # 2 on a Retina screen
        # Windows may refuse a new window the focus.
        self._focused = {0} if getattr(handles[0], "_has_focus", True) else set()
        self.focus = InputFocus(bool(self._focused))
        self.was_uncovered = False
        """Whether the window has to be drawn again, because another had covered it."""
        self._digits = DigitRow(handles[0])
        self._inputs: list[Input] = []
        self._is_fresh = self._may_repeat = self._escape_was_down = self._is_injecting = False
        for index, handle in enumerate(handles):
            correct_x_events(handle)
            correct_mac_events(handle)
            handle.push_handlers(
                on_key_press=self._key_pressed,
                on_key_release=self._key_released,
                on_activate=partial(self._focus_changed, index, True),
                on_deactivate=partial(self._focus_changed, index, False),
                on_text=self._typed,
                on_text_motion=self._text_motion,
                on_close=lambda: self._add("command", "close"),
            )
        handles[0].push_handlers(
            on_mouse_press=lambda x, y, button, _: self._pointed("click", x, y) if button == mouse.LEFT else _HANDLED,
            on_mouse_motion=lambda x, y, *_: self._pointed("move", x, y),
            on_mouse_drag=lambda x, y, *_: self._pointed("move", x, y),
            on_expose=lambda: setattr(self, "was_uncovered", True),
            on_mouse_leave=lambda x, y: self.focus.pointer_left(),
        )

    def poll(self) -> None:
        """Read the system's pending events. Each input gets the time at which it is read."""
        for handle in reversed(self._handles):
            handle.dispatch_events()

    def take(self, watches_escape: bool) -> list[Input]:
        """Return the new inputs. With `watches_escape`, Escape counts even while another program has the keyboard."""
        self.poll()
        is_down = watches_escape and not self.focus.has_keyboard and escape_is_down(self._handles[0])
        if is_down and not self._escape_was_down:
            self._add("command", "blank")
        self._escape_was_down = is_down
        inputs, self._inputs = self._inputs, []
        return inputs

    def ignore_held_keys(self) -> None:
        """Keep a key that is down now from repeating into the next screen."""
        self._is_fresh = self._may_repeat = False

    def window_place(self, x: float, y: float) -> tuple[float, float]:
        """Convert screen pixels from the top left into pyglet's coordinates from the bottom left."""
        return x / self._scale, (self._area.height - y) / self._scale

    def inject(self, action: Input) -> None:
        """Dispatch an action of the autopilot as a window event, so that it takes the same path as real input."""
        handle, place = self._handles[0], self.window_place(action.x, action.y)
        handle.dispatch_events()
        symbols = {name: symbol for symbol, name in (_KEYS | _ARROWS).items()}
        events: list[tuple[Any, ...]] = []
        match action.kind:
            case "click":
                events = [("on_mouse_press", *place, mouse.LEFT, 0)]
            case "move":
                events = [("on_mouse_motion", *place, 0, 0)]
            case "text":
                events = [("on_key_press", key.user_key(1), 0), ("on_text", action.value)]
            case "hold" | "release":
                events = [("on_key_press" if action.kind == "hold" else "on_key_release", symbols[action.value], 0)]
            case "key" if (symbol := symbols[action.value]) in _ARROWS:
                events = [("on_key_press", key.user_key(1), 0), ("on_text_motion", symbol)]
            case "key":
                events = [("on_key_press", symbols[action.value], 0)]
            case _:
                self._inputs.append(action)
        self._is_injecting = True
        for event in events:
            handle.dispatch_event(*event)
        handle.dispatch_events()
        self._is_injecting = False

    def _add(self, kind: Any, value: str = "", digit: str = "") -> bool:
        self._inputs.append(Input(kind, value, time=now(), digit=digit))
        return _HANDLED

    def _key_pressed(self, symbol: int, modifiers: int) -> bool:
        """Handle a new key press. pyglet reports auto-repeat only as further text."""
        if symbol in _MODIFIERS:  # a key that is held goes on repeating through these
            return _HANDLED
        self._is_fresh = self._may_repeat = True
        self._digits.pressed(symbol)
        if symbol == key.ESCAPE:
            return self._add("command", "blank")
        # AltGr, which types letters such as ś, is Ctrl with Alt on Windows.
        if modifiers & key.MOD_CTRL and not modifiers & key.MOD_ALT and symbol in _COMMANDS:
            return self._add("command", _COMMANDS[symbol])
        if symbol in _ARROWS:
            return self._add("hold", _ARROWS[symbol])
        return self._add("key", _KEYS[symbol]) if symbol in _KEYS else _HANDLED

    def _key_released(self, symbol: int, modifiers: int) -> bool:
        return self._add("release", _ARROWS[symbol]) if symbol in _ARROWS else _HANDLED

    def _typed(self, text: str) -> bool:
        digit, is_fresh, self._is_fresh = self._digits.digit_of(text), self._is_fresh, False
        if self._may_repeat and (text.isprintable() or text == "\u3000"):
            self._add("text", text, digit if is_fresh else "")
        return _HANDLED

    def _text_motion(self, motion: int) -> bool:
        return self._add("key", _MOTIONS[motion]) if self._may_repeat and motion in _MOTIONS else _HANDLED

    def _focus_changed(self, index: int, has_focus: bool) -> None:
        (self._focused.add if has_focus else self._focused.discard)(index)
        self.focus.focus_changed(bool(self._focused), now())
        if not has_focus:
            self.ignore_held_keys()
            for name in _ARROWS.values():
                self._add("release", name)

    def _pointed(self, kind: Any, x: float, y: float) -> bool:
        x, y = x * self._scale, self._area.height - y * self._scale
        is_inside = 0 <= x <= self._area.width and 0 <= y <= self._area.height  # a drag goes on outside
        if self._is_injecting or (is_inside and self.focus.pointer_used(now())):
            self._inputs.append(Input(kind, "", x, y, now()))
        return _HANDLED
