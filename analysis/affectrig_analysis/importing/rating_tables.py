"""Continuous ratings that another program collected."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from affectrig.errors import UserError, suggest
from affectrig.plan import Imported
from affectrig.settings.steps import ContinuousScale
from affectrig.tables import Row, column_name, parse_number, read_table
from affectrig_analysis.courses import held_by_second
from affectrig_analysis.importing.trial_tables import ID_COLUMNS, ListedTrial, own_rows

_KEYS = {"stimulus", "time", *ID_COLUMNS, "session", "attempt", "block", "trial", "mode", "label", "duration"}
HELD_HZ = 10
LEAST_COVERED = 0.8
OVERRUN = 1.5
"""Ratings that go on this much longer than their stimulus are on another clock, or in another unit."""


def add_ratings(
    path: Path, trials: list[ListedTrial], participant: str, session: int, limits: tuple[float, float] | None, gaps: str
) -> Imported:
    if not (rows := own_rows(read_table(path, ["stimulus", "time"]), participant, session)):
        raise UserError(f"it has no ratings of participant {participant}.", "Check the ID.", file=path)
    return add_rated_rows(rows, trials, limits, gaps)


def add_rated_rows(
    rows: list[Row], trials: list[ListedTrial], limits: tuple[float, float] | None, gaps: str
) -> Imported:
    """Gives each trial its traces. Without `limits`, a scale is taken to span the values that occur."""
    path = rows[0].file
    if {"dimension", "value"} <= rows[0].cells.keys():  # a row for each dimension, as in ratings.csv
        rows = [
            replace(row, cells={key: row[key] for key in _KEYS} | {column_name(row["dimension"]): row["value"]})
            for row in rows
        ]
    names = list(dict.fromkeys(name for row in rows for name in row.cells if name not in _KEYS))
    dimensions = [name for name in names if any(parse_number(row[name]) is not None for row in rows)]
    if not dimensions:
        raise UserError("it has no ratings.", "Give a column for each dimension.", file=path)
    shown: dict[str, list[ListedTrial]] = {}
    for trial in trials:
        shown.setdefault(trial.stimulus.casefold(), []).append(trial)
    for row in rows:
        trial, time = _trial_of(row, shown, trials), row.number("time")
        if time is None or not -1 <= time <= OVERRUN * trial.duration + 1:
            cause = f"the time is '{row['time']}', and {trial.stimulus} lasts {trial.duration:g} s."
            raise row.error(cause, "Give seconds from that stimulus's onset.")
        for name in filter(row.cells.__contains__, dimensions):
            value = row.number(name)
            if limits and value is not None and not limits[0] <= value <= limits[1]:
                raise row.error(
                    f"{name} is {value:g}, outside {limits[0]:g} to {limits[1]:g}.", "Check --rating-range."
                )
            trial.ratings.setdefault(name, []).append((time, value))
    modes = {row["mode"].lower() or "online" for row in rows}
    if modes not in ({"online"}, {"recall"}):
        raise UserError(f"its modes are {', '.join(sorted(modes))}.", "Give online or recall, in every row.", file=path)
    scales = tuple(filter(None, (_scale(path, name, trials, limits) for name in dimensions)))
    _fill_gaps(path, trials, gaps.lower())
    return Imported(scales=scales, mode=modes.pop(), has_true_range=bool(limits))


def _fill_gaps(path: Path, trials: list[ListedTrial], gaps: str) -> None:
    """Some programs write a row only when the rating changes. That looks just like rows that were lost."""
    remedy = "If only changes were written, give --rating-gaps hold. If ratings were lost, give --rating-gaps missing."
    if gaps not in ("", "hold", "missing"):
        raise UserError(f"--rating-gaps cannot be '{gaps}'.", remedy)
    traces = [(trial, name, np.array(trace, float).T) for trial in trials for name, trace in trial.ratings.items()]
    if gaps == "hold":
        for trial, name, (times, _) in traces:
            moments = np.union1d(times, np.arange(max(times[0], 0), trial.duration, 1 / HELD_HZ).round(6))
            last = np.searchsorted(times, moments, "right") - 1
            trial.ratings[name] = [(float(t), trial.ratings[name][i][1]) for t, i in zip(moments, last, strict=True)]
    elif not gaps and not any((np.diff(values) == 0).mean() > 0.2 for _, _, (_, values) in traces if len(values) > 1):
        covered = [
            np.isfinite(held_by_second(t, np.zeros(len(t)), int(trial.duration) or 1)[max(int(t[0]), 0) :])
            for trial, _, (t, _) in traces
        ]
        if np.median([own.mean() if len(own) else 1 for own in covered]) < LEAST_COVERED:
            raise UserError("most traces have seconds with no rating.", remedy, file=path)


def _trial_of(row: Row, shown: dict[str, list[ListedTrial]], trials: list[ListedTrial]) -> ListedTrial:
    found = shown.get(row["stimulus"].casefold(), [])
    if not found:
        raise row.error(f"no trial showed '{row['stimulus']}'.", suggest(row["stimulus"], (t.stimulus for t in trials)))
    if len(found) > 1:
        found = [trial for trial in found if all(row[key] in ("", trial.row[key]) for key in ("block", "trial"))]
    if len(found) != 1:
        cause = f"'{row['stimulus']}' was shown more than once."
        raise row.error(cause, "Tell the viewings apart by a column 'trial' in both tables.")
    return found[0]


def _scale(
    path: Path, name: str, trials: list[ListedTrial], limits: tuple[float, float] | None
) -> ContinuousScale | None:
    for trial in trials:
        trace = trial.ratings.get(name, [])
        trace.sort(key=lambda sample: sample[0])
        if len({time for time, _ in trace}) < 0.75 * len(trace):
            cause = f"it rates {trial.stimulus} several times at each moment."
            raise UserError(cause, "Tell the raters apart by a column 'participant'.", file=path)
    values = [value for trial in trials for _, value in trial.ratings.get(name, []) if value is not None]
    if not values:
        return None
    try:
        return ContinuousScale(name=name, range=limits or (min(values), max(max(values), min(values) + 1)))
    except ValueError:
        raise UserError(f"'{name}' cannot name a dimension.", "Use letters, digits, - and _.", file=path) from None
