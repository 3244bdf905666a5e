"""A step drawn by the lab's Python function. The function runs ahead of time, so that it cannot delay a flip."""

from bisect import bisect_right

from PIL import Image

from affectrig import own_code
from affectrig.config.steps import PythonStep
from affectrig.errors import UserError
from affectrig.store.plan import Trial
from affectrig_experiment.presentation.display.drawing import Box, Layer
from affectrig_experiment.presentation.screens.base import Equipment, Page, Screen

LIMIT_PIXELS = 250_000_000


def build(page: Page, step: PythonStep, trial: Trial, equipment: Equipment) -> Screen:
    return PythonScreen(page, step, trial.values, equipment.code)


class PythonScreen(Screen):
    """Shows the image, or the timed series of images, that the function returned."""

    def __init__(self, page: Page, step: PythonStep, values: dict[str, str], code: own_code.Sources):
        super().__init__(page)
        drawn = own_code.call(code, step.call, dict(values), (page.area.width, page.area.height))
        frames = [(0.0, drawn)] if isinstance(drawn, Image.Image) else drawn
        if not _are_frames(frames):
            raise UserError(f"{step.call} must return a Pillow image, or a list of (seconds, image) in order from 0.")
        if sum(image.width * image.height for _, image in frames) > LIMIT_PIXELS:
            raise UserError(f"{step.call} drew over {LIMIT_PIXELS // 10**6} megapixels.", "Draw fewer or smaller ones.")
        self._starts = [float(start) for start, _ in frames]
        self._frames = [self._layer(image, step.call) for _, image in frames]

    def layers(self, flip_time: float, period: float) -> list[Layer]:
        elapsed = 0.0 if self.onset is None else flip_time - self.onset + period / 2
        return [self._frames[bisect_right(self._starts, max(elapsed, 0)) - 1]]

    def _layer(self, image: Image.Image, call: str) -> Layer:
        if image.width > self.page.area.width or image.height > self.page.area.height:
            raise UserError(f"{call} drew a picture that is larger than the window.", "Keep within the size it gets.")
        box = Box.around(*self.page.area.centre, *image.size)
        sheet = self.page.sheet(box)
        sheet.picture(image.convert("RGBA"), box)
        return sheet.layer()


def _are_frames(frames: object) -> bool:
    """Return whether this is a list of (seconds, image) in order from 0."""
    if not isinstance(frames, list) or not all(isinstance(frame, tuple) and len(frame) == 2 for frame in frames):
        return False
    starts = [start for start, image in frames if isinstance(start, int | float) and isinstance(image, Image.Image)]
    return len(starts) == len(frames) and starts[:1] == [0] and starts == sorted(starts)
