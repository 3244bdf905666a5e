"""Reads continuous ratings that another program collected, and attaches them to their trials."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from affectrig.config.steps import ContinuousScale
from affectrig.errors import UserError
from affectrig.io.tables import TableRow, column_name
from affectrig.parsing import parse_number
from affectrig.store.plan import Imported
from affectrig_analysis.features.time_courses import held_by_second
from affectrig_analysis.importing import carma
from affectrig_analysis.importing.column_map import ID_COLUMNS, KNOWN_COLUMNS, RATINGS_WITH_TRIALS, MappedTable
from affectrig_analysis.importing.listed_trials import ListedTrial
from affectrig_analysis.importing.options import ImportOptions
from affectrig_analysis.importing.rating_times import Rating, assign_to_trials

_NEVER_SCALES = {*ID_COLUMNS, *RATINGS_WITH_TRIALS.columns - {"value"}, "attempt", *carma.SETTINGS}
_ALWAYS_SCALES = ("valence", "arousal", "dominance", "rating")
HELD_HZ = 10
"""With --rating-gaps hold, each rating is repeated at this rate until the next one."""
MIN_COVERAGE = 0.8
"""If the median trace has ratings in a smaller fraction of its seconds, --rating-gaps is required."""


def joined(tables: list[MappedTable]) -> MappedTable:
    """Concatenate several files of one session's ratings into one table."""
    return replace(tables[0], rows=[row for table in tables for row in table.rows])


def add_ratings(table: MappedTable, trials: list[ListedTrial], options: ImportOptions, notes: list[str]) -> Imported:
    """Add one session's rating traces to its trials in place, and return the description of their scales."""
    path, limits = table.path, _limits(table, options.rating_range)
    if not limits:
        notes.append("each rating scale's range is taken from its values. Give the true range with --rating-range.")
    ratings = assign_to_trials(table, trials, notes)
    if {"dimension", "value"} <= table.rows[0].cells.keys():  # a row for each dimension, as in ratings.csv
        ratings = [rating._replace(row=_as_wide_row(rating.row)) for rating in ratings]
        dimensions = _numeric_columns(ratings)
    else:
        dimensions = _named_scales(table, ratings) or _without_constants(_numeric_columns(ratings), ratings, notes)
    if not dimensions:
        raise UserError("it has no ratings.", "Give a column for each dimension.", file=path)
    for row, trial, time in ratings:
        for name in filter(row.cells.__contains__, dimensions):
            value = row.number(name)
            if limits and value is not None and not limits[0] <= value <= limits[1]:
                cause = f"{name} is {value:g}, outside {limits[0]:g} to {limits[1]:g}."
                raise row.error(cause, f"Check --rating-range. If it is no rating, add '{name}=' to --columns.")
            trial.ratings.setdefault(name, []).append((time, value))
    modes = {row["mode"].lower() or "online" for row in table.rows}
    if modes not in ({"online"}, {"recall"}):
        raise UserError(f"its modes are {', '.join(sorted(modes))}.", "Give online or recall, in every row.", file=path)
    scales = tuple(filter(None, (_scale(path, name, trials, limits) for name in dimensions)))
    _fill_gaps(path, trials, options.rating_gaps.lower())
    return Imported(scales=scales, mode=modes.pop(), has_true_range=bool(limits))


def _as_wide_row(row: TableRow) -> TableRow:
    """Turn a long-format row, with `dimension` and `value`, into a row with a column named after the dimension."""
    return replace(row, cells={column_name(row["dimension"]): row["value"]})


def _limits(table: MappedTable, given: tuple[float, float] | None) -> tuple[float, float] | None:
    """Return the scale's range from the table, where CARMA states it, or else from --rating-range."""
    first = table.rows[0]
    if not all(name in first.cells for name in carma.RANGE):
        return given
    for row in table.rows:
        for name in (*carma.RANGE, *carma.LABELS):
            if row[name] != first[name]:
                cause = f"{name} is '{row[name]}', but '{first[name]}' in line {first.line} of {first.file.name}."
                raise row.error(cause, "Import the ratings of one scale only.")
    low, high = (first.number(name) for name in carma.RANGE)
    if low is None or high is None or low >= high:
        raise first.error("the scale's minimum and maximum give no range.", "Correct them.")
    if given and tuple(given) != (low, high):
        raise first.error(f"the table gives the range as {low:g} to {high:g}.", "Leave out --rating-range.")
    return low, high


def _numeric_columns(ratings: list[Rating]) -> list[str]:
    names = dict.fromkeys(name for rating in ratings for name in rating.row.cells if name not in _NEVER_SCALES)
    return [name for name in names if any(parse_number(rating.row[name]) is not None for rating in ratings)]


def _named_scales(table: MappedTable, ratings: list[Rating]) -> list[str]:
    """Return the scales that --columns names. If there are any, no other column is read as a scale."""
    named = [mapping for mapping in table.mappings.values() if mapping.source and mapping.name not in KNOWN_COLUMNS]
    for mapping in named:
        if not any(parse_number(rating.row[mapping.name]) is not None for rating in ratings):
            cause = f"--columns {mapping} names a rating scale, but that column holds no numbers."
            raise UserError(cause, "Correct the name before the = sign.", file=table.path)
    return [mapping.name for mapping in named]


def _without_constants(names: list[str], ratings: list[Rating], notes: list[str]) -> list[str]:
    """Drop columns that never change within a trial, such as an age, because they are not continuous ratings."""

    def varies(name: str) -> bool:
        first: dict[int, str] = {}
        return any(row[name] and first.setdefault(id(trial), row[name]) != row[name] for row, trial, _ in ratings)

    scales = [name for name in names if name in _ALWAYS_SCALES or varies(name)]
    if scales and (constant := [name for name in names if name not in scales]):
        notes.append(
            f"columns that change within no trial are not read as ratings: {', '.join(constant)}. "
            f"To choose the scales, name each in --columns, as in {constant[0]}={constant[0]}."
        )
    return scales or names


def _fill_gaps(path: Path, trials: list[ListedTrial], gaps: str) -> None:
    """Apply --rating-gaps, and require it if the traces have gaps.

    Some programs write a row only when the rating changes, which cannot be told from rows that were lost.
    """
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
        if np.median([has_rating.mean() if len(has_rating) else 1 for has_rating in covered]) < MIN_COVERAGE:
            raise UserError("most traces have seconds with no rating.", remedy, file=path)


def _scale(
    path: Path, name: str, trials: list[ListedTrial], limits: tuple[float, float] | None
) -> ContinuousScale | None:
    """Sort one dimension's traces by time and return its scale, or None if it has no values."""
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
