"""The key of an attempt at a trial, and the rules on which attempts are scored."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from affectrig.session import Session
from affectrig.store.attempts import Attempt
from affectrig.store.plan import Trial

Row = dict[str, Any]

WINDOW_SECONDS = 10
"""The length of the window from which the models of continuous ratings take their features."""
NO_BASELINE = "the trial has no baseline screen, and scoring.baseline is not set"
REPEATED = "the stimulus had been shown before"
REDONE = "another attempt at this trial counts"


class AttemptKey(NamedTuple):
    """Identifies one attempt at a trial in the whole study. Every result table joins on these columns."""

    participant: str
    session: int
    block: str
    trial: int
    attempt: int

    @classmethod
    def of(cls, session: Session, attempt: Attempt) -> "AttemptKey":
        return cls(session.participant, session.number, attempt.trial.block, attempt.trial.number, attempt.number)

    @classmethod
    def in_row(cls, row: Mapping[str, Any]) -> "AttemptKey":
        return cls(*(row[column] for column in cls._fields))


ATTEMPT_KEYS = list(AttemptKey._fields)


@dataclass(frozen=True)
class Viewing:
    """An attempt at a trial, with the stimulus that it showed."""

    participant: str
    session: int
    block: str
    trial: int
    attempt: int
    stimulus: str
    label: str

    @property
    def key(self) -> AttemptKey:
        return AttemptKey(self.participant, self.session, self.block, self.trial, self.attempt)


def viewing_keys(session: Session, trial: Trial, attempt: int) -> Viewing:
    label = trial.stimulus.label if trial.stimulus else ""
    return Viewing(session.participant, session.number, trial.block, trial.number, attempt, trial.stimulus_id, label)


def is_first(attempt: Attempt, attempts: list[Attempt]) -> bool:
    """Whether no earlier attempt showed its stimulus. Of a questionnaire or a rest, the first finished one counts."""
    if attempt.number == 1 and (attempt.trial.stimulus or attempt.status == "complete"):
        return True
    same_trial = [other for other in attempts if other.trial.key == attempt.trial.key]
    if attempt.trial.stimulus:
        return not any(other.number < attempt.number and other.onset is not None for other in same_trial)
    finished = (other for other in same_trial if other.span or other.status == "complete")
    return attempt is next(finished, same_trial[-1])


def has_physiology(attempt: Attempt) -> bool:
    """Whether the signals of this attempt are scored. Those of practice and cued recall never are."""
    trial = attempt.trial
    return trial.stimulus_index is not None and not trial.practice and not trial.recall


def unscorable(attempt: Attempt) -> str | None:
    """Say why none of this attempt's signals can be scored. A trial that broke off after its stimulus still can."""
    return None if attempt.span else f"the stimulus was not shown to its end ({attempt.reason})"


def course_seconds(attempt: Attempt) -> int:
    """Return the whole seconds of a stimulus that is long enough for the models of ratings, and otherwise 0."""
    seconds = int(attempt.span[1] - attempt.span[0] + 0.05) if attempt.span else 0  # a film may end a frame early
    return seconds if seconds >= WINDOW_SECONDS else 0


def stimulus_spans(attempts: list[Attempt]) -> list[tuple[float, float]]:
    """Return the onset and the end of each stimulus that was shown, also if it was cut short."""
    return [(a.onset, a.onset + a.duration) for a in attempts if a.onset is not None and a.duration]
