"""Finds the trial that each row of a ratings table belongs to, and the row's time within that trial."""

from itertools import groupby, pairwise
from pathlib import PureWindowsPath
from typing import NamedTuple

import numpy as np

from affectrig.config.steps import LONGEST_STEP
from affectrig.data.recording import Times
from affectrig.errors import UserError, suggest
from affectrig.io.tables import TableRow
from affectrig_analysis.importing.column_map import ColumnMapping, MappedTable
from affectrig_analysis.importing.listed_trials import ListedTrial, name_in, unit_remedy

OVERRUN = 1.5
"""Ratings that last this many times as long as their stimulus are on another clock or in another unit."""
CLOCK_SLACK_SECONDS = 0.5
"""A ratings table and an events table on the same clock may disagree by this much about a stimulus's times."""
SLOWEST_PERIOD = 10
"""If ratings appear to be this many seconds apart, their times are probably in milliseconds."""


class Rating(NamedTuple):
    """One row of a ratings table, with the trial that it belongs to."""

    row: TableRow
    trial: ListedTrial
    time: float
    """The time in seconds from the trial's onset."""


def has_session_clock(table: MappedTable) -> bool:
    """Whether the table's times run through the whole session, instead of restarting at each stimulus."""
    return "session_time" in table.mappings or "time" not in table.rows[0].cells


def assign_to_trials(table: MappedTable, trials: list[ListedTrial], notes: list[str]) -> list[Rating]:
    """Assign each row of one session's ratings to its trial."""
    return _by_session_time(table, trials, notes) if has_session_clock(table) else _by_stimulus(table, trials)


def trials_from_session_clock(table: MappedTable) -> list[ListedTrial]:
    """Derive the trials from ratings on a session-long clock: one for each series of rows with the same stimulus."""
    require_stimulus_column(table)
    rows, times = _in_time_order(table)
    period = sampling_period(table, "session_time", rows[0], times)
    trials = []
    for (stimulus, *_), run in groupby(range(len(rows)), key=lambda index: viewing_key(rows[index])):
        indices = list(run)
        first, last = indices[0], indices[-1]
        if stimulus:
            end = min([times[last] + min(period, 1), *times[last + 1 : last + 2]])
            duration = rows[first].number("duration") or round(float(end - times[first]), 9)
            if not 0 < duration <= LONGEST_STEP:
                cause = f"{rows[first]['stimulus']} would last {duration:g} s."
                raise rows[first].error(cause, unit_remedy(table, "session_time"))
            trials.append(trial_of_viewing(rows[first], float(times[first]), duration))
    if not trials:
        raise UserError("no row names a stimulus.", "Check stimulus= in --columns.", file=table.path)
    return trials


def viewing_key(row: TableRow) -> tuple[str, str, str]:
    """Return the stimulus, block and trial, which together identify one presentation of a stimulus."""
    return name_in(row, "stimulus").casefold(), row["block"], row["trial"]


def trial_of_viewing(row: TableRow, onset: float, duration: float) -> ListedTrial:
    """Make a trial from the first row of its ratings, leaving out the rating values."""
    cells = {name: row[name] for name in ("stimulus", "label", "block", "trial")}
    return ListedTrial.from_row(TableRow(row.file, row.line, cells), onset, duration)


def sampling_period(table: MappedTable, column: str, row: TableRow, times: Times) -> float:
    """Return the median seconds between ratings. Raise UserError if it suggests the wrong time unit.

    When a clip's duration is unknown, this is the only way to tell seconds from milliseconds.
    """
    steps = np.diff(np.unique(times))
    period = float(np.median(steps)) if len(steps) else 1.0
    duration = row.number("duration")
    if period >= SLOWEST_PERIOD and not table.stated_unit(column) and (not duration or duration >= 1000):
        remedy = f"{unit_remedy(table, column)} If it is in seconds, give {table.option_for(column, 's')}."
        raise row.error(f"its ratings are {period:g} s apart.", remedy)
    if table.stated_unit(column) == "ms" and len(steps) > 2 and np.ptp(times) < 1 and period <= 0.002:
        cause = f"its ratings span only {1000 * np.ptp(times):g} ms."
        raise row.error(cause, f"If the column is in seconds, give {table.option_for(column, 's')}.")
    return period


def require_stimulus_column(table: MappedTable) -> None:
    if "stimulus" not in table.rows[0].cells:
        remedy = "Say which it is, as in --columns stimulus=NAME."
        raise UserError("the table lacks a column 'stimulus'.", remedy, file=table.path)


def refuse_session_clock(table: MappedTable) -> None:
    """Raise UserError if the column `time` keeps counting from one stimulus to the next."""
    runs = [[row.number("time") or 0 for row in run] for _, run in groupby(table.rows, key=viewing_key)]
    if len(runs) > 1 and max(map(len, runs)) > 1 and all(run[-1] < later[0] for run, later in pairwise(runs)):
        mapping = table.mappings.get("time", ColumnMapping("time", "time"))
        raise UserError(
            f"'{mapping.source}' runs on from one stimulus to the next, so it does not count from each onset.",
            f"For a clock that runs through the session, give --columns session_time={mapping.source}:s, or :ms.",
            file=table.path,
        )


def _in_time_order(table: MappedTable) -> tuple[list[TableRow], Times]:
    """Return the rows and their session times, sorted. Raise UserError if the clock runs backwards."""
    times, latest = [], dict[tuple[object, str], float]()
    for row in table.rows:
        time, series = row.number("session_time"), (row.file, row["dimension"])
        if time is None:
            raise row.error("the row has no time.", "Fill it in, or remove the row.")
        if time < latest.get(series, time):
            remedy = "For times that count from each stimulus's onset, write time= in place of session_time=."
            raise row.error(f"the session's clock goes back from {latest[series]:g} to {time:g} s.", remedy)
        latest[series] = time
        times.append(time)
    order = np.argsort(times, kind="stable")
    return [table.rows[index] for index in order], np.array(times)[order]


def _by_session_time(table: MappedTable, trials: list[ListedTrial], notes: list[str]) -> list[Rating]:
    """Assign rows to trials by time. The ratings must be on the same clock as the table that lists the trials."""
    rows, times = _in_time_order(table)
    sampling_period(table, "session_time", rows[0], times)
    ratings, unrated = list[Rating](), 0
    remedy = "The ratings and the trials must be on the same clock, in the same unit."
    for trial in trials:
        onset = trial.onset if trial.table_onset is None else trial.table_onset
        first, last = np.searchsorted(times, (onset - 1e-7, onset + trial.duration - 1e-7))
        count = len(ratings)
        for row, time in zip(rows[first:last], (times[first:last] - onset).round(9).tolist(), strict=True):
            if not trial.stimulus or "stimulus" not in row.cells or _is_same_stimulus(row["stimulus"], trial.stimulus):
                ratings.append(Rating(row, trial, time))
            elif CLOCK_SLACK_SECONDS < time < trial.duration - CLOCK_SLACK_SECONDS:
                raise row.error(f"it rates '{row['stimulus']}' while '{trial.stimulus}' was shown.", remedy)
        if len(ratings) == count:
            unrated += 1
    if not ratings:
        raise UserError(f"its times, {times[0]:g} to {times[-1]:g} s, lie in no trial.", remedy, file=table.path)
    if unrated:
        notes.append(f"{table.path.name} has no ratings during {unrated} of the {len(trials)} trials.")
    return ratings


def _by_stimulus(table: MappedTable, trials: list[ListedTrial]) -> list[Rating]:
    """Assign rows to trials by their stimulus, for times that count from each onset."""
    require_stimulus_column(table)
    found: dict[tuple[str, str, str], ListedTrial] = {}
    ratings = []
    for row in table.rows:
        if (key := viewing_key(row)) not in found:
            found[key] = _trial_of(row, trials)
        time = row.number("time")
        if time is None:
            raise row.error("the row has no time.", "Give seconds from that stimulus's onset.")
        ratings.append(Rating(row, found[key], time))
    if any(time > trial.duration + 1 for _, trial, time in ratings):
        refuse_session_clock(table)
    for row, trial, time in ratings:
        if not -1 <= time <= OVERRUN * trial.duration + 1:
            cause = f"the time is '{row['time']}', and {trial.stimulus} lasts {trial.duration:g} s."
            raise row.error(cause, f"Give seconds from that stimulus's onset. {unit_remedy(table, 'time')}")
    return ratings


def _trial_of(row: TableRow, trials: list[ListedTrial]) -> ListedTrial:
    name = name_in(row, "stimulus")
    found = [trial for trial in trials if trial.stimulus.casefold() == name.casefold()]
    found = found or [trial for trial in trials if _is_same_stimulus(name, trial.stimulus)]
    if not found:
        raise row.error(f"no trial showed '{row['stimulus']}'.", suggest(name, (trial.stimulus for trial in trials)))
    if len(found) > 1:
        found = [trial for trial in found if all(row[key] in ("", trial.row[key]) for key in ("block", "trial"))]
    if len(found) != 1:
        cause = f"'{row['stimulus']}' was shown more than once."
        raise row.error(cause, "Tell the viewings apart by a column 'trial' in both tables.")
    return found[0]


def _is_same_stimulus(first: str, second: str) -> bool:
    """Whether two names mean the same stimulus. One table may give its path, and the other only its name."""
    short, long = sorted((name.casefold().replace("\\", "/") for name in (first, second)), key=len)
    if short == long:
        return True
    path = PureWindowsPath(long)
    return short == path.name or (short == path.stem and not path.suffix[1:].isdecimal())
