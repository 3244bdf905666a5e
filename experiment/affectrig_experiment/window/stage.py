"""The flip loop: keeps one screen up until its time is over, the participant ends it, or it is cut."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from affectrig.plan import Trial
from affectrig.settings.rig_file import Patch
from affectrig.settings.steps import AnswerStep, AnyStep
from affectrig_experiment.display.geometry import Box, Layer
from affectrig_experiment.display.psychopy_window import Window
from affectrig_experiment.screens.base import Screen
from affectrig_experiment.screens.stimulus import StimulusScreen
from affectrig_experiment.window import autopilot
from affectrig_experiment.window.controls import Controls
from affectrig_experiment.window.orders import Command, Job
from affectrig_hardware.lsl import now

LATE_PERIODS = 1.5
RATING_BATCH = 10
REDRAW_SECONDS = 0.25
"""An unchanged screen is still drawn this often, in case another window has covered it."""


@dataclass(frozen=True)
class Outcome:
    whole: bool
    counts: dict[str, int]


class Stage:
    def __init__(self, window: Window, controls: Controls, job: Job):
        self.window = window
        self._controls = controls
        self._job = job
        self._patches = _patches(job.rig.screen.patch, window.area)
        self._announced: Screen | None = None
        self._drawn: tuple[float, list[Layer]] = (0.0, [])
        self._drawn_second = self._drawn
        self._busy = 0.0

    def show(
        self,
        screen: Screen,
        cut: Callable[[], bool],
        seconds: float | None = None,
        trial: Trial | None = None,
        step: AnyStep | None = None,
        following: Screen | None = None,
        on_onset: Callable[[], None] = lambda: None,
    ) -> Outcome:
        """The screen gets at least one flip, and stays until the next call's first."""
        window, refresh = self.window, self.window.refresh
        script = autopilot.script(self._job.feelings, screen, trial, step) if self._job.autopilot else None
        late_flips, last_flip, self._busy = 0, None, 0.0
        while True:
            if last_flip is None or screen.pointer_to:
                window.set_pointer(screen.shows_pointer, screen.pointer_to)
                screen.pointer_to = None
            flip = self._flip(screen)
            if last_flip is None:
                on_onset()
            else:
                late_flips += flip - last_flip > LATE_PERIODS * refresh.period
            onset = screen.onset or flip
            for action in script(flip - onset) if script else []:
                window.inject(action)
            # What came before the first flip was meant for the screen before.
            self._attend(screen if last_flip is not None else None, trial, step)
            last_flip = flip
            if trial and isinstance(screen, StimulusScreen) and len(screen.samples) >= RATING_BATCH:
                self._send_ratings(trial, screen)
            end = screen.ends_at or (onset + seconds if seconds else None)
            upcoming = refresh.next_flip()
            whole = end is not None and upcoming >= end - refresh.period / 2
            if whole or cut():
                break
            if end and following and self._announced is not following and end - upcoming <= following.lead_seconds:
                self._announce(following, end)
        if trial and isinstance(screen, StimulusScreen):
            self._send_ratings(trial, screen)
        return Outcome(
            whole, {"late_flips": late_flips, "drawing_ms": round(1000 * self._busy), **screen.counts(upcoming)}
        )

    def lead_in(self, screen: Screen, meanwhile: Screen, cut: Callable[[], bool]) -> None:
        """Sound must be queued before its picture. If no timed screen gave that notice, wait for it now."""
        if screen.lead_seconds and self._announced is not screen:
            self.show(meanwhile, cut, screen.lead_seconds + 2 * self.window.refresh.period, following=screen)

    def _announce(self, screen: Screen, end: float) -> None:
        refresh = self.window.refresh
        upcoming = refresh.next_flip()
        screen.announce(upcoming + round((end - upcoming) / refresh.period) * refresh.period)
        self._announced = screen

    def _flip(self, screen: Screen) -> float:
        refresh, started = self.window.refresh, now()
        layers = screen.layers(refresh.next_flip(), refresh.period)
        drawn_at, before = self._drawn
        same = _are_alike(layers, before)
        # Where flips are paced by the clock, each costs processor time, and one that changes nothing can go.
        needed = refresh.vsync or screen.onset is None or not same or started - drawn_at > REDRAW_SECONDS
        if needed:
            self.window.draw(screen.page.theme.background, [*layers, *self._patches[screen.lights_patch]])
            self._drawn = started, layers
        ready = now()
        time = refresh.flip() if needed else refresh.wait()
        self._busy += ready - started + refresh.last_cost
        self._controls.chronicle.flip(time)
        screen.flipped(time)
        if self.window.second:  # after the flip that counts, which it must not hold up
            layers, (drawn_at, before) = screen.second_layers(), self._drawn_second
            if not _are_alike(layers, before) or screen.onset == time or started - drawn_at > REDRAW_SECONDS:
                self.window.show_second(screen.page.theme.background, layers)
                self._drawn_second = started, layers
        return time

    def _attend(self, screen: Screen | None, trial: Trial | None, step: AnyStep | None) -> None:
        controls = self._controls
        controls.attend()
        if controls.wants_focus:
            controls.wants_focus = False
            self.window.take_focus()
        for action in self.window.take_inputs():
            if action.kind == "command":
                if action.value in ("blank", "close"):  # these cannot wait for the supervisor
                    controls.obey(action.value)
                controls.link.send(Command(action.value))
            elif screen and screen.ends_at is None:
                screen.handle(action)
                if trial and isinstance(step, AnswerStep) and screen.answer and screen.answered_at and screen.onset:
                    controls.chronicle.answer(
                        action.time, trial, step, screen.answer, screen.answered_at - screen.onset
                    )

    def _send_ratings(self, trial: Trial, screen: StimulusScreen) -> None:
        for axis, scale in enumerate(trial.scales):
            samples = [(time, clip_time, values[axis]) for time, clip_time, values in screen.samples]
            self._controls.chronicle.ratings(trial, scale.name, samples)
        screen.samples = []


def _are_alike(first: list[Layer], second: list[Layer]) -> bool:
    pairs = zip(first, second, strict=False)
    return len(first) == len(second) and all(a.pixels is b.pixels and a.box == b.box for a, b in pairs)


def _patches(patch: Patch | None, area: Box) -> dict[bool, list[Layer]]:
    if not patch:
        return {False: [], True: []}
    side = patch.pixels
    box = Box(
        area.right - side if "right" in patch.corner else 0,
        area.bottom - side if "bottom" in patch.corner else 0,
        side,
        side,
    )
    return {lit: [Layer(np.full((side, side, 4), 255 * lit, np.uint8), box)] for lit in (False, True)}
