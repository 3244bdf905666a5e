"""Chooses each trial and each of its steps. The window and the simulator both run a session through this."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from affectrig.config.conditions import Criteria
from affectrig.config.steps import TimedEvent
from affectrig.store.attempts import CUT_OFF, Attempt, unneeded_slots
from affectrig.store.event_logger import EventLogger
from affectrig.store.plan import Plan, Trial
from affectrig_experiment.sequence.criterion import judge
from affectrig_hardware.outputs.stimulator import NO_REPLY, WRITE_FAILED


class Sequencer:
    """Goes through a run's slots, and journals each choice before it takes effect.

    Parameters
    ----------
    slots
        The slots of the plan that are left for this run, in order.
    criteria
        The `until` of each of this run's blocks that has one and is not over yet.
    history
        The attempts of earlier runs at those blocks. A resume goes on from them.
    event_logger
        Receives the choices.
    clock
        Returns the present time on the run's clock.
    """

    def __init__(
        self,
        slots: Sequence[Trial],
        criteria: Mapping[str, Criteria],
        history: Iterable[Attempt],
        event_logger: EventLogger,
        clock: Callable[[], float],
    ):
        self._slots = deque(slots)
        self._criteria = dict(criteria)
        self._history = list(history)
        self._event_logger = event_logger
        self._clock = clock
        for block in list(self._criteria):  # the earlier run may have died between an answer and its consequence
            self.review(block)

    @property
    def upcoming(self) -> Trial | None:
        """The trial that comes next, unless an answer in the present one ends its block."""
        return self._slots[0] if self._slots else None

    def take(self) -> Trial:
        """Use up the upcoming slot."""
        return self._slots.popleft()

    def begin(self, trial: Trial) -> Attempt:
        """Journal a trial that is about to be shown. Its answers are to be added to the returned attempt."""
        self._event_logger.choose(self._clock(), trial)
        self._event_logger.begin_trial(trial)
        attempt = Attempt("", trial)
        if trial.block in self._criteria:
            self._history.append(attempt)
        return attempt

    def review(self, block: str) -> None:
        """After a trial, end its block if its criterion is met, and leave out the slots that are then needless."""
        history = [attempt for attempt in self._history if attempt.trial.block == block]
        if block not in self._criteria or not history:
            return
        following = next((trial for trial in self._slots if trial.block == block), None)
        is_round_over = not following or following.repetition > history[-1].trial.repetition
        verdict = judge(self._criteria[block], history, is_round_over)
        if verdict.is_met or not following:
            del self._criteria[block]
            self._event_logger.end_block(self._clock(), block, verdict.is_met, verdict.observed)
            known = Plan(trials=(*(attempt.trial for attempt in history), *self._slots))
            unneeded = unneeded_slots(known, history, [block])
            self._slots = deque(trial for trial in self._slots if trial.key not in unneeded and trial.block != block)


def due_steps(attempt: Attempt, start: int = 0, stop: int | None = None) -> Iterator[int]:
    """Yield the index of each step that is to be shown. Each is decided when it is reached, from the answers so far."""
    trial = attempt.trial
    return (index for index in range(len(trial.steps))[start:stop] if trial.is_due(trial.steps[index], attempt.answers))


def due_events(attempt: Attempt, index: int) -> list[TimedEvent]:
    """List the timed events of a step that are to take place, given the answers so far."""
    return [event for event in attempt.trial.steps[index].during if attempt.trial.is_due(event, attempt.answers)]


def pulses_given(attempts: Iterable[Attempt]) -> Counter[str]:
    """Count each stimulator's pulses. One that a crash left in doubt is counted, so that no limit can be exceeded."""
    return Counter(
        event.pulse
        for attempt in attempts
        for index in due_steps(attempt)
        for event in due_events(attempt, index)
        if index in attempt.onsets or event.title in attempt.events or attempt.reason == CUT_OFF
        if event.pulse and attempt.dropped_events.get(event.title) in (None, NO_REPLY, WRITE_FAILED)
    )
