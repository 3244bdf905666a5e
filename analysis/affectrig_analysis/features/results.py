"""What each modality is given of a run, and where it puts what it finds."""

from dataclasses import dataclass, field

from affectrig.config.scoring import Scoring
from affectrig.data.channels import Kind
from affectrig.data.recording import Contents, Recording
from affectrig.own_code import Sources
from affectrig.session import Session
from affectrig.store.attempts import IMPORTED_BASELINE_SECONDS, Attempt
from affectrig.store.trial_rows import trial_keys
from affectrig_analysis.features.face.excerpts import FaceTools
from affectrig_analysis.features.time_courses import Epoch, TimeCourse, Viewing
from affectrig_analysis.features.trials import NO_BASELINE, Row, unscorable, viewing_keys


@dataclass(frozen=True)
class RunTrials:
    session: Session
    attempts: list[Attempt]
    """Those whose physiology is scored."""
    shown: list[tuple[float, float]]
    """When any stimulus was on the screen, practice and recall too."""
    scoring: Scoring
    mains_hz: float
    face: FaceTools = field(default_factory=FaceTools)
    code: Sources = field(default_factory=dict)

    @property
    def session_keys(self) -> Row:
        return {"participant": self.session.participant, "session": self.session.number, "run": self.attempts[0].run}

    def shared_out(
        self, contents: Contents, kind: Kind, what: str, findings: "FeatureResults"
    ) -> list[tuple[Recording, list[Attempt]]]:
        """Each trial goes to the recording that covers it, or of several to the one with most channels."""
        counts = {recording: sum(channel.kind == kind for channel in recording.channels) for recording in contents}
        found = sorted((r for r in contents if counts[r] and len(r.times) > 1), key=lambda r: -counts[r])
        shares: dict[Recording, list[Attempt]] = {}
        for attempt in self.attempts if found else []:
            findings.add(kind, self.keys(attempt), {})
            baseline = attempt.baseline(self.scoring.baseline)
            if not attempt.span or not baseline:
                findings.leave_out(self.keys(attempt), what, unscorable(attempt) or NO_BASELINE)
            elif covering := [r for r in found if r.segment_over(baseline[0], attempt.span[1])]:
                shares.setdefault(covering[0], []).append(attempt)
                for other in covering[1:]:
                    findings.note(f"one {what} stream is scored at a time, so {other.name} is not.")
            else:
                findings.leave_out(self.keys(attempt), what, "the recording has a gap")
        return list(shares.items())

    @property
    def baseline_in_words(self) -> str:
        seconds = self.scoring.baseline or (IMPORTED_BASELINE_SECONDS if self.attempts[0].trial.imported else None)
        return f"the {seconds:g} s before onset" if seconds else "the baseline screen"

    def keys(self, attempt: Attempt) -> Row:
        return trial_keys(self.session, attempt)

    def viewing(self, attempt: Attempt) -> Viewing:
        return viewing_keys(self.session, attempt.trial, attempt.number)


@dataclass
class FeatureResults:
    features: dict[str, dict[str, Row]] = field(default_factory=dict)
    """For each table under features/, a row for each attempt."""
    courses: list[TimeCourse] = field(default_factory=list)
    epochs: list[Epoch] = field(default_factory=list)
    cleaning: dict[str, list[Row]] = field(default_factory=dict)
    """For each modality, what was removed from each run."""
    left_out: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """For the top of the report."""
    methods: list[str] = field(default_factory=list)
    """What was done to the signals, in sentences."""
    units: dict[str, str] = field(default_factory=dict)
    """Of the named measures."""
    settings_used: set[str] = field(default_factory=set)
    """The keys of `scoring` that were applied to a signal."""

    def take(self, other: "FeatureResults", trials: list[Row], with_the_rest: bool) -> None:
        """What it found in these trials. `with_the_rest` adds what is about no single trial."""
        wanted, places = set(map(repr, trials)), {(row["block"], row["trial"], row["attempt"]) for row in trials}
        for table, rows in other.features.items():
            self.features.setdefault(table, {}).update({key: row for key, row in rows.items() if key in wanted})
        self.courses += [course for course in other.courses if course.viewing.key[2:] in places]
        self.epochs += [epoch for epoch in other.epochs if epoch.viewing.key[2:] in places]
        for row in other.left_out:
            if (row["block"], row["trial"], row["attempt"]) in places if "attempt" in row else with_the_rest:
                self.left_out.append(row)
        self.units |= other.units
        self.settings_used |= other.settings_used
        if with_the_rest:
            for modality, cleaned in other.cleaning.items():
                self.cleaning.setdefault(modality, []).extend(cleaned)
            self.warnings += other.warnings
            self.notes = list(dict.fromkeys(self.notes + other.notes))
            self.methods = list(dict.fromkeys(self.methods + other.methods))

    def add(self, table: str, keys: Row, values: Row) -> None:
        self.row(table, keys).update(values)

    def row(self, table: str, keys: Row) -> Row:
        return self.features.setdefault(table, {}).setdefault(repr(keys), dict(keys))

    def leave_out(self, keys: Row, what: str, reason: str) -> None:
        self.left_out.append(keys | {"what": what, "reason": reason})

    def did(self, text: str) -> None:
        self.methods += [text] * (text not in self.methods)

    def note(self, text: str) -> None:
        self.notes += [text] * (text not in self.notes)
