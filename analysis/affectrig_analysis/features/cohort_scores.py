"""The scores of all sessions joined into tables, which are the input of every analysis."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field, replace

import pandas as pd

from affectrig.config.closed_loop import LIVE, OPEN_LOOP
from affectrig.phrases import first_few
from affectrig.store.attempts import TRIAL_COLUMNS, TRIAL_DETAILS
from affectrig.store.trial_rows import yes_no
from affectrig_analysis.features.earlier_viewings import earlier_viewings
from affectrig_analysis.features.session_scores import SessionScores
from affectrig_analysis.features.stimulus_names import StimulusKey, name_stimuli
from affectrig_analysis.features.time_courses import Epoch, RatingTrace, TimeCourse, rating_groups
from affectrig_analysis.features.trials import ATTEMPT_KEYS, AttemptKey, Row, Viewing

KEYS = TRIAL_COLUMNS[:8]
STEERED = "the signals chose the stimuli, so permuting is no valid test, and there is no p"
UNLIKE_RANGE = 5
"""Ratings that span this many times the median participant's range may have been given on another scale."""
_COUNTS = ("session", "trial", "attempt", "late_flips", "frames_shown", "dropped_frames", "sound_dropouts")


@dataclass
class Omissions:
    """What one analysis left out, and why. Each analysis returns its own beside its results."""

    left_out: list[Row] = field(default_factory=list)
    """Rows for left_out.csv."""
    notes: list[str] = field(default_factory=list)
    """Sentences for the top of the report and the output of `score`."""
    attempted: set[tuple[str, str]] = field(default_factory=set)
    """Each block and target that the analysis took up, whether or not a model could be fitted."""

    def skip(self, block: str, what: str, reason: str) -> None:
        self.left_out.append({"block": block, "what": what, "reason": reason})

    @classmethod
    def join(cls, parts: Iterable["Omissions"]) -> "Omissions":
        joined = cls()
        for part in parts:
            joined.left_out += part.left_out
            joined.notes += part.notes
            joined.attempted |= part.attempted
        return joined


@dataclass(frozen=True)
class CohortScores:
    """The trials, features and ratings of all scored sessions. Analyses read it and never change it."""

    sessions: list[SessionScores]
    simulated: bool
    trials: pd.DataFrame
    features: dict[str, pd.DataFrame]
    scales: pd.DataFrame
    traces: list[RatingTrace]
    courses: list[TimeCourse]
    left_out: list[Row]
    """What was left out before any analysis ran."""
    notes: list[str]
    stimulus_names: dict[StimulusKey, str] = field(default_factory=dict)
    protocols: dict[tuple[str, int], int] = field(default_factory=dict)
    """The protocol version of each participant and session. It is empty if all sessions had the same."""
    named_factors: list[str] = field(default_factory=list)
    named_answers: list[str] = field(default_factory=list)
    """The columns of `trials` that `scoring.factors` and `scoring.answers` name."""

    @classmethod
    def gather(cls, sessions: list[SessionScores], unread: list[Row], notes: list[str]) -> "CohortScores":
        """Join the sessions. `unread` and `notes` are the rows and sentences about those that were not scored."""
        simulated = sessions[0].quality.simulated
        features = {}
        for name in dict.fromkeys(name for session in sessions for name in session.results.features):
            rows = [row for session in sessions for row in session.results.features.get(name, {}).values()]
            features[name] = table_of(rows, KEYS).assign(simulated=yes_no(simulated))
        names = name_stimuli([stimulus for session in sessions for stimulus in session.stimuli])
        traces = [
            replace(trace, content_name=names.get((*trace.viewing.key[:3], trace.viewing.stimulus), ""))
            for session in sessions
            for trace in session.traces
        ]
        usual = {id(trace) for group in rating_groups(traces) for trace in group}
        other_range = [
            asdict(trace.viewing)
            | {"what": f"{trace.dimension} rating", "reason": "it was rated on another range than the others"}
            for trace in traces
            if trace.is_first and id(trace) not in usual
        ]
        warnings = [text for session in sessions for text in session.results.warnings]
        return cls(
            sessions=sessions,
            simulated=simulated,
            trials=_trials(sessions),
            features=features,
            scales=_scales([row for session in sessions for row in session.scales]),
            traces=traces,
            courses=[course for session in sessions for course in session.results.courses],
            left_out=[*unread, *(row for session in sessions for row in session.results.left_out), *other_range],
            notes=list(dict.fromkeys([*notes, *warnings, *_unlike_ranges(traces)])),
            stimulus_names=names,
        )

    @property
    def counts(self) -> pd.DataFrame:
        """A row for each session, with how many of its trials were begun, scored and left out."""
        return pd.DataFrame([session.counts for session in self.sessions])

    @property
    def decisions(self) -> pd.DataFrame:
        """A row for each analysed trial of an adaptive block, with its policy, target, norm and observation."""
        return pd.DataFrame([row for session in self.sessions for row in session.decisions])

    @property
    def steered_by_signals(self) -> set[str]:
        """The blocks whose stimuli the live estimate chose. Their labels depend on the signals even with no effect."""
        rows = (row for session in self.sessions for row in session.decisions)
        return {row["block"] for row in rows if row["observe"].lower() == LIVE and row["policy"] not in OPEN_LOOP}

    def named_by_content(self, trials: pd.DataFrame) -> pd.DataFrame:
        """Make `stimulus` identify the file's content, and keep the manifest's id in `stimulus_id`."""
        keys = trials[["participant", "session", "block", "stimulus"]].itertuples(index=False, name=None)
        names = pd.Series([self.stimulus_names.get(key, key[-1]) for key in keys], trials.index, dtype=str)
        return trials.assign(stimulus=names, stimulus_id=trials["stimulus"])

    @property
    def conditions(self) -> list[str]:
        of_design = (name for session in self.sessions for name in session.conditions)
        return list(dict.fromkeys([*of_design, *self.named_factors]))

    @property
    def units(self) -> dict[str, str]:
        return {name: unit for session in self.sessions for name, unit in session.results.units.items()}

    def first_viewings(self) -> dict[Viewing, float]:
        """Return the duration of each first viewing that was shown to its end."""
        lengths = self.trials.set_index(ATTEMPT_KEYS)["duration"].to_dict()
        viewings = (viewing for session in self.sessions for viewing in session.first_viewings)
        return {viewing: lengths[viewing.key] for viewing in viewings}

    def without_repeats(self, table: pd.DataFrame) -> pd.DataFrame:
        """Drop the trials that the lab excluded, and repeated attempts, whose stimulus was no longer new."""
        keys = [AttemptKey.in_row(row) for s in self.sessions for row in (*s.excluded, *s.repeated)]
        return table[~pd.MultiIndex.from_frame(table[ATTEMPT_KEYS]).isin(keys)] if keys else table

    def cleaning(self) -> dict[str, list[Row]]:
        """Return what cleaning removed from each run, by modality."""
        found: dict[str, list[Row]] = {}
        for session in self.sessions:
            for modality, rows in session.results.cleaning.items():
                found.setdefault(modality, []).extend(rows)
        return found

    def epochs(self, modality: str, block: str) -> list[Epoch]:
        epochs = (epoch for session in self.sessions for epoch in session.results.epochs)
        return [epoch for epoch in epochs if (epoch.modality, epoch.viewing.block) == (modality, block)]


def _trials(sessions: list[SessionScores]) -> pd.DataFrame:
    earlier = earlier_viewings(shown for session in sessions for shown in session.presentations)
    rows = [
        row | {"earlier_viewings": earlier.get(AttemptKey.in_row(row))}
        for session in sessions
        for row in session.trials
    ]
    return table_of(rows, TRIAL_COLUMNS, TRIAL_DETAILS)


def _unlike_ranges(traces: list[RatingTrace]) -> Iterator[str]:
    """Warn of ratings that may be on another scale. Without a stated range, they look like a lively rater's."""
    for group in rating_groups(traces):
        spans = pd.Series({t.viewing.participant: t.limits[1] - t.limits[0] for t in group if not t.has_true_range})
        if len(wide := spans.index[spans > UNLIKE_RANGE * spans.median()] if len(spans) else []):
            yield (
                f"The {group[0].dimension} ratings of {first_few(list(wide), 6)} span over {UNLIKE_RANGE} times the "
                "range of the others, and are pooled with them. If they used another scale, import with --rating-range."
            )


def _scales(rows: list[Row]) -> pd.DataFrame:
    """Build scales.csv. Ranges that an import inferred from each participant's values are merged into one."""
    keys = ["block", "name", "type"]
    table = table_of(rows, (*keys, "low", "high", "is_inferred", "trial")).drop(columns="trial")
    inferred = table.pop("is_inferred").astype(bool)
    spanning = table[inferred].groupby(keys, sort=False, as_index=False).agg({"low": "min", "high": "max"})
    return pd.concat([table[~inferred], spanning]).drop_duplicates(ignore_index=True)


def table_of(rows: list[Row], first: tuple[str, ...], last: tuple[str, ...] = ()) -> pd.DataFrame:
    """Build a table that begins and ends with these columns, and in which whole numbers stay whole."""
    between = [name for name in dict.fromkeys(name for row in rows for name in row) if name not in first + last]
    table = pd.DataFrame(rows, columns=[*first, *between, *last])
    for name in table:
        values = (row[name] for row in rows if row.get(name) is not None)
        # One missing value would otherwise turn every 7 into 7.0.
        if name in _COUNTS or (table[name].notna().any() and all(type(value) is int for value in values)):
            table[name] = table[name].astype("Int64")
        elif name == "participant":  # it would count as a number if no row had one
            table[name] = table[name].astype("str")
    return table
