"""Joins windows of signal to the rating in their last second, and says what could not be joined."""

from collections import defaultdict
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from affectrig.data.recording import Samples
from affectrig.data.timeline import Indices
from affectrig_analysis.features.time_courses import RatingTrace, TimeCourse, Viewing, on_the_usual_range
from affectrig_analysis.models.evaluation.folds import Groups
from affectrig_analysis.models.regression.windows import (
    SEQUENCE_WINDOWS,
    WINDOW_SECONDS,
    feature_names,
    window_features,
)

CLIPPED_PERCENT = 1
"""At either end, so that one electrode pop does not set a session's spread."""


@dataclass(frozen=True)
class Rows:
    """What a model is fitted on. The rows of one viewing follow each other in time."""

    windows: Samples
    """Those that are no row's own are kept for the LSTM."""
    ends: Indices
    """Each row's window."""
    rated: Samples
    limits: Samples
    viewings: Indices
    seconds: Indices
    """Each row's last second, counted from 0 at the onset."""
    units: Groups
    names: list[str]

    @property
    def features(self) -> Samples:
        return self.windows[self.ends]

    def features_of(self, rows: Indices | slice) -> Samples:
        return self.windows[self.ends[rows]]

    def sequences(self, rows: Indices) -> Samples:
        return self.windows[self.ends[rows, None] + np.arange(1 - SEQUENCE_WINDOWS, 1)]


@dataclass(frozen=True)
class Joined:
    rows: Rows | None
    viewings: pd.DataFrame
    """The keys of each that `rows.viewings` numbers."""
    left_out: list[tuple[Viewing, str]]
    clips: tuple[str, ...] = ()
    """The stimulus of each of `viewings`, named by its content."""


def model_inputs(
    courses: list[TimeCourse], channels: list[str], as_recorded: bool, keep_movement: bool = False
) -> dict[Viewing, list[TimeCourse]]:
    """In units of that session's own spread, unless `as_recorded`. No rating is used."""
    sessions: dict[tuple[str, int, str], list[TimeCourse]] = defaultdict(list)
    for course in courses:
        if course.name.casefold() in channels:
            sessions[course.viewing.participant, course.viewing.session, course.name.casefold()].append(course)
    inputs: dict[Viewing, list[TimeCourse]] = defaultdict(list)
    for (*_, name), own in sessions.items():
        cleaned = [course.values.copy() for course in own]
        for course, values in zip(own, cleaned, strict=True):
            values[[] if keep_movement else list(course.artefacts)] = np.nan
        known = np.concatenate([values[np.isfinite(values)] for values in cleaned])
        # Not centred, since the baseline already is each trial's zero.
        scaled = not as_recorded and len(known) and own[0].modality != "face"
        spread = known.clip(*np.percentile(known, (CLIPPED_PERCENT, 100 - CLIPPED_PERCENT))).std() if scaled else 1
        for course, values in zip(own, cleaned, strict=True):
            reason = course.reason or "a movement artefact" * bool(np.isnan(values).any())
            inputs[course.viewing].append(
                TimeCourse(course.viewing, course.modality, name, values / (spread or 1), reason)
            )
    return inputs


def join(
    viewings: dict[Viewing, float],
    inputs: dict[Viewing, list[TimeCourse]],
    traces: dict[Viewing, RatingTrace],
    channels: list[str],
    history: int,
) -> Joined:
    """`viewings` has each one's length. A row needs `history` windows in a row, ending with its own."""
    usual = {trace.viewing for trace in on_the_usual_range(list(traces.values()))}
    needed, left_out, parts = WINDOW_SECONDS + history - 1, [], []
    for viewing, length in viewings.items():
        found, trace = {course.name: course for course in inputs.get(viewing, [])}, traces.get(viewing)
        if length + 0.05 < needed:
            left_out.append((viewing, f"it lasts under the {needed} s that the models need"))
        elif not trace or trace.fault == "untouched":
            left_out.append((viewing, "it has no rating"))
        elif viewing not in usual:
            left_out.append((viewing, "it was rated on another range than the others"))
        elif missing := [name for name in channels or ["signal"] if name not in found]:
            left_out.append((viewing, f"it has no {missing[0]}"))
        else:
            windows = window_features(np.column_stack([found[name].values for name in channels]))
            whole = sliding_window_view(np.isfinite(windows).all(axis=1), history).all(axis=1)
            rated = trace.by_second(len(windows) + WINDOW_SECONDS - 1)[needed - 1 :]
            if len(kept := np.flatnonzero(whole & np.isfinite(rated))):
                parts.append((trace, windows, kept + history - 1, rated[kept]))
            if len(kept) < len(rated):
                causes = [f"{name}: {found[name].reason}" for name in channels if found[name].reason]
                causes += ["the rating is missing"] * bool(np.isnan(rated).any())
                left_out.append((viewing, f"{len(rated) - len(kept)} of {len(rated)} windows ({'; '.join(causes)})"))
    return _stacked(parts, channels, left_out) if parts else Joined(None, pd.DataFrame(), left_out)


def _stacked(
    parts: list[tuple[RatingTrace, Samples, Indices, Samples]], channels: list[str], left_out: list[tuple[Viewing, str]]
) -> Joined:
    traces, windows, ends, rated = zip(*parts, strict=True)
    viewings = np.repeat(np.arange(len(parts)), list(map(len, ends)))
    starts = np.cumsum([0, *map(len, windows)])[viewings]
    seconds = np.concatenate(ends) + WINDOW_SECONDS - 1
    keys = pd.DataFrame([asdict(trace.viewing) for trace in traces])
    clips = tuple(trace.stimulus for trace in traces)
    each = Groups.of(keys.assign(stimulus=clips))
    rows = Rows(
        windows=np.concatenate(windows),
        ends=starts + np.concatenate(ends),
        rated=np.concatenate(rated),
        limits=np.array([trace.limits for trace in traces])[viewings],
        viewings=viewings,
        seconds=seconds,
        units=Groups(each.participants[viewings], each.stimuli[viewings], each.strata),
        names=feature_names(channels),
    )
    return Joined(rows, keys, left_out, clips)
