"""Chooses each trial and each of its steps. The window and the simulator both run a session through this."""

from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from affectrig.config.closed_loop import LIVE
from affectrig.config.conditions import Criteria
from affectrig.config.steps import TimedEvent
from affectrig.config.study_file import Block
from affectrig.session import Session
from affectrig.store.attempts import CUT_OFF, Attempt, unneeded_slots
from affectrig.store.event_logger import EventLogger
from affectrig.store.plan import Plan, Stimulus, Trial, stimulus_identity
from affectrig_experiment.sequence.adapting import recalled_trial, steered_trial
from affectrig_experiment.sequence.criterion import judge
from affectrig_experiment.sequence.policies.situation import Steering
from affectrig_hardware.outputs.stimulator import NO_REPLY, WRITE_FAILED

NO_STIMULUS_LEFT = "its pool has no stimulus left that may be shown"


@dataclass(frozen=True)
class SequenceRules:
    """What decides the trials of a run, besides its slots and its answers."""

    criteria: Mapping[str, Criteria] = field(default_factory=dict)
    """The `until` of each of this run's blocks that has one and is not over yet."""
    steering: Mapping[str, Steering] = field(default_factory=dict)
    """The settings of each adaptive block."""
    pools: Mapping[str, Sequence[Trial]] = field(default_factory=dict)
    hashes: Mapping[str, str] = field(default_factory=dict)
    seen: frozenset[str] = frozenset()
    """The identities of the stimuli that this person was shown before this run, in any visit."""
    history: Sequence[Attempt] = ()
    """The attempts of earlier runs at the blocks with a criterion or a policy. A resume goes on from them."""


class Sequencer:
    """Goes through a run's slots, and journals each choice before it takes effect.

    Parameters
    ----------
    slots
        The slots of the plan that are left for this run, in order.
    rules
        The criteria and the policies, with what earlier runs did.
    event_logger
        Receives the choices.
    clock
        Returns the present time on the run's clock.
    """

    def __init__(
        self, slots: Sequence[Trial], rules: SequenceRules, event_logger: EventLogger, clock: Callable[[], float]
    ):
        self._slots = deque(slots)
        self._rules = rules
        self._criteria = dict(rules.criteria)
        self._history = list(rules.history)
        self._seen = set(rules.seen)
        self._open_slots = {trial.key: trial for trial in slots if trial.is_undecided}
        self._event_logger = event_logger
        self._clock = clock
        for block in list(self._criteria):  # the earlier run may have died between an answer and its consequence
            self.review(block)

    @property
    def upcoming(self) -> Trial | None:
        """The trial that comes next, unless an answer in the present one ends its block. It may be undecided."""
        return self._slots[0] if self._slots else None

    def decide(self, blanked: Collection[str] = ()) -> None:
        """Choose the upcoming trial's stimulus if a policy does that, from all that is known now.

        A choice that is made again with nothing new stays the same object. A block with no stimulus left is ended.
        """
        while self._slots and (slot := self._open_slots.get(self._slots[0].key)):
            if chosen := self._choose(slot, blanked):
                self._slots[0] = self._slots[0] if chosen == self._slots[0] else chosen
                return
            reason = NO_STIMULUS_LEFT if slot.block in self._rules.steering else "every stimulus has been recalled"
            self._end_block(slot.block, slot.block not in self._rules.steering, reason)

    def observe_live(self, attempt: Attempt, estimate: Callable[[], float | None]) -> None:
        """After a trial, journal and keep the live estimate of its stimulus, if its policy observes that."""
        if attempt.trial.decision and attempt.trial.decision.observe.lower() == LIVE:
            attempt.answers[LIVE] = estimate()
            self._event_logger.observe(self._clock(), attempt.trial, attempt.answers[LIVE])

    def take(self) -> Trial:
        """Use up the upcoming slot."""
        return self._slots.popleft()

    def begin(self, trial: Trial) -> Attempt:
        """Journal a trial that is about to be shown. Its answers are to be added to the returned attempt."""
        self._event_logger.choose(self._clock(), trial)
        self._event_logger.begin_trial(trial)
        attempt = Attempt("", trial)
        if trial.stimulus:
            self._seen.add(self._identity(trial.stimulus))
        if trial.block in self._criteria or trial.block in self._rules.steering:
            self._history.append(attempt)
        return attempt

    def review(self, block: str) -> None:
        """After a trial, end its block if its criterion is met, and leave out the slots that are then needless."""
        if block not in self._criteria or not (history := self._history_of(block)):
            return
        following = next((trial for trial in self._slots if trial.block == block), None)
        is_round_over = not following or following.repetition > history[-1].trial.repetition
        result = judge(self._criteria[block], history, is_round_over)
        if result.is_met or not following:
            del self._criteria[block]
            outcome = "its criterion was met" if result.is_met else "its criterion was NOT met"
            self._end_block(block, result.is_met, f"{outcome} ({result.observed})")

    def _end_block(self, block: str, is_met: bool, reason: str) -> None:
        self._event_logger.end_block(self._clock(), block, is_met, reason)
        history = self._history_of(block)
        known = Plan(trials=(*(attempt.trial for attempt in history), *self._slots))
        unneeded = unneeded_slots(known, history, [block])
        self._slots = deque(trial for trial in self._slots if trial.key not in unneeded and trial.block != block)

    def _history_of(self, block: str) -> list[Attempt]:
        return [attempt for attempt in self._history if attempt.trial.block == block]

    def _choose(self, slot: Trial, blanked: Collection[str]) -> Trial | None:
        pool = self._rules.pools[slot.block]
        if not (steering := self._rules.steering.get(slot.block)):
            viewed = next(trial.stimulus.block for trial in pool if trial.stimulus)
            return recalled_trial(slot, pool, self._history_of(viewed))
        may_repeat = steering.settings.repeats or steering.settings.policy == "yoked"
        barred = {*blanked, *(() if may_repeat else self._seen)}
        return steered_trial(slot, pool, steering, self._history_of(slot.block), self._identity, barred)

    def _identity(self, stimulus: Stimulus) -> str:
        return stimulus_identity(stimulus, self._rules.hashes)


def sequence_rules(
    session: Session,
    attempts: Sequence[Attempt],
    blocks: Iterable[Block],
    steering: Mapping[str, Steering],
    seen: frozenset[str],
) -> SequenceRules:
    """Collect the rules for a session's next run of these blocks. `attempts` are those of its earlier runs."""
    ended = session.ended_blocks()
    criteria = {block.name: block.until for block in blocks if block.until and block.name not in ended}
    history = [replace(attempt, ratings={}) for attempt in attempts if attempt.trial.block in {*criteria, *steering}]
    return SequenceRules(criteria, steering, session.info.plan.pools, session.info.stimulus_hashes, seen, history)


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
