"""A picture, a clip, a sound or a text, with or without a continuous scale."""

import math
import statistics
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import numpy as np

from affectrig.config.steps import StimulusStep
from affectrig.errors import UserError
from affectrig.io.media.animation import is_animation
from affectrig.io.media.clip import prepare_colours
from affectrig.io.media.errors import naming_failures
from affectrig.io.media.pictures import load_picture
from affectrig.io.media.sound import load_sound
from affectrig.store.plan import Stimulus, Trial
from affectrig_experiment.presentation.display.clip_player import Video
from affectrig_experiment.presentation.display.drawing import Box, Layer
from affectrig_experiment.presentation.display.inputs import Input
from affectrig_experiment.presentation.screens.base import TEXT_UNITS, Equipment, Page, Screen
from affectrig_experiment.presentation.screens.continuous_rating import RatingInput, Slider
from affectrig_experiment.presentation.screens.fixation import cross
from affectrig_hardware.lsl import now
from affectrig_hardware.outputs.speaker import Playback

FADE_SECONDS = 0.01
"""A sound that its step cuts short fades out over this time, which prevents a click."""
PHASE_FLIPS = 30
_COLOUR_TABLE_MAKER = ThreadPoolExecutor(max_workers=1)


def build(page: Page, step: StimulusStep, trial: Trial, equipment: Equipment) -> Screen:
    if not (stimulus := trial.stimulus):
        return StimulusScreen(page, step, equipment.second)
    if stimulus.text:
        screen = StimulusScreen(page, step, equipment.second)
        pixels = equipment.font_pixels(step.degrees) or TEXT_UNITS * page.unit
        screen.fixed = [replace(page, area=screen.room).centred_text(stimulus.text, pixels)]
        return screen
    if stimulus.is_sound:
        return SoundScreen(page, step, stimulus, equipment)
    _COLOUR_TABLE_MAKER.submit(lambda: None).result()  # waits for the tables, which would slow down a stimulus
    path = equipment.paths[stimulus.key]
    with naming_failures(path):
        is_still = stimulus.seconds is None and not is_animation(path)
        return (PictureScreen if is_still else ClipScreen)(page, step, stimulus, equipment)


class StimulusScreen(Screen):
    """The base of all stimuli, which samples the continuous rating at every flip.

    By itself it shows no stimulus, as in a resting block.
    """

    lights_patch = True

    def __init__(self, page: Page, step: StimulusStep, second: Box | None = None):
        super().__init__(page)
        self._degrees = step.degrees
        # The pointer stays in this window, and moves along this scale even if another screen shows it.
        self.slider = Slider(page, step, alone=bool(second)) if step.rate else None
        self._second = Slider(replace(page, area=second), step, alone=True) if step.rate and second else None
        self.rating = RatingInput(step, self.slider) if self.slider else None
        self.pointer_to = self.rating.pointer if self.rating else None
        self.samples: list[tuple[float, float, list[float | None]]] = []
        """The ratings not yet written to the journal: each flip's time, its time in the clip, and the values shown."""
        self._drawn_values: list[float | None] = []

    @property
    def room(self) -> Box:
        """The part of the window that the scale leaves free."""
        return self.slider.free if self.slider and not self._second else self.page.area

    def layers(self, flip_time: float, period: float) -> list[Layer]:
        if not (self.slider and self.rating):
            return self.fixed
        self.rating.advance(now())
        self._drawn_values = self.rating.values
        return self.fixed if self._second else [*self.fixed, *self.slider.layers(self.rating.positions)]

    def second_layers(self) -> list[Layer]:
        return self._second.layers(self.rating.positions) if self._second and self.rating else []

    def flipped(self, time: float) -> None:
        super().flipped(time)
        if self.rating and self.onset is not None:
            self.samples.append((round(time, 6), round(max(time - self.onset, 0), 4), self._drawn_values))

    def handle(self, action: Input) -> None:
        if self.rating:
            self.rating.handle(action)

    def set_focus(self, has_keyboard: bool, has_pointer: bool, time: float) -> None:
        if not self.rating:
            return
        has_device = {"mouse": has_pointer, "keys": has_keyboard}.get(self.rating.device, True)
        if has_device and self.rating.is_held:
            self.rating.is_held, self.pointer_to = False, self.rating.pointer
        elif not has_device and not self.rating.is_held:
            since = self.rating.hold(time)
            self.samples = [
                (flip, clip_time, values if flip < since else self.rating.values)
                for flip, clip_time, values in self.samples
            ]

    def place(self, aspect: float, stimulus: Stimulus, equipment: Equipment) -> Box:
        """Return the box of a stimulus: its size in degrees if the step gives one, and otherwise as large as fits."""
        room = self.room
        if not self._degrees:
            return room.fitted(aspect)
        side = equipment.pixels(self._degrees)
        box = Box.around(*room.centre, side, side).fitted(aspect)
        if box.width > room.width or box.height > room.height:
            raise UserError(
                f"at {self._degrees:g} degrees, {stimulus.id} is {box.width} × {box.height} pixels, and the "
                f"window has room for {room.width} × {room.height}.",
                "Lower 'degrees', or check width_cm and distance_cm in rig.yaml.",
            )
        return box


class PictureScreen(StimulusScreen):
    def __init__(self, page: Page, step: StimulusStep, stimulus: Stimulus, equipment: Equipment):
        super().__init__(page, step, equipment.second)
        picture = load_picture(equipment.paths[stimulus.key], draft=max(page.area.width, page.area.height))
        box = self.place(picture.width / picture.height, stimulus, equipment)
        sheet = page.sheet(box)
        sheet.picture(picture, box)
        self.fixed = [sheet.layer()]


class AudibleScreen(StimulusScreen):
    """The base of clips and sounds, whose sound is queued before their first flip."""

    def __init__(self, page: Page, step: StimulusStep, stimulus: Stimulus, equipment: Equipment):
        super().__init__(page, step, equipment.second)
        self._speaker = equipment.speaker if stimulus.has_sound else None
        self._playback: Playback | None = None
        self.lead_seconds = self._speaker.lead_seconds if self._speaker else 0

    def announce(self, onset: float) -> None:
        if self._speaker and self._playback:
            self._playback.start = onset
            self._speaker.play(self._playback)

    def counts(self, until: float) -> dict[str, int]:
        return {"sound_dropouts": self._speaker.dropouts(self._playback)} if self._speaker and self._playback else {}

    def close(self) -> None:
        if self._speaker and self._playback:
            self._speaker.stop(self._playback)


class SoundScreen(AudibleScreen):
    """A sound file, during which the fixation cross is shown."""

    def __init__(self, page: Page, step: StimulusStep, stimulus: Stimulus, equipment: Equipment):
        super().__init__(page, step, stimulus, equipment)
        self.fixed = [cross(page, self.room)]
        if self._speaker and (whole := stimulus.seconds):
            seconds, rate = min(step.duration or whole, whole), self._speaker.rate
            sound = load_sound(equipment.paths[stimulus.key], None, seconds, rate, stimulus.gain_db)
            if seconds < whole:
                end = sound[-round(FADE_SECONDS * rate) :]
                end[:] = end * np.linspace(1, 0, len(end))[:, None]
            self._playback = Playback(sound, 0, is_never_cut=True)

    def sound_onset(self) -> float | None:
        return self._playback.start if self._playback else None


class ClipScreen(AudibleScreen):
    """A clip or an animated picture. Its last frame stays until the step ends."""

    def __init__(self, page: Page, step: StimulusStep, stimulus: Stimulus, equipment: Equipment):
        super().__init__(page, step, stimulus, equipment)
        path = equipment.paths[stimulus.key]
        self._video = Video(path, page.theme.background)
        width, height = self._video.size
        self._box = self.place(width / height, stimulus, equipment)
        self._period = 0.0
        self._phases: list[float] = []
        if self._speaker:
            sound = load_sound(path, self._video.first_time, step.duration or 0, self._speaker.rate, stimulus.gain_db)
            self._playback = Playback(sound, 0)
        # A graphics card enlarges for free. Without one, the decoding thread does it, not the drawing thread.
        enlarge_later = equipment.has_gpu and self._box.height > height
        self._video.preload(*((round(width), round(height)) if enlarge_later else self._box[2:]))

    def layers(self, flip_time: float, period: float) -> list[Layer]:
        self._period = period
        clip_time = 0.0 if self.onset is None else flip_time - self.onset + period / 2
        self.fixed = [Layer(self._video.pixels_at(clip_time), self._box)]
        return super().layers(flip_time, period)

    def flipped(self, time: float) -> None:
        """Keep the sound with the refreshes on which the frames appear.

        The first flip alone would mislead, since setting up a new texture makes it up to several milliseconds late.
        """
        super().flipped(time)
        if self._playback and self.onset is not None and len(self._phases) < PHASE_FLIPS:
            flip = time if self._phases else self._playback.start
            self._phases.append(math.remainder(flip - self.onset, self._period))
            self._playback.start = self.onset + statistics.median_low(self._phases)

    def counts(self, until: float) -> dict[str, int]:
        dropped = self._video.dropped(until - (self.onset or until) - self._period)
        return {"frames_shown": self._video.shown, "dropped_frames": dropped} | super().counts(until)

    def close(self) -> None:
        super().close()
        self._video.close()


def require_room(page: Page, trials: Iterable[Trial], equipment: Equipment) -> None:
    """Refuse, before the first trial, a size in degrees that does not fit the window.

    This also starts building the colour tables of HDR clips in the background. Each takes seconds, during which the
    window must keep responding.
    """
    for trial in trials:
        if not trial.stimulus or trial.stimulus.text or trial.stimulus.is_sound:
            continue
        if trial.stimulus.seconds:
            # The result is not read: a clip that fails does so in its own trial.
            _COLOUR_TABLE_MAKER.submit(prepare_colours, equipment.paths[trial.stimulus.key])
        for step in trial.steps:
            if isinstance(step, StimulusStep) and step.degrees:
                StimulusScreen(page, step, equipment.second).place(
                    _aspect(trial.stimulus, equipment), trial.stimulus, equipment
                )


def _aspect(stimulus: Stimulus, equipment: Equipment) -> float:
    if stimulus.seconds is None:
        width, height = load_picture(equipment.paths[stimulus.key], draft=256).size
        return width / height
    with closing(Video(equipment.paths[stimulus.key])) as video:
        return float(video.size[0] / video.size[1])
