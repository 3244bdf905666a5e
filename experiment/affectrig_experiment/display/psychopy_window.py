"""The participant's PsychoPy window: its flips, and its own keyboard and mouse events.

PsychoPy's Keyboard and Slider miss quick presses and clicks, so the window's events are read directly.
"""

from typing import Any

import pyglet
from psychopy import logging, visual
from pyglet.window import key, mouse

from affectrig.errors import UserError
from affectrig.settings.rig_file import Screen
from affectrig_experiment.display.blitter import Blitter
from affectrig_experiment.display.digit_row import DigitRow
from affectrig_experiment.display.geometry import RGB, Box, Layer
from affectrig_experiment.display.inputs import Input
from affectrig_experiment.display.joystick import Joystick
from affectrig_experiment.display.refresh import Refresh
from affectrig_experiment.display.second_screen import SecondScreen
from affectrig_hardware.discovery import attached_screens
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
_SOFTWARE_RENDERERS = ("llvmpipe", "softpipe", "swiftshader", "gdi generic", "software")


def _screen(index: int) -> Any:
    """PsychoPy would quietly take the first in place of a missing one, and that is the operator's."""
    screens = attached_screens()
    if index >= len(screens):
        raise UserError(
            f"there is no screen {index}; this machine has {len(screens)}, counted from 0.",
            "Plug it in, or correct 'screen' in rig.yaml.",
        )
    return screens[index]


class Window:
    def __init__(self, settings: Screen, background: RGB, joystick: Joystick | None = None):
        logging.console.setLevel(logging.CRITICAL)
        screen, self._joystick, self.second = _screen(settings.index), joystick, None
        if settings.rating_screen is not None:  # first, so that the keyboard goes to the other
            pyglet.gl.current_context = None
            self.second = SecondScreen(_screen(settings.rating_screen), settings)
            self.second.show(background, [])
        if self.second or settings.index:
            pyglet.gl.current_context = None  # a context on another X screen cannot share with pyglet's hidden one
        self.psychopy: Any = visual.Window(
            size=(screen.width, screen.height) if settings.fullscreen else settings.size,
            fullscr=settings.fullscreen,
            screen=settings.index,
            color=background,
            colorSpace="rgb255",
            allowGUI=not settings.fullscreen,
            winType="pyglet",
            units="pix",
            checkTiming=False,
            gammaErrorPolicy="ignore",
            autoLog=False,
            title="affectrig",
        )
        self._handle = self.psychopy.winHandle
        self.area = Box(0, 0, *(int(side) for side in self.psychopy.frameBufferSize))
        self._scale = self.area.width / self._handle.width  # 2 on a Retina screen
        self.screen_pixels = screen.width * self._scale
        self.renderer = str(pyglet.gl.gl_info.get_renderer())
        self.has_gpu = not any(name in self.renderer.lower() for name in _SOFTWARE_RENDERERS)
        self._inputs: list[Input] = []
        self._flipped_at = 0.0
        self._shows_pointer, self._has_left, self._pointer = False, True, self.area.centre
        self._listen()
        self.draw = Blitter(self.area).draw
        for _ in range(2):  # both buffers, since measuring draws nothing
            self.draw(background, [])
            self._flip()
        self.refresh = Refresh(self._flip)

    def take_inputs(self) -> list[Input]:
        if self.second:
            self.second.handle.dispatch_events()
        self._handle.dispatch_events()
        if self._joystick:
            self._inputs.append(Input("stick", "", *self._joystick.throw(), now()))
        inputs, self._inputs = self._inputs, []
        return inputs

    def show_second(self, background: RGB, layers: list[Layer]) -> None:
        if self.second:
            self.second.show(background, layers)
            self._handle.switch_to()

    def inject(self, action: Input) -> None:
        """Send an action down the path that the system's own events take."""
        place = (action.x / self._scale, (self.area.height - action.y) / self._scale)
        if action.kind == "click":
            self._handle.dispatch_event("on_mouse_press", *place, mouse.LEFT, 0)
        elif action.kind == "move":
            self._handle.dispatch_event("on_mouse_motion", *place, 0, 0)
        elif action.kind == "text":
            self._handle.dispatch_event("on_text", action.value)
        elif action.kind == "stick":
            self._inputs.append(action)
        elif action.value in _ARROWS.values():
            arrow = next(symbol for symbol, name in _ARROWS.items() if name == action.value)
            event = {"hold": "on_key_press", "release": "on_key_release"}.get(action.kind)
            self._handle.dispatch_event(*((event, arrow, 0) if event else ("on_text_motion", arrow)))
        else:
            symbol = next(symbol for symbol, name in _KEYS.items() if name == action.value)
            self._handle.dispatch_event("on_key_press", symbol, 0)

    def set_pointer(self, visible: bool, place: tuple[float, float] | None) -> None:
        self._handle.set_mouse_visible(visible)
        self._shows_pointer, self._pointer = visible, place or self._pointer
        if place:
            x, y = place[0] / self._scale, (self.area.height - place[1]) / self._scale
            self._handle.set_mouse_position(round(x), round(y))

    def take_focus(self) -> None:
        """The keyboard, and the pointer if it has left: one PC has only one of each."""
        self._handle.activate()
        if self._has_left:
            self.set_pointer(self._shows_pointer, self._pointer)

    def close(self) -> None:
        self.psychopy.close()
        if self.second:
            self.second.handle.close()

    def _flip(self) -> float:
        self.psychopy.callOnFlip(self._stamp)
        self.psychopy.flip(clearBuffer=False)
        return self._flipped_at

    def _stamp(self) -> None:
        self._flipped_at = now()

    def _listen(self) -> None:
        digits = DigitRow(self._handle)

        def add(kind: Any, value: str = "", x: float = 0, y: float = 0) -> bool:
            digit = digits.digit_of(value) if kind == "text" else ""
            self._inputs.append(Input(kind, value, x * self._scale, self.area.height - y * self._scale, now(), digit))
            self._has_left = kind == "leave" or (self._has_left and kind != "move")
            return True  # handled: PsychoPy's own buffers would only grow, and pyglet would close on Escape

        def on_key_press(symbol: int, modifiers: int) -> bool:
            digits.pressed(symbol)
            if symbol == key.ESCAPE:
                return add("command", "blank")
            # AltGr, which types letters such as ś, is Ctrl with Alt on Windows.
            if modifiers & key.MOD_CTRL and not modifiers & key.MOD_ALT and symbol in _COMMANDS:
                return add("command", _COMMANDS[symbol])
            if symbol in _ARROWS:
                return add("hold", _ARROWS[symbol])
            return add("key", _KEYS[symbol]) if symbol in _KEYS else True

        # A stray click may give the keyboard to the second window.
        for handle in (self._handle, *([self.second.handle] if self.second else [])):
            handle.push_handlers(
                on_key_press=on_key_press,
                on_key_release=lambda symbol, _: add("release", _ARROWS[symbol]) if symbol in _ARROWS else True,
                on_deactivate=lambda: all(add("release", name) for name in _ARROWS.values()),
                on_text=lambda text: add("text", text) if text.isprintable() or text == "\u3000" else True,
                on_text_motion=lambda motion: add("key", _MOTIONS[motion]) if motion in _MOTIONS else True,
                on_close=lambda: add("command", "close"),
            )
        self._handle.push_handlers(
            on_mouse_press=lambda x, y, button, _: add("click", "", x, y) if button == mouse.LEFT else True,
            on_mouse_motion=lambda x, y, *_: add("move", "", x, y),
            on_mouse_drag=lambda x, y, *_: add("move", "", x, y),
            on_mouse_leave=lambda x, y: add("leave", "", x, y),
        )
