"""Trials that another program ran, as its tables list them, and checks that their times are in seconds.

The checks name the unit that a column is likely to be in. A unit that --columns states is believed, unless it gives
trials that cannot be scored.
"""

from dataclasses import dataclass, field

import numpy as np

from affectrig.data.recording import Contents
from affectrig.errors import UserError
from affectrig.io.tables import TableRow
from affectrig.people.roster import canonical_id, id_in
from affectrig.phrases import first_few
from affectrig.store.attempts import TRIAL_COLUMNS, TRIAL_DETAILS
from affectrig_analysis.importing.alignment.recognition import clock_spans
from affectrig_analysis.importing.column_map import ID_COLUMNS, MappedTable

DEFAULT_BLOCK = "imported"
LIMIT_TRIALS = 20_000
RESERVED = {*ID_COLUMNS, *TRIAL_COLUMNS, *TRIAL_DETAILS, "trial_type", "code", "channel", "edge", "delay"}
"""The columns that are not copied into the results."""
_NO_TEXT = {"", "n/a", "#n/a", "-"}

SHORTEST_IN_MS = 10
"""No stimulus or delay is shorter than this many milliseconds, so a smaller number is taken to be seconds."""
OVERLAP = 4
"""If the median trial lasts this many times the interval between onsets, its duration is in another unit."""


@dataclass
class ListedTrial:
    """One trial from a table, with the row that it came from. `ratings` holds (time, value) pairs for each scale."""

    onset: float
    """The onset in seconds from the recording's first sample."""
    duration: float
    block: str
    stimulus: str
    label: str
    row: TableRow
    ratings: dict[str, list[tuple[float, float | None]]] = field(default_factory=dict)
    table_onset: float | None = None
    """The onset on the table's own clock, if that differs from the recording's."""

    @classmethod
    def from_row(cls, row: TableRow, onset: float, duration: float) -> "ListedTrial":
        label = name_in(row, "label") or name_in(row, "trial_type")
        return cls(
            onset, duration, name_in(row, "block") or DEFAULT_BLOCK, name_in(row, "stimulus"), label.lower(), row
        )

    @property
    def columns(self) -> dict[str, str]:
        """The row's additional columns, which are copied into the results."""
        return {name: "" if v.lower() == "n/a" else v for name, v in self.row.cells.items() if name not in RESERVED}


def name_in(row: TableRow, column: str) -> str:
    """Return a cell as a name. BIDS's "n/a" gives an empty name, but "NA", "None" and "null" are real names."""
    return "" if row[column].lower() in _NO_TEXT else row[column]


def is_completed(row: TableRow) -> bool:
    """A table may be a trials.csv that affectrig wrote, which also lists the trials that broke off."""
    return row["status"].lower() not in ("interrupted", "skipped")


def check_count(table: MappedTable, trials: int) -> None:
    if trials > LIMIT_TRIALS:
        raise UserError(f"it gives more than the limit of {LIMIT_TRIALS:,} trials.", file=table.path)


def rows_of_session(rows: list[TableRow], participant: str, session: int) -> list[TableRow]:
    """Select one session's rows from a table that may hold those of all participants."""
    wanted, columns = canonical_id(participant), [name for name in ID_COLUMNS if rows and name in rows[0].cells]
    participant_rows = [row for row in rows if all(id_in(row[name]) in ("", wanted) for name in columns)]
    found = [row for row in participant_rows if session_in(row) in (None, session)]
    if rows and not found:
        column = "session" if participant_rows else "participant"
        present = [row["session"] for row in participant_rows] or [row[name] for row in rows for name in columns]
        raise UserError(
            f"it has no row for participant {participant}, session {session}: "
            f"its {column} is {first_few(list(dict.fromkeys(filter(None, present))), 5)}.",
            f"Check whose it is. To ignore that column, add '{column}=' to --columns.",
            file=rows[0].file,
        )
    return found


def session_in(row: TableRow) -> int | None:
    """Return a row's session number, or None if it gives none."""
    text = row["session"].removeprefix("ses-").removesuffix(".0")
    if text.isdecimal() and int(text):
        return int(text)
    if text.lower() not in {*_NO_TEXT, "na"}:
        remedy = "Give a whole number from 1. To ignore that column, add 'session=' to --columns."
        raise row.error(f"the session is '{row['session']}'.", remedy)
    return None


def unit_remedy(table: MappedTable, name: str) -> str:
    """Return the advice for a column whose values are too large to be seconds."""
    if table.stated_unit(name) == "ms":
        return "Check the column and its unit."
    return f"If the column is in milliseconds, give {table.option_for(name, 'ms')}."


def _recording_length(contents: Contents) -> float:
    spans = clock_spans(contents)
    return spans[-1][1] - spans[0][0]


def check_onsets(
    table: MappedTable, name: str, trials: list[ListedTrial], contents: Contents, notes: list[str]
) -> None:
    """Raise UserError unless most onsets lie within the recording. `name` is the column that they come from."""
    length = _recording_length(contents)
    outside = [trial for trial in trials if not 0 <= trial.onset <= length]
    latest = max(trial.onset for trial in trials)
    if 2 * len(outside) > len(trials) or latest > 10 * length:
        remedies = [unit_remedy(table, name)] if length < latest <= 1000 * length else []
        if name == "onset" and length < latest <= length * max(stream.rate for stream in contents):
            remedies.append("If it counts samples, divide it by the sampling rate.")
        if name != "delay":
            remedies.append("Times count from the recording's first sample; for another clock, give --first-onset.")
        raise outside[0].row.error(
            f"{len(outside)} of {len(trials)} onsets lie outside the recording, which lasts {length:.1f} s.",
            " ".join([*remedies, "Check any --rate too."]),
        )
    if outside:
        line = outside[0].row.line
        notes.append(f"line {line} of {table.path.name} lies outside the recording ({len(outside)} in all).")


def check_durations(table: MappedTable, trials: list[ListedTrial], contents: Contents) -> None:
    """Raise UserError if the median trial outlasts the recording or spans several others. Trials must be sorted."""
    name = "end" if "end" in table.mappings else "duration"
    typical = sorted(trials, key=lambda trial: trial.duration)[len(trials) // 2]
    duration, length = typical.duration, _recording_length(contents)
    if duration > 1.5 * length:
        cause = f"the trial lasts {duration:g} s, and the whole recording {length:.1f} s."
        raise typical.row.error(cause, unit_remedy(table, name))
    if table.stated_unit(name) == "ms" and duration < SHORTEST_IN_MS / 1000:
        cause = f"the trial lasts {1000 * duration:g} ms."
        raise typical.row.error(cause, f"If the column is in seconds, give {table.option_for(name, 's')}.")
    interval = _median_interval([trial.onset for trial in trials if trial.block == typical.block])
    cause = f"the trial lasts {duration:g} s, but one begins every {interval:.3g} s."
    if table.stated_unit("onset") == "ms" and duration > 50 * interval and duration < SHORTEST_IN_MS:
        raise typical.row.error(cause, f"If the onsets are in seconds, give {table.option_for('onset', 's')}.")
    if not table.stated_unit(name) and duration >= SHORTEST_IN_MS and duration > OVERLAP * interval:
        remedy = f"{unit_remedy(table, name)} If the trials do overlap so, give {table.option_for(name, 's')}."
        raise typical.row.error(cause, remedy)


def check_delay(table: MappedTable, row: TableRow, event_times: list[float]) -> None:
    """Raise UserError if a row's delay would move a trial past the next event of the same kind."""
    delay, interval = abs(row.number("delay") or 0), _median_interval(event_times)
    if not table.stated_unit("delay") and delay >= SHORTEST_IN_MS and delay > interval:
        raise row.error(
            f"the delay is {delay:g} s, but this event comes every {interval:.3g} s.",
            f"{unit_remedy(table, 'delay')} If it is in seconds, give {table.option_for('delay', 's')}.",
        )


def _median_interval(times: list[float]) -> float:
    return float(np.median(np.diff(times))) if len(times) > 1 else np.inf
