"""The input and the output of each modality's adapter: a run's trials, and the features found in them."""

from collections.abc import Callable
from dataclasses import dataclass, field

from affectrig.config.scoring import Scoring
from affectrig.data.channels import Kind
from affectrig.data.recording import Contents, Recording
from affectrig.own_code import Sources
from affectrig.session import Session
from affectrig.store.attempts import IMPORTED_BASELINE_SECONDS, Attempt
from affectrig.store.trial_rows import trial_keys
from affectrig_analysis.execution.cache import SessionCache, Value
from affectrig_analysis.features.time_courses import Epoch, TimeCourse
from affectrig_analysis.features.trials import NO_BASELINE, AttemptKey, Row, Viewing, unscorable, viewing_keys
from affectrig_analysis.features.video.excerpts import VideoTools


@dataclass(frozen=True)
class RunTrials:
    """The trials of one run, with the settings that their scoring needs."""

    session: Session
    attempts: list[Attempt]
    """The attempts whose signals are scored."""
    shown: list[tuple[float, float]]
    """The onset and offset of every stimulus, including practice and cued recall."""
    scoring: Scoring
    mains_hz: float
    video: VideoTools = field(default_factory=VideoTools)
    code: Sources = field(default_factory=dict)
    cache: SessionCache | None = None
    with_excluded: list[Attempt] = field(default_factory=list)
    """`attempts` and those that the lab excluded. Cleaning learns from all, so an exclusion changes no other trial."""
    kept: list[Attempt] = field(default_factory=list)
    """Those of `attempts` that the lab has decided to keep, whatever the rules on artifacts say."""

    def keeps(self, attempt: Attempt) -> bool:
        return any(attempt is other for other in self.kept)

    @property
    def session_keys(self) -> Row:
        return {"participant": self.session.participant, "session": self.session.number, "run": self.attempts[0].run}

    def cached(self, raw: Recording, parameters: object, kind: type[Value], compute: Callable[[], Value]) -> Value:
        """Return what `compute` makes of this recording with these parameters, from the cache if it is there."""
        name = (self.attempts[0].run, raw.device, raw.name, raw.channels, raw.times[[0, -1]], kind.__name__, parameters)
        return self.cache.get(name, kind, compute) if self.cache else compute()

    def trials_by_recording(
        self, contents: Contents, kind: Kind, what: str, results: "FeatureResults"
    ) -> list[tuple[Recording, list[Attempt]]]:
        """Assign each trial to the recording of this kind that covers it. Of several, that with most channels wins."""
        counts = {recording: sum(channel.kind == kind for channel in recording.channels) for recording in contents}
        found = sorted((r for r in contents if counts[r] and len(r.times) > 1), key=lambda r: -counts[r])
        shares: dict[Recording, list[Attempt]] = {}
        for attempt in self.attempts if found else []:
            results.add(kind, self.keys(attempt), {})
            baseline = attempt.baseline(self.scoring.baseline)
            if not attempt.span or not baseline:
                results.leave_out(self.keys(attempt), what, unscorable(attempt) or NO_BASELINE)
            elif covering := [r for r in found if r.segment_over(baseline[0], attempt.span[1])]:
                shares.setdefault(covering[0], []).append(attempt)
                for other in covering[1:]:
                    results.note(f"one {what} stream is scored at a time, so {other.name} is not.")
            else:
                results.leave_out(self.keys(attempt), what, "the recording has a gap")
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
    """All that the modalities found in a run or a session, and all that they left out."""

    features: dict[str, dict[AttemptKey, Row]] = field(default_factory=dict)
    """For each table under features/, a row for each attempt."""
    courses: list[TimeCourse] = field(default_factory=list)
    epochs: list[Epoch] = field(default_factory=list)
    cleaning: dict[str, list[Row]] = field(default_factory=dict)
    """For each modality, what was removed from each run."""
    left_out: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """Sentences for the top of the report."""
    methods: list[str] = field(default_factory=list)
    """Sentences for the Methods, on how the signals were processed."""
    method_topics: dict[str, str] = field(default_factory=dict)
    """The paragraph of the Methods that each sentence belongs to. One that is not listed is about a named measure."""
    units: dict[str, str] = field(default_factory=dict)
    """The unit of each named measure, and of each change from baseline."""
    settings_used: set[str] = field(default_factory=set)
    """The keys of `scoring` that were applied to a signal."""

    def take(self, other: "FeatureResults", wanted: set[AttemptKey], with_the_rest: bool) -> None:
        """Copy another's results on these attempts. `with_the_rest` also copies those on the run as a whole."""
        for table, rows in other.features.items():
            self.features.setdefault(table, {}).update({key: row for key, row in rows.items() if key in wanted})
        self.courses += [course for course in other.courses if course.viewing.key in wanted]
        self.epochs += [epoch for epoch in other.epochs if epoch.viewing.key in wanted]
        for row in other.left_out:
            if AttemptKey.in_row(row) in wanted if "attempt" in row else with_the_rest:
                self.left_out.append(row)
        self.units |= other.units
        self.method_topics |= other.method_topics
        self.settings_used |= other.settings_used
        if with_the_rest:
            for modality, cleaned in other.cleaning.items():
                self.cleaning.setdefault(modality, []).extend(cleaned)
            self.warnings += other.warnings
            self.notes = list(dict.fromkeys(self.notes + other.notes))
            self.methods = list(dict.fromkeys(self.methods + other.methods))

    def add(self, table: str, keys: Row, values: Row) -> None:
        """Add features to an attempt's row of a table."""
        self.row(table, keys).update(values)

    def row(self, table: str, keys: Row) -> Row:
        return self.features.setdefault(table, {}).setdefault(AttemptKey.in_row(keys), dict(keys))

    def leave_out(self, keys: Row, what: str, reason: str) -> None:
        """Add a row to left_out.csv."""
        self.left_out.append(keys | {"what": what, "reason": reason})

    def add_method(self, text: str) -> None:
        """Add a sentence to the Methods, once."""
        if text not in self.methods:
            self.methods.append(text)

    def note(self, text: str) -> None:
        """Add a note on the session's quality, once."""
        if text not in self.notes:
            self.notes.append(text)
