"""A window on another screen that only shows the continuous scale. It never waits for that screen's refresh."""

from typing import Any

import pyglet

from affectrig.config.rig_file import ScreenSettings
from affectrig_experiment.presentation.display.blitter import Blitter
from affectrig_experiment.presentation.display.geometry import RGB, Box, Layer


class SecondScreen:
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
