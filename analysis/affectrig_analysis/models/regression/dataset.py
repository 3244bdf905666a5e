"""Builds the data that the regression models are fitted to: windows of signal, each with its last second's rating."""

from collections import defaultdict
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from affectrig.data.recording import Samples
from affectrig.data.timeline import Indices
from affectrig_analysis.features.time_courses import RatingTrace, TimeCourse, on_the_usual_range
from affectrig_analysis.features.trials import WINDOW_SECONDS, Viewing
from affectrig_analysis.models.evaluation.splitters import Groups
from affectrig_analysis.models.regression.windows import feature_names, window_features

WINSORISED_PERCENT = 1
"""A signal is winsorised by this much at each end for its SD, so that one electrode pop does not set its scale."""


@dataclass(frozen=True)
class Dataset:
    """One row for each rated window. The rows of a viewing are consecutive, and in order of time."""

    signals: Samples
    """Seconds × channels, for one viewing after another. The windows' features would take six times the memory."""
    starts: Indices
    """The place in `signals` at which each row's window starts."""
    rated: Samples
    limits: Samples
    """The two ends of each viewing's rating scale."""
    viewings: Indices
    """Each row's place in `viewing_keys`, `clips` and `limits`."""
    seconds: Indices
    """The last second of each row's window, counted from 0 at stimulus onset."""
    groups: Groups
    names: list[str]
    """The names of the features."""
    viewing_keys: pd.DataFrame
    clips: tuple[str, ...]
    """The stimulus of each viewing, identified by the file's content."""

    def features_of(self, rows: Indices | slice) -> Samples:
        return window_features(self.signals, self.starts[rows])

    def keys(self, rows: slice) -> pd.DataFrame:
        """Return the trial keys and the time of these rows, indexed by row number."""
        keys = self.viewing_keys.iloc[self.viewings[rows]].assign(time=self.seconds[rows])
        return keys.set_axis(range(len(self.rated))[rows])


def model_inputs(
    courses: list[TimeCourse], channels: list[str], scale: bool, keep_movement: bool = False
) -> dict[Viewing, list[TimeCourse]]:
    """Select these channels and blank their movement artifacts. With `scale`, divide each by its SD in that session.

    No rating is used. Signals are not centred, because each trial's baseline is already its zero.
    """
    sessions: dict[tuple[str, int, str], list[TimeCourse]] = defaultdict(list)
    for course in courses:
        if course.name.casefold() in channels:
            sessions[course.viewing.participant, course.viewing.session, course.name.casefold()].append(course)
    inputs: dict[Viewing, list[TimeCourse]] = defaultdict(list)
    for (*_, name), session in sessions.items():
        cleaned = [course.values.copy() for course in session]
        for course, values in zip(session, cleaned, strict=True):
            if not keep_movement:
                values[list(course.artifacts)] = np.nan
        known, sd = np.concatenate([values[np.isfinite(values)] for values in cleaned]), 1.0
        if scale and len(known) and session[0].modality != "face":
            sd = known.clip(*np.percentile(known, (WINSORISED_PERCENT, 100 - WINSORISED_PERCENT))).std() or 1.0
        for course, values in zip(session, cleaned, strict=True):
            reason = course.reason or ("a movement artifact" if np.isnan(values).any() else "")
            inputs[course.viewing].append(TimeCourse(course.viewing, course.modality, name, values / sd, reason))
    return inputs


def build_dataset(
    durations: dict[Viewing, float],
    inputs: dict[Viewing, list[TimeCourse]],
    traces: dict[Viewing, RatingTrace],
    channels: list[str],
    history: int,
) -> tuple[Dataset | None, list[tuple[Viewing, str]]]:
    """Return the dataset, or None if it would be empty, and each viewing that lost rows, with the reason.

    A row needs a rating and `history` consecutive complete windows, of which the last is its own.
    """
    usual = {trace.viewing for trace in on_the_usual_range(list(traces.values()))}
    needed, left_out, parts = WINDOW_SECONDS + history - 1, [], []
    for viewing, duration in durations.items():
        courses, trace = {course.name: course for course in inputs.get(viewing, [])}, traces.get(viewing)
        if duration + 0.05 < needed:
            left_out.append((viewing, f"it lasts under the {needed} s that the models need"))
        elif not trace or trace.fault == "untouched":
            left_out.append((viewing, "it has no rating"))
        elif viewing not in usual:
            left_out.append((viewing, "it was rated on another range than the others"))
        elif missing := [name for name in channels or ["signal"] if name not in courses]:
            left_out.append((viewing, f"it has no {missing[0]}"))
        else:
            signals = np.column_stack([courses[name].values for name in channels])
            complete = sliding_window_view(np.isfinite(signals).all(axis=1), needed).all(axis=1)
            rated = trace.by_second(len(signals))[needed - 1 :]
            if len(kept := np.flatnonzero(complete & np.isfinite(rated))):
                parts.append((trace, signals, kept + history - 1, rated[kept]))
            if len(kept) < len(rated):
                causes = [f"{name}: {courses[name].reason}" for name in channels if courses[name].reason]
                if np.isnan(rated).any():
                    causes.append("the rating is missing")
                left_out.append((viewing, f"{len(rated) - len(kept)} of {len(rated)} windows ({'; '.join(causes)})"))
    return _concatenated(parts, channels) if parts else None, left_out


def _concatenated(parts: list[tuple[RatingTrace, Samples, Indices, Samples]], channels: list[str]) -> Dataset:
    traces, signals, starts, rated = zip(*parts, strict=True)
    viewings = np.repeat(np.arange(len(parts)), list(map(len, starts)))
    keys, clips = pd.DataFrame([asdict(trace.viewing) for trace in traces]), tuple(trace.stimulus for trace in traces)
    groups = Groups.of(keys.assign(stimulus=clips))
    return Dataset(
        signals=np.concatenate(signals),
        starts=np.cumsum([0, *map(len, signals)])[viewings] + np.concatenate(starts),
        rated=np.concatenate(rated),
        limits=np.array([trace.limits for trace in traces]),
        viewings=viewings,
        seconds=np.concatenate(starts) + WINDOW_SECONDS - 1,
        groups=Groups(groups.participants[viewings], groups.stimuli[viewings], groups.strata),
        names=feature_names(channels),
        viewing_keys=keys,
        clips=clips,
    )
