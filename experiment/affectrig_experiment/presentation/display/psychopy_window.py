"""The participant's PsychoPy window, and the optional rating screen."""

from ctypes import byref
from dataclasses import dataclass
from typing import Any

import pyglet
from psychopy import logging, visual
from pyglet import gl

from affectrig.config.rig_file import ScreenSettings
from affectrig.errors import UserError
from affectrig_experiment.presentation.display.drawing import RGB, Box, Layer
from affectrig_experiment.presentation.display.inputs import Input
from affectrig_experiment.presentation.display.joystick import Joystick
from affectrig_experiment.presentation.display.listener import InputListener
from affectrig_experiment.presentation.display.platforms import activate, move_pointer
from affectrig_experiment.presentation.display.refresh import Refresh
from affectrig_hardware.lsl import now
from affectrig_hardware.sources.discovery import attached_screens

_SOFTWARE_RENDERERS = ("llvmpipe", "softpipe", "swiftshader", "gdi generic", "software")


@dataclass
class _Texture:
    """An OpenGL texture, and the pixels that were last uploaded to it."""

    texture: Any
    pixels: Any = None


class Blitter:
    """Copies finished pixels into a window's back buffer, which is the cheapest way to draw in OpenGL."""

    def __init__(self, area: Box):
        self._area = area
        self._textures: list[_Texture] = []
        self._framebuffer = gl.GLuint()
        gl.glGenFramebuffers(1, byref(self._framebuffer))

    def draw(self, background: RGB, layers: list[Layer]) -> None:
        if not any(layer.box == self._area for layer in layers):
            gl.glClearColor(*(level / 255 for level in background), 1)
            gl.glClear(gl.GL_COLOR_BUFFER_BIT)
        gl.glBindFramebuffer(gl.GL_READ_FRAMEBUFFER, self._framebuffer)
        for index, (pixels, box) in enumerate(layers):
            texture = self._uploaded(index, pixels)
            gl.glFramebufferTexture2D(gl.GL_READ_FRAMEBUFFER, gl.GL_COLOR_ATTACHMENT0, gl.GL_TEXTURE_2D, texture, 0)
            rows, columns = pixels.shape[:2]
            smoothing = gl.GL_NEAREST if (columns, rows) == (box.width, box.height) else gl.GL_LINEAR
            target = (box.left, self._area.height - box.top, box.right, self._area.height - box.bottom)
            gl.glBlitFramebuffer(0, 0, columns, rows, *target, gl.GL_COLOR_BUFFER_BIT, smoothing)
        gl.glBindFramebuffer(gl.GL_READ_FRAMEBUFFER, 0)

    def _uploaded(self, index: int, pixels: Any) -> Any:
        """Return the texture of the layer at this index. Its pixels are uploaded only if they have changed."""
        if index == len(self._textures):
            self._textures.append(_Texture(gl.GLuint()))
            gl.glGenTextures(1, byref(self._textures[index].texture))
        cached = self._textures[index]
        if cached.pixels is not pixels:
            rows, columns = pixels.shape[:2]
            source = (gl.GL_BGRA, gl.GL_UNSIGNED_BYTE, pixels.ctypes.data)
            gl.glBindTexture(gl.GL_TEXTURE_2D, cached.texture)
            gl.glPixelStorei(gl.GL_UNPACK_ROW_LENGTH, pixels.strides[0] // 4)
            if cached.pixels is not None and cached.pixels.shape == pixels.shape:
                gl.glTexSubImage2D(gl.GL_TEXTURE_2D, 0, 0, 0, columns, rows, *source)
            else:
                gl.glTexParameteri(gl.GL_TEXTURE_2D, gl.GL_TEXTURE_MIN_FILTER, gl.GL_NEAREST)
                gl.glTexImage2D(gl.GL_TEXTURE_2D, 0, gl.GL_RGBA, columns, rows, 0, *source)
            gl.glPixelStorei(gl.GL_UNPACK_ROW_LENGTH, 0)
            gl.glBindTexture(gl.GL_TEXTURE_2D, 0)
            cached.pixels = pixels
        return cached.texture


class SecondScreen:
    """A window on another monitor that shows only the continuous scale. It never waits for that monitor's refresh."""

    def __init__(self, screen: Any, settings: ScreenSettings):
        size = {} if settings.fullscreen else dict(zip(("width", "height"), settings.size, strict=True))
        self.handle: Any = pyglet.window.Window(
            **size,
            caption="affectrig rating",
            fullscreen=settings.fullscreen,
            screen=screen,
            display=screen.display,
            vsync=False,
        )
        self.handle.set_mouse_visible(False)
        self.area = Box(0, 0, *self.handle.get_framebuffer_size())
        self._blitter = Blitter(self.area)

    def show(self, background: RGB, layers: list[Layer]) -> None:
        self.handle.switch_to()
        self._blitter.draw(background, layers)
        self.handle.flip()


def _screen(index: int) -> Any:
    """Return the monitor with this index. If it is missing, PsychoPy would silently use the operator's."""
    screens = attached_screens()
    if index >= len(screens):
        raise UserError(
            f"there is no screen {index}; this machine has {len(screens)}, counted from 0.",
            "Plug it in, or correct 'screen' in rig.yaml.",
        )
    return screens[index]


class ParticipantWindow:
    """The participant's window. Opening it measures the refresh rate."""

    def __init__(self, settings: ScreenSettings, background: RGB, joystick: Joystick | None = None):
        logging.console.setLevel(logging.CRITICAL)
        screen, self._joystick, self.second = _screen(settings.index), joystick, None
        if settings.rating_screen is not None:  # opened first, so that the main window gets the keyboard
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
        self.listener = InputListener([self._handle, *([self.second.handle] if self.second else [])], self.area)
        self.take_focus()
        self.draw = Blitter(self.area).draw
        for _ in range(2):  # both buffers, since measuring draws nothing
            self.draw(background, [])
            self._flip()
        self.refresh = Refresh(self._flip)

    def take_inputs(self, watches_escape: bool) -> list[Input]:
        inputs = self.listener.take(watches_escape)
        return [*inputs, Input("stick", "", *self._joystick.position(), now())] if self._joystick else inputs

    def show_second(self, background: RGB, layers: list[Layer]) -> None:
        if self.second:
            self.second.show(background, layers)
            self._handle.switch_to()

    def set_pointer(self, visible: bool, place: tuple[float, float] | None) -> None:
        """Show or hide the pointer, and move it to `place` unless the operator has the keyboard."""
        self._handle.set_mouse_visible(visible)
        self._pointer = place or self._pointer
        if place and self.listener.focus.has_keyboard:
            self._fetch_pointer()

    def take_focus(self) -> None:
        """Take the keyboard focus, and bring the pointer back if it is elsewhere."""
        activate(self._handle)
        if not self.listener.focus.has_pointer(now()):
            self._fetch_pointer()

    def close(self) -> None:
        self.psychopy.close()
        if self.second:
            self.second.handle.close()

    def _flip(self) -> float:
        """Flip the buffers, and return the time of the flip on the LSL clock."""
        self.psychopy.callOnFlip(self._stamp)
        self.psychopy.flip(clearBuffer=False)
        return self._flipped_at

    def _stamp(self) -> None:
        self._flipped_at = now()

    def _fetch_pointer(self) -> None:
        move_pointer(self._handle, *self.listener.window_place(*self._pointer))
        self.listener.focus.pointer_used(now())
