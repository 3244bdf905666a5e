"""Reads from a run's journal what happened in each trial that was begun."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from affectrig.config.closed_loop import LIVE
from affectrig.config.conditions import is_accuracy
from affectrig.config.steps import NOMINAL_HZ
from affectrig.parsing import parse_number
from affectrig.store.journal import Entry
from affectrig.store.plan import Plan, Trial, TrialKey

Status = Literal["complete", "interrupted", "skipped"]

IMPORTED_BASELINE_SECONDS = 5.0
WITHHELD = "its first viewing was not completed"
CUT_OFF = "the run ended during it"
STEP_ENDED = "its step had ended"
BLANKED = "its stimulus was blanked"

TRIAL_COLUMNS = (
    "participant", "session", "run", "block", "trial", "attempt", "stimulus", "label", "onset", "duration", "status",
)  # fmt: skip
TRIAL_DETAILS = (
    "reason", "dimension", "norm_valence", "norm_arousal", "late_flips", "frames_shown", "dropped_frames",
    "sound_dropouts", "earlier_viewings", "simulated",
)  # fmt: skip
"""With TRIAL_COLUMNS, the fixed columns of trials.csv. A study cannot use these names for its own columns."""


class Presented(NamedTuple):
    """A timed event that took place."""

    step: int
    onset: float
    offset: float


@dataclass
class Attempt:
    """One presentation of a trial.

    Times are seconds on the clock of the attempt's run.

    Attributes
    ----------
    run : str
        The name of the run.
    trial : Trial
        The trial as planned, with its ``block``, ``number``, ``stimulus`` and ``steps``.
    number : int
        1 for the trial's first presentation, and higher for a repetition.
    status : {'complete', 'interrupted', 'skipped'}
        How it ended. ``reason`` says why it was not completed.
    onset : float | None
        When the stimulus appeared, or None if it did not.
    duration : float | None
        How long the stimulus was shown, or None if that is not known.
    answers : dict
        Each answer by its column's name, with the response time under '<name>_rt'.
    ratings : dict of list
        For each continuously rated dimension, pairs of clip time and value. The value is None until the scale is
        first touched, and while the operator has the mouse or keyboard.
    """

    run: str
    trial: Trial
    number: int = 1
    status: Status = "interrupted"
    reason: str = CUT_OFF
    started: float | None = None
    ended: float | None = None
    """`started` and `ended` span the trial without its closing rests."""
    onsets: dict[int, float] = field(default_factory=dict)
    """The onset of each step that began, by the step's index."""
    offsets: dict[int, float] = field(default_factory=dict)
    """The offset of each step that ran to its end, by the step's index."""
    events: dict[str, Presented] = field(default_factory=dict)
    """The timed events that took place, by their names."""
    dropped_events: dict[str, str] = field(default_factory=dict)
    """The timed events that were due but did not take place, each with the reason."""
    frames: dict[int, int] = field(default_factory=dict)
    """For each step that is timed in frames, the number of refreshes for which it was really shown."""
    cut_at: float | None = None
    """When the stimulus was removed, if that happened early."""
    blanked: bool = False
    """Whether the screen was blanked during or after the stimulus, which must then never be shown again."""
    answers: dict[str, Any] = field(default_factory=dict)
    ratings: dict[str, list[tuple[float, float | None]]] = field(default_factory=dict)
    late_flips: int | None = None
    frames_shown: int | None = None
    dropped_frames: int | None = None
    sound_dropouts: int | None = None

    @property
    def onset(self) -> float | None:
        index = self.trial.stimulus_index
        return None if index is None else self.onsets.get(index)

    @property
    def offset(self) -> float | None:
        """When the stimulus ended, if it was shown to its end."""
        index = self.trial.stimulus_index
        return None if index is None else self.offsets.get(index)

    @property
    def span(self) -> tuple[float, float] | None:
        """The stimulus's onset and offset, if it was shown to its end."""
        return None if self.onset is None or self.offset is None else (self.onset, self.offset)

    @property
    def duration(self) -> float | None:
        end = self.cut_at if self.offset is None else self.offset
        return None if end is None or self.onset is None else end - self.onset

    @property
    def observed(self) -> float | None:
        """In an adaptive block, the number that its policy observes. A correct response is 1, and a wrong one 0."""
        if not self.trial.decision:
            return None
        name = self.trial.decision.observe.lower()
        if isinstance(value := self.answers.get(name), float):
            return value
        text = self.trial.answer_texts(self.answers).get(name, "")
        return {"yes": 1.0, "no": 0.0}.get(text) if is_accuracy(name) else parse_number(text)

    @property
    def has_wrong_frames(self) -> bool:
        """Whether a step was shown for another number of frames than was planned."""
        return any(count != self.trial.steps[index].frames for index, count in self.frames.items())

    def was_due(self, name: str) -> bool:
        """Whether the trial had a step or a timed event of this name, or a step of this kind, given its answers."""
        trial, named = self.trial, self.trial.steps_called(name)
        return any(
            index in named
            or any(e.title.casefold() == name.casefold() and trial.is_due(e, self.answers) for e in step.during)
            for index, step in enumerate(trial.steps)
            if trial.is_due(step, self.answers)
        )

    def span_of(self, name: str) -> tuple[float, float] | None:
        """Return the onset and offset of a timed event or a step, by its name or kind, if it ran to its end."""
        for title, event in self.events.items():
            if title.casefold() == name.casefold():
                return event.onset, event.offset
        index = next((index for index in self.trial.steps_called(name) if index in self.onsets), None)
        return (self.onsets[index], self.offsets[index]) if index in self.offsets else None

    def baseline(self, seconds: float | None = None) -> tuple[float, float] | None:
        """Return the baseline's start and end: the given seconds before onset, or else the last baseline step."""
        if self.onset is None:
            return None
        if seconds := seconds or (IMPORTED_BASELINE_SECONDS if self.trial.imported else None):
            return self.onset - seconds, self.onset
        earlier = self.trial.steps[: self.trial.stimulus_index]
        index = max((i for i, step in enumerate(earlier) if step.step == "baseline" and i in self.onsets), default=-1)
        return (self.onsets[index], self.offsets[index]) if index in self.onsets and index in self.offsets else None


def read_attempts(run: str, plan: Plan, entries: list[Entry], sound_delay: float = 0) -> list[Attempt]:
    """Build a run's attempts from its journal entries. `Session.attempts` numbers them across runs.

    `sound_delay` is the seconds by which the rig's sound lags its picture. It is added to the times of sounds, and
    subtracted from the response times to them.
    """
    trials = {(trial.block, trial.number): trial for trial in plan.trials}
    latest: dict[tuple[str, int], Attempt] = {}
    attempts: list[Attempt] = []
    hz = NOMINAL_HZ
    for item in entries:
        if item["type"] == "display":
            hz = item["hz"]
        elif item["type"] == "choice":
            trials[item["block"], item["slot"]] = Trial.model_validate(item["chosen"])
        key = (item.get("block", ""), item.get("trial", 0))
        if key not in trials:
            continue
        # Any line about a trial shows that it was begun, even if its first line was damaged.
        # In format 1, an onset can stand before the start of its trial, on the same flip.
        if key not in latest or (item["type"] == "trial_start" and latest[key].onsets != {0: item["time"]}):
            latest[key] = Attempt(run, trials[key])
            attempts.append(latest[key])
        attempt = latest[key]
        match item["type"]:
            case "trial_start":
                attempt.started = item["time"]
            case "observation":
                attempt.answers[LIVE] = item["value"]
            case "event" if "step" in item:
                attempt.onsets[item["step"]] = item["time"]
            case "event" if "during" in item:
                onset = item["time"] + (0 if item["stimulator"] else sound_delay)
                attempt.events[item["name"]] = Presented(item["during"], onset, onset + item["seconds"])
            case "dropped":
                attempt.dropped_events[item["name"]] = item["reason"]
            case "step_end":
                _end_step(attempt, item, hz)
            case "answer":
                attempt.answers |= item["values"] | {f"{item['name']}_rt": item["rt"]}
            case "ratings":
                trace = attempt.ratings.setdefault(item["dimension"], [])
                trace += [(clip_time, value) for _, clip_time, value in item["samples"]]
            case "blanked":
                attempt.blanked = True
            case "trial_end":
                attempt.status, attempt.reason = item["status"], item.get("reason", "")
                attempt.ended = item["time"]
    for attempt in attempts if sound_delay else ():
        if attempt.trial.stimulus and attempt.trial.stimulus.is_sound:
            for times in (attempt.onsets, attempt.offsets):
                if (index := attempt.trial.stimulus_index) in times:
                    times[index] += sound_delay
            step = attempt.trial.steps[attempt.trial.stimulus_index or 0]
            if attempt.answers.get(name := f"{step.name}_rt") is not None:
                attempt.answers[name] -= sound_delay
    return attempts


def unneeded_slots(plan: Plan, attempts: list[Attempt], ended: Collection[str]) -> set[TrialKey]:
    """Return the slots that are left over in the blocks that have `ended` early, and the recall of their stimuli."""
    begun = {attempt.trial.key for attempt in attempts}
    left = {trial.key for trial in plan.trials if trial.block in ended and trial.key not in begun}
    used = {trial.stimulus.key for trial in plan.trials if trial.stimulus and not trial.recall and trial.key in begun}
    recalls = ((trial.key, trial.stimulus) for trial in plan.trials if trial.stimulus and trial.recall)
    unreached = {key for key, stimulus in recalls if stimulus.block in ended and stimulus.key not in used}
    return left | (unreached - begun)  # another PC may have run the recall, without knowing where the block ended


def _end_step(attempt: Attempt, item: Entry, hz: float) -> None:
    index, step = item["step"], attempt.trial.steps[item["step"]]
    if item["whole"]:
        attempt.offsets[index] = item["time"]
        if step.frames and index in attempt.onsets and not item.get("answered"):
            attempt.frames[index] = round((item["time"] - attempt.onsets[index]) * hz)
    if item["step"] == attempt.trial.stimulus_index:
        attempt.cut_at = None if item["whole"] else item["time"]
        attempt.late_flips = item.get("late_flips")
        attempt.frames_shown, attempt.dropped_frames = item.get("frames_shown"), item.get("dropped_frames")
        attempt.sound_dropouts = item.get("sound_dropouts")
