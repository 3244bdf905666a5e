"""Reads from a run's journal what happened in each trial that was begun."""

from dataclasses import dataclass, field
from typing import Any, Literal

from affectrig.store.journal import Entry
from affectrig.store.plan import Plan, Trial

Status = Literal["complete", "interrupted", "skipped"]

IMPORTED_BASELINE_SECONDS = 5.0
WITHHELD = "its first viewing was not completed"
BLANKED = "its stimulus was blanked"

TRIAL_COLUMNS = (
    "participant", "session", "run", "block", "trial", "attempt", "stimulus", "label", "onset", "duration", "status",
)  # fmt: skip
TRIAL_DETAILS = (
    "reason", "dimension", "norm_valence", "norm_arousal", "late_flips", "frames_shown", "dropped_frames",
    "sound_dropouts", "earlier_viewings", "simulated",
)  # fmt: skip
"""With TRIAL_COLUMNS, the fixed columns of trials.csv. A study cannot use these names for its own columns."""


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
    reason: str = "the run ended during it"
    onsets: dict[int, float] = field(default_factory=dict)
    """The onset of each step that began, by the step's index."""
    offsets: dict[int, float] = field(default_factory=dict)
    """The offset of each step that ran to its end, by the step's index."""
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

    def baseline(self, seconds: float | None = None) -> tuple[float, float] | None:
        """Return the baseline's start and end: the given seconds before onset, or else the last baseline step."""
        if self.onset is None:
            return None
        if seconds := seconds or (IMPORTED_BASELINE_SECONDS if self.trial.imported else None):
            return self.onset - seconds, self.onset
        earlier = self.trial.steps[: self.trial.stimulus_index]
        index = max((i for i, step in enumerate(earlier) if step.step == "baseline"), default=-1)
        return (self.onsets[index], self.offsets[index]) if index in self.onsets and index in self.offsets else None


def read_attempts(run: str, plan: Plan, entries: list[Entry]) -> list[Attempt]:
    """Build a run's attempts from its journal entries. `Session.attempts` numbers them across runs."""
    trials = {(trial.block, trial.number): trial for trial in plan.trials}
    latest: dict[tuple[str, int], Attempt] = {}
    attempts: list[Attempt] = []
    for item in entries:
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
            case "event" if "step" in item:
                attempt.onsets[item["step"]] = item["time"]
            case "step_end":
                _end_step(attempt, item)
            case "answer":
                attempt.answers |= item["values"] | {f"{item['name']}_rt": item["rt"]}
            case "ratings":
                trace = attempt.ratings.setdefault(item["dimension"], [])
                trace += [(clip_time, value) for _, clip_time, value in item["samples"]]
            case "blanked":
                attempt.blanked = True
            case "trial_end":
                attempt.status, attempt.reason = item["status"], item.get("reason", "")
    return attempts


def _end_step(attempt: Attempt, item: Entry) -> None:
    if item["whole"]:
        attempt.offsets[item["step"]] = item["time"]
    if item["step"] == attempt.trial.stimulus_index:
        attempt.cut_at = None if item["whole"] else item["time"]
        attempt.late_flips = item.get("late_flips")
        attempt.frames_shown, attempt.dropped_frames = item.get("frames_shown"), item.get("dropped_frames")
        attempt.sound_dropouts = item.get("sound_dropouts")
