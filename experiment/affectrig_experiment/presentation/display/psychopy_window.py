"""The participant's PsychoPy window: its flips, its focus and its pointer."""

from typing import Any

import pyglet
from psychopy import logging, visual

from affectrig.config.rig_file import ScreenSettings
from affectrig.errors import UserError
from affectrig_experiment.presentation.display.blitter import Blitter
from affectrig_experiment.presentation.display.geometry import RGB, Box, Layer
from affectrig_experiment.presentation.display.hand_back import activate, move_pointer
from affectrig_experiment.presentation.display.inputs import Input
from affectrig_experiment.presentation.display.joystick import Joystick
from affectrig_experiment.presentation.display.listener import Listener
from affectrig_experiment.presentation.display.refresh import Refresh
from affectrig_experiment.presentation.display.second_screen import SecondScreen
from affectrig_hardware.lsl import now
from affectrig_hardware.sources.discovery import attached_screens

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
    def __init__(self, settings: ScreenSettings, background: RGB, joystick: Joystick | None = None):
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
        self.screen_pixels = screen.width * self.area.width / self._handle.width  # twice as many on a Retina screen
        self.renderer = str(pyglet.gl.gl_info.get_renderer())
        self.has_gpu = not any(name in self.renderer.lower() for name in _SOFTWARE_RENDERERS)
        self._flipped_at = 0.0
        self._pointer = self.area.centre
        self.listener = Listener([self._handle, *([self.second.handle] if self.second else [])], self.area)
        self.take_focus()
        self.draw = Blitter(self.area).draw
        for _ in range(2):  # both buffers, since measuring draws nothing
            self.draw(background, [])
            self._flip()
        self.refresh = Refresh(self._flip)

    def take_inputs(self, watches_escape: bool) -> list[Input]:
        inputs = self.listener.take(watches_escape)
        return [*inputs, Input("stick", "", *self._joystick.throw(), now())] if self._joystick else inputs

    def show_second(self, background: RGB, layers: list[Layer]) -> None:
        if self.second:
            self.second.show(background, layers)
            self._handle.switch_to()

    def set_pointer(self, visible: bool, place: tuple[float, float] | None) -> None:
        """While the operator has the keyboard, the pointer stays where they have it."""
        self._handle.set_mouse_visible(visible)
        self._pointer = place or self._pointer
        if place and self.listener.possession.has_keyboard:
            self._fetch_pointer()

    def take_focus(self) -> None:
        """The keyboard, and the pointer if it is elsewhere."""
        activate(self._handle)
        if not self.listener.possession.has_pointer(now()):
            self._fetch_pointer()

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

    def _fetch_pointer(self) -> None:
        move_pointer(self._handle, *self.listener.window_place(*self._pointer))
        self.listener.possession.pointer_used(now())
