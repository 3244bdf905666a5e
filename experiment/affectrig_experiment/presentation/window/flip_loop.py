"""The flip loop, which shows one screen until its time is over, the participant responds, or it is interrupted."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from affectrig.config.rig_file import Patch
from affectrig.config.steps import AnyStep
from affectrig.store.plan import Trial
from affectrig_experiment.messages import Command, Job, WindowState, trial_name
from affectrig_experiment.presentation.display.drawing import Box, Layer
from affectrig_experiment.presentation.display.psychopy_window import ParticipantWindow
from affectrig_experiment.presentation.screens.base import Screen
from affectrig_experiment.presentation.screens.stimulus import StimulusScreen
from affectrig_experiment.presentation.screens.text import TextScreen
from affectrig_experiment.presentation.window import autopilot
from affectrig_experiment.presentation.window.controls import Controls
from affectrig_hardware.lsl import now

LATE_PERIODS = 1.5
"""A flip is late if it comes more than this many refresh periods after the previous one."""
RATING_BATCH = 10
REDRAW_SECONDS = 0.25
"""An unchanged screen is still drawn this often, in case another window has covered it."""


@dataclass(frozen=True)
class ScreenResult:
    """Whether a screen reached its end, and its timing counts for the journal."""

    completed: bool
    counts: dict[str, int]
    answers: dict[str, Any]
    """The columns of its answer, if it takes one."""


class StimulusError(Exception):
    """A picture or clip could not be decoded, which costs its trial and no more."""

    def __init__(self, cause: Exception):
        super().__init__(f"its stimulus could not be shown ({str(cause) or type(cause).__name__})")


class FlipLoop:
    """Draws, flips and reads input once for each refresh. All of it runs in the drawing thread."""

    def __init__(self, window: ParticipantWindow, controls: Controls, job: Job):
        self.window = window
        self._controls = controls
        self._job = job
        self._patches = _patches(job.rig.screen.patch, window.area)
        self._answers: dict[str, Any] = {}
        self._drawn: tuple[float, list[Layer]] = (0.0, [])
        self._drawn_second = self._drawn
        self._busy = 0.0
        self._state = WindowState()
        self._lost_keyboard = self._lost_pointer = self._clicked = False
        self._please_wait: list[Layer] = []

    def show(
        self,
        screen: Screen,
        should_stop: Callable[[], bool],
        seconds: float | None = None,
        trial: Trial | None = None,
        step: AnyStep | None = None,
        on_onset: Callable[[], None] = lambda: None,
        on_flip: Callable[[float | None], None] = lambda end: None,
    ) -> ScreenResult:
        """Show a screen for `seconds`, or until the participant ends it or `should_stop` returns True.

        The screen gets at least one flip, and stays visible until the first flip of the next call. `on_onset` is called
        after the first flip. `on_flip` is called after each but the last, with the screen's end once that is certain.
        """
        window, refresh = self.window, self.window.refresh
        script = autopilot.script(self._job.feelings, screen, trial, step) if self._job.autopilot else None
        late_flips, flips, last_flip, self._busy, self._answers = 0, 0, None, 0.0, {}
        self._lost_keyboard = self._lost_pointer = self._clicked = False
        self._please_wait = []
        screen.set_focus(self._state.has_keyboard, self._state.has_pointer, now())
        while True:
            if last_flip is None or screen.pointer_to:
                window.set_pointer(screen.shows_pointer, screen.pointer_to)
                screen.pointer_to = None
            flip, flips = self._flip(screen, times_input=bool(step) and screen.awaits_answer), flips + 1
            if last_flip is None:
                on_onset()
            else:
                late_flips += flip - last_flip > LATE_PERIODS * refresh.period
            onset = screen.onset or flip
            for action in script(flip - onset) if script else []:
                window.listener.inject(action)
            # Input from before the first flip was meant for the previous screen.
            self._handle_input(screen if last_flip is not None else None, trial, step)
            if last_flip is None:
                window.listener.ignore_held_keys()
            self._update_state(screen)
            last_flip = flip
            if trial and isinstance(screen, StimulusScreen) and len(screen.samples) >= RATING_BATCH:
                self._send_ratings(trial, screen, is_final=self._job.autopilot)
            end = screen.ends_at or (onset + seconds if seconds else None)
            upcoming = refresh.next_flip()
            completed = end is not None and upcoming >= end - refresh.period / 2
            # The flips are counted too, because a late timestamp at the onset would add a frame.
            completed |= step is not None and flips == step.frames and screen.ends_at is None
            if completed or should_stop():
                break
            on_flip(None if screen.awaits_answer else end)
        if trial and isinstance(screen, StimulusScreen):
            self._send_ratings(trial, screen, is_final=True)
        # Pressing no key is a response too, unless the participant could not have pressed one.
        if trial and step and screen.keys and completed and not (self._answers or self._lost_keyboard):
            self._answers = self._controls.event_logger.answer(now(), trial, step, [None], None)
        counts = {"late_flips": late_flips, "drawing_ms": round(1000 * self._busy), **screen.counts(upcoming)}
        return ScreenResult(completed, counts | {"answered": screen.ends_at is not None}, self._answers)

    def _flip(self, screen: Screen, times_input: bool) -> float:
        """Draw and flip once, stamp the pending events with the time of the flip, and return that time.

        No input can be read while a flip waits for the monitor. With `times_input`, an unchanged screen is therefore
        not flipped, and the input is read all through that refresh.
        """
        refresh, listener, started = self.window.refresh, self.window.listener, now()
        layers = self._layers(screen)
        drawn_at, before = self._drawn
        same = _are_alike(layers, before)
        # Without vsync each flip costs processor time, so one that changes nothing is left out.
        is_routine = not times_input and (refresh.vsync or started - drawn_at > REDRAW_SECONDS)
        needed = is_routine or screen.onset is None or not same or listener.was_uncovered
        if needed:
            listener.was_uncovered = False
            self.window.draw(screen.page.theme.background, [*layers, *self._patches[screen.lights_patch]])
            self._drawn = started, layers
        ready = now()
        time = (refresh.flip if needed else refresh.wait)(listener.poll if times_input else None)
        self._busy += ready - started + refresh.last_cost
        self._controls.event_logger.flip(time, screen.sound_onset())
        screen.flipped(time)
        if self.window.second:  # drawn after the main flip, which it must not delay
            layers, (drawn_at, before) = screen.second_layers(), self._drawn_second
            if not _are_alike(layers, before) or screen.onset == time or started - drawn_at > REDRAW_SECONDS:
                self.window.show_second(screen.page.theme.background, layers)
                self._drawn_second = started, layers
        return time

    def _layers(self, screen: Screen) -> list[Layer]:
        """Return a screen's layers, with a request to wait if it needs an answer and the operator has the keyboard."""
        refresh, page = self.window.refresh, screen.page
        try:
            layers = screen.layers(refresh.next_flip(), refresh.period)
        except Exception as error:  # decoders raise whatever they meet
            if isinstance(screen, StimulusScreen):
                raise StimulusError(error) from error
            raise
        if self._state.has_keyboard or not screen.waits:
            return layers
        if not self._please_wait:  # in place of the hint, so that the participant does not type into the console
            sheet = page.sheet(page.box(0, 45, 124, 6))
            sheet.text(page.words["pause"], page.box(0, 45, 124, 5), 3.3 * page.unit, page.theme.accent)
            self._please_wait = [sheet.layer()]
        return [*layers, *self._please_wait]

    def _update_state(self, screen: Screen) -> None:
        """Send the window's state to the supervisor if it has changed. The autopilot needs no keyboard or pointer."""
        focus, requests = self.window.listener.focus, self._controls.requests
        is_autopilot = self._job.autopilot
        state = WindowState(
            to_skip=requests.to_skip,
            to_repeat=trial_name(requests.latest),
            waiting_repeat=trial_name(requests.repeat),
            waits_for_space=isinstance(screen, TextScreen) and screen.waits and not is_autopilot,
            has_keyboard=is_autopilot or focus.has_keyboard,
            has_pointer=is_autopilot or focus.has_pointer(now()),
        )
        screen.set_focus(state.has_keyboard, state.has_pointer, now())
        self._lost_keyboard |= not state.has_keyboard
        self._lost_pointer |= not state.has_pointer
        if state != self._state:
            self._state = state
            self._controls.link.send(state)

    def _handle_input(self, screen: Screen | None, trial: Trial | None, step: AnyStep | None) -> None:
        """Handle the supervisor's commands and the window's input, and log an answer."""
        controls = self._controls
        controls.poll()
        if controls.wants_focus:
            controls.wants_focus = False
            self.window.take_focus()
        for action in self.window.take_inputs(watches_escape=not self._job.autopilot):
            if action.kind == "command":
                command = Command(action.value, controls.requests.to_skip if action.value == "skip" else "")
                if command.name in ("blank", "close"):  # these cannot wait for the supervisor
                    controls.handle(command)
                controls.link.send(command)
            elif screen and screen.ends_at is None:
                screen.receive(action)
                self._clicked |= action.kind == "click"
                if trial and step and screen.answer and screen.answered_at and screen.onset and not self._answers:
                    had_to_wait = self._lost_keyboard or (self._lost_pointer and self._clicked)
                    response_time = None if had_to_wait else screen.answered_at - screen.onset
                    self._answers = controls.event_logger.answer(action.time, trial, step, screen.answer, response_time)

    def _send_ratings(self, trial: Trial, screen: StimulusScreen, is_final: bool) -> None:
        """Log the rating samples. Those of a mouse movement are kept back until it is known to be the participant's."""
        since = None if is_final or not screen.rating else screen.rating.movement_start(now())
        settled = [sample for sample in screen.samples if since is None or sample[0] < since]
        if len(settled) < RATING_BATCH and not is_final:
            return
        for axis, scale in enumerate(trial.scales):
            samples = [(time, clip_time, values[axis]) for time, clip_time, values in settled]
            self._controls.event_logger.ratings(trial, scale.name, samples)
        screen.samples = screen.samples[len(settled) :]


def _are_alike(first: list[Layer], second: list[Layer]) -> bool:
    pairs = zip(first, second, strict=False)
    return len(first) == len(second) and all(a.pixels is b.pixels and a.box == b.box for a, b in pairs)


def _patches(patch: Patch | None, area: Box) -> dict[bool, list[Layer]]:
    """Return the layers of the photodiode's patch, by whether it is lit."""
    if not patch:
        return {False: [], True: []}
    side = patch.pixels
    box = Box(
        area.right - side if "right" in patch.corner else 0,
        area.bottom - side if "bottom" in patch.corner else 0,
        side,
        side,
    )
    return {lit: [Layer(np.full((side, side, 4), 255 if lit else 0, np.uint8), box)] for lit in (False, True)}
