"""Shows the steps of one trial, and queues each one's sound and timed events ahead of its onset."""

from collections.abc import Callable, Iterator

from affectrig.store.attempts import STEP_ENDED, Attempt
from affectrig.store.plan import Trial
from affectrig_experiment.presentation.screens.base import Screen
from affectrig_experiment.presentation.screens.stimulus import ClipScreen
from affectrig_experiment.presentation.window.controls import Controls
from affectrig_experiment.presentation.window.flip_loop import FlipLoop, StimulusError
from affectrig_experiment.sequence.sequencer import due_events, due_steps
from affectrig_hardware.lsl import now

LOOK_AHEAD_SECONDS = 1.0
"""This is more than any sound device needs."""


class TrialPlayer:
    """Shows one attempt at a trial. Every step's screen has been built, also of those that an answer may leave out."""

    def __init__(
        self,
        flip_loop: FlipLoop,
        controls: Controls,
        attempt: Attempt,
        screens: list[Screen],
        should_stop: Callable[[], bool],
    ):
        self._flip_loop = flip_loop
        self._refresh = flip_loop.window.refresh
        self._event_logger = controls.event_logger
        self._scheduler = controls.scheduler
        self._attempt = attempt
        self._steps = attempt.trial.steps
        self._screens = screens
        self._should_stop = should_stop
        self._announced: set[int] = set()
        self._scheduler.begin_trial()

    def wait_until_queued(self, index: int) -> None:
        """Show an empty screen while a step's sound is queued, unless the steps before it gave time for that."""
        if (needed := max((lead - offset for _, offset, lead in self._to_announce(index)), default=0)) > 0:
            empty, seconds = Screen(self._screens[index].page), needed + 2 * self._refresh.period
            self._flip_loop.show(empty, self._should_stop, seconds, on_flip=lambda end: self._look_ahead(index, end))

    def show(self, index: int, on_onset: Callable[[], None]) -> bool:
        """Show one step, and return whether it reached its end."""
        trial, screen, seconds = self._attempt.trial, self._screens[index], self._seconds(index)

        def begin() -> None:
            self._scheduler.schedule(
                trial, index, due_events(self._attempt, index), screen.onset or now(), seconds or 0
            )
            on_onset()

        self._event_logger.begin_step(trial, index)
        try:
            shown = self._flip_loop.show(
                screen,
                self._should_stop,
                seconds,
                trial,
                self._steps[index],
                begin,
                lambda end: self._look_ahead(index + 1, end),
            )
        except StimulusError:
            self._event_logger.end_step(trial, index, whole=False)
            raise
        self._attempt.answers |= shown.answers
        if shown.completed and screen.onset is not None:
            self._attempt.onsets[index], self._attempt.offsets[index] = screen.onset, self._refresh.next_flip()
        self._event_logger.end_step(trial, index, shown.completed, **shown.counts)
        if shown.completed and shown.counts["answered"]:
            self._scheduler.cancel(STEP_ENDED, index)
            screen.close()
        elif shown.completed:
            self._scheduler.advance()
        return shown.completed

    def abort(self, reason: str) -> None:
        """Silence the trial's sounds, also those that are only queued, and drop its timed events."""
        self._scheduler.cancel(reason)
        for screen in self._screens:
            screen.close()

    def _seconds(self, index: int) -> float | None:
        step = self._steps[index]
        return step.frames * self._refresh.period if step.frames else step.duration

    def _to_announce(self, start: int) -> Iterator[tuple[int, float, float]]:
        """Yield the coming steps that have something to queue, as far as their onsets are certain.

        With each index come the seconds from the first onset to its own, and the notice that it needs.
        """
        offset, period = 0.0, self._refresh.period
        for index in due_steps(self._attempt, start):
            screen, seconds = self._screens[index], self._seconds(index)
            events_lead = self._scheduler.lead_seconds(due_events(self._attempt, index), seconds or 0)
            if (lead := max(screen.lead_seconds, events_lead)) and index not in self._announced:
                yield index, offset, lead
            if screen.awaits_answer or not seconds or offset > LOOK_AHEAD_SECONDS:
                return
            offset += max(round(seconds / period), 1) * period

    def _look_ahead(self, start: int, end: float | None) -> None:
        """Queue what is soon due, given that the step at `start` begins at `end`."""
        self._scheduler.advance()
        if end is None or end - now() > LOOK_AHEAD_SECONDS:
            return
        for index, offset, lead in self._to_announce(start):
            if (onset := self._refresh.nearest_flip(end) + offset) - self._refresh.next_flip() <= lead:
                self._announced.add(index)
                self._screens[index].announce(onset)
                events = due_events(self._attempt, index)
                self._scheduler.schedule(self._attempt.trial, index, events, onset, self._seconds(index) or 0)


def first_quiet_step(trial: Trial, screens: list[Screen]) -> int:
    """Return the step from whose onset the next trial may be built, which takes processor time.

    That waits until a picture is up, and until any clip, brief step or speeded response is over.
    """
    time_critical = (
        index + 1
        for index, (step, screen) in enumerate(zip(trial.steps, screens, strict=True))
        if isinstance(screen, ClipScreen) or step.frames or screen.keys
    )
    return max([trial.stimulus_index or 0, *time_critical])
