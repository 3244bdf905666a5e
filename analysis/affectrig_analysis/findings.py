"""What each modality is given of a run, and where it puts what it finds."""

from dataclasses import dataclass, field

from affectrig.attempts import IMPORTED_BASELINE_SECONDS, Attempt
from affectrig.session import Session
from affectrig.settings.scoring import Scoring
from affectrig_analysis.courses import Course, Viewing
from affectrig_analysis.trials import Row, trial_keys, viewing_keys


@dataclass(frozen=True)
class RunTrials:
    session: Session
    attempts: list[Attempt]
    """Those whose physiology is scored."""
    scoring: Scoring
    mains_hz: float

    @property
    def baseline_in_words(self) -> str:
        seconds = self.scoring.baseline or (IMPORTED_BASELINE_SECONDS if self.attempts[0].trial.imported else None)
        return f"the {seconds:g} s before onset" if seconds else "the baseline screen"

    def keys(self, attempt: Attempt) -> Row:
        return trial_keys(self.session, attempt)

    def viewing(self, attempt: Attempt) -> Viewing:
        return viewing_keys(self.session, attempt.trial, attempt.number)


@dataclass
class Findings:
    features: dict[str, dict[str, Row]] = field(default_factory=dict)
    """For each table under features/, a row for each attempt."""
    courses: list[Course] = field(default_factory=list)
    left_out: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    methods: list[str] = field(default_factory=list)
    """What was done to the signals, in sentences."""

    def add(self, table: str, keys: Row, values: Row) -> None:
        self.features.setdefault(table, {}).setdefault(repr(keys), dict(keys)).update(values)

    def leave_out(self, keys: Row, what: str, reason: str) -> None:
        self.left_out.append(keys | {"what": what, "reason": reason})

    def did(self, text: str) -> None:
        self.methods += [text] * (text not in self.methods)

    def note(self, text: str) -> None:
        self.notes += [text] * (text not in self.notes)
