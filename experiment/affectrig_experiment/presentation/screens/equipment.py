"""What building a screen needs of the rig and the study."""

import math
from dataclasses import dataclass
from pathlib import Path

from affectrig.config.rig_file import ScreenSettings
from affectrig.own_code import Sources
from affectrig_experiment.presentation.display.geometry import Box
from affectrig_hardware.outputs.speaker import Speaker


@dataclass(frozen=True)
class Equipment:
    paths: dict[str, Path]
    screen: ScreenSettings
    screen_pixels: float
    """The whole screen's width, which `width_cm` refers to."""
    has_gpu: bool
    speaker: Speaker | None
    second: Box | None
    """The rating screen."""
    scale_pictures: dict[str, Path]
    code: Sources

    def pixels(self, degrees: float) -> float:
        assert self.screen.distance_cm and self.screen.width_cm
        centimetres = 2 * self.screen.distance_cm * math.tan(math.radians(degrees) / 2)
        return centimetres * self.screen_pixels / self.screen.width_cm
