"""Copies finished pixels into the window's back buffer: the cheapest way that OpenGL has."""

from ctypes import byref
from dataclasses import dataclass
from typing import Any

from pyglet import gl

from affectrig_experiment.presentation.display.geometry import RGB, Box, Layer


@dataclass
class _Slot:
    texture: Any
    pixels: Any = None


class Blitter:
    def __init__(self, area: Box):
        self._area = area
        self._slots: list[_Slot] = []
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
        if index == len(self._slots):
            self._slots.append(_Slot(gl.GLuint()))
            gl.glGenTextures(1, byref(self._slots[index].texture))
        slot = self._slots[index]
        if slot.pixels is not pixels:
            rows, columns = pixels.shape[:2]
            source = (gl.GL_BGRA, gl.GL_UNSIGNED_BYTE, pixels.ctypes.data)
            gl.glBindTexture(gl.GL_TEXTURE_2D, slot.texture)
            gl.glPixelStorei(gl.GL_UNPACK_ROW_LENGTH, pixels.strides[0] // 4)
            if slot.pixels is not None and slot.pixels.shape == pixels.shape:
                gl.glTexSubImage2D(gl.GL_TEXTURE_2D, 0, 0, 0, columns, rows, *source)
            else:
                gl.glTexParameteri(gl.GL_TEXTURE_2D, gl.GL_TEXTURE_MIN_FILTER, gl.GL_NEAREST)
                gl.glTexImage2D(gl.GL_TEXTURE_2D, 0, gl.GL_RGBA, columns, rows, 0, *source)
            gl.glPixelStorei(gl.GL_UNPACK_ROW_LENGTH, 0)
            gl.glBindTexture(gl.GL_TEXTURE_2D, 0)
            slot.pixels = pixels
        return slot.texture
