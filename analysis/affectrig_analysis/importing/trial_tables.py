"""Reads the trials of a session that another program ran, from an events table, a PsychoPy log or a codes table."""

import re
from dataclasses import replace
from itertools import pairwise

import numpy as np

from affectrig.config.steps import LONGEST_STEP
from affectrig.data.recording import Contents
from affectrig.errors import FaultList, UserError
from affectrig.io.tables import TableRow
from affectrig.phrases import counted
from affectrig_analysis.importing.alignment.recognition import clock_spans
from affectrig_analysis.importing.column_map import ID_COLUMNS, ColumnMapping, MappedTable
from affectrig_analysis.importing.listed_trials import (
    LIMIT_TRIALS,
    RESERVED,
    ListedTrial,
    check_count,
    check_delay,
    check_durations,
    check_onsets,
    is_completed,
    name_in,
    unit_remedy,
)
from affectrig_analysis.importing.recorded_triggers import (
    IS_RISING,
    code_times,
    edge_times,
    list_event_codes,
    onsets_by_triggers,
)

_READ_IN_BOTH = {*ID_COLUMNS, "session", "duration", "block", "trial", "stimulus", "label", "trial_type"}

# A field of PsychoPy's opening dialog may carry a flag, as in date|hid.
_PSYCHOPY_BOOKKEEPING = re.compile(
    r"(date|expstart|expname|expversion|psychopyversion|framerate)(\|.*)?"
    r"|thisrow\.t|(.*\.)?this(repn|trialn|n|index)|.*\.(started|stopped|ran)"
)


def trials_from_events(
    table: MappedTable, contents: Contents, first_onset: float | None, notes: list[str]
) -> list[ListedTrial]:
    """Return the trials of one session's events table, on the recording's clock."""
    is_psychopy, by_triggers = _is_psychopy(table), "code" in table.mappings
    if by_triggers and first_onset is not None:
        raise UserError("--first-onset and code= in --columns both place the trials.", "Give one of them.")
    if is_psychopy and not by_triggers and first_onset is None:
        raise UserError(
            "its times are on PsychoPy's clock, which did not start with the recording.",
            "If each onset sent a trigger, add its column or its number to --columns, as in code=trigger or code=1. "
            "Otherwise give --first-onset: the second in the recording at which the first trial began.",
            file=table.path,
        )
    table = replace(table, rows=_trial_rows(table, notes))
    if is_psychopy:
        table = _psychopy_events(table)
    if "end" not in table.mappings and "duration" not in table.rows[0].cells:
        remedy = "Say which it is, as in --columns duration=NAME or end=NAME, or give seconds, as in duration=6."
        raise UserError("the table lacks a column 'duration'.", remedy, file=table.path)
    _note_unused(table, {"onset", "status", *table.mappings}, notes)
    faults, trials = FaultList(), []
    for row in table.rows:
        with faults.catching():
            onset = row.number("onset")
            if onset is None:
                raise row.error("the row has no onset.", "Give it in seconds from the recording's first sample.")
            trials.append(_trial(table, row, onset))
    faults.raise_any()
    if is_psychopy:
        _require_one_clock(trials)
    if by_triggers:
        onsets = onsets_by_triggers(table.rows, np.array([trial.onset for trial in trials]), contents, notes)
        trials = _moved(trials, onsets.tolist())
    elif first_onset is not None:
        trials = shift_to_first_onset(trials, first_onset, notes)
    else:
        _note_later_streams(contents, notes)
    return sort_and_check(table, "onset", trials, contents, notes)


def trials_from_codes(
    table: MappedTable, contents: Contents, original: Contents, notes: list[str]
) -> list[ListedTrial]:
    """Return a trial for each recorded event that a row matches. `original` has the file's own channel names."""
    faults, trials, start = FaultList(), [], clock_spans(contents)[0][0]
    _note_unused(table, {"code", "channel", "edge", "delay"}, notes)
    for row in table.rows:
        with faults.catching():
            if bool(row["code"]) == bool(row["channel"]):
                raise row.error("the row needs either a code, or a channel and an edge.", "Fill in one of them.")
            if row["code"] and row["edge"] and not IS_RISING.get(row["edge"].lower()):
                remedy = "Empty that cell, or name a channel in place of the code."
                raise row.error(f"the edge is '{row['edge']}', but a code has only its onset.", remedy)
            times = code_times(row["code"], contents) if row["code"] else edge_times(row, contents, original, notes)
            if not times:
                notes.append(f"nothing in it matches line {row.line} of {table.path.name}.")
            check_delay(table, row, times)
            delay = row.number("delay") or 0
            trials += [_trial(table, row, time - start + delay) for time in times[: LIMIT_TRIALS + 1]]
    faults.raise_any()
    if not trials:
        cause = f"none of its rows matches an event. The recording's events are: {list_event_codes(contents)}."
        raise UserError(cause, file=table.path)
    return sort_and_check(table, "delay", trials, contents, notes)


def shift_to_first_onset(trials: list[ListedTrial], first_onset: float, notes: list[str]) -> list[ListedTrial]:
    """Shift all trials so that the first begins `first_onset` seconds into the recording."""
    first = min(trials, key=lambda trial: trial.onset)
    notes.append(
        f"line {first.row.line} of {first.row.file.name} is placed at {first_onset:g} s by --first-onset. "
        "The drift between the two clocks is not measured."
    )
    return _moved(trials, [trial.onset - first.onset + first_onset for trial in trials])


def sort_and_check(
    table: MappedTable, onset_column: str, trials: list[ListedTrial], contents: Contents, notes: list[str]
) -> list[ListedTrial]:
    """Return the trials sorted by onset. Raise UserError if they coincide or do not fit the recording."""
    check_count(table, len(trials))
    trials = sorted(trials, key=lambda trial: trial.onset)
    for before, trial in pairwise(trials):
        if (before.onset, before.block) == (trial.onset, trial.block):
            cause = f"this row and line {before.row.line} both give a trial at {trial.onset:g} s."
            raise trial.row.error(cause, "Keep one, or give them different values of 'block'.")
    check_onsets(table, onset_column, trials, contents, notes)
    check_durations(table, trials, contents)
    return trials


def _moved(trials: list[ListedTrial], onsets: list[float]) -> list[ListedTrial]:
    """Return the trials with new onsets, keeping the old ones as `table_onset`."""
    return [replace(trial, onset=onset, table_onset=trial.onset) for trial, onset in zip(trials, onsets, strict=True)]


def _trial_rows(table: MappedTable, notes: list[str]) -> list[TableRow]:
    """Return the rows that are completed trials."""
    rows, name = table.rows, table.path.name
    if "onset" in table.mappings:  # another program's log also has rows for instructions and breaks
        source = table.mappings["onset"].source
        rows = [row for row in rows if row["onset"]]
        if len(rows) < len(table.rows):
            notes.append(f"{name}: {counted(len(table.rows) - len(rows), 'row')} with no {source} left out.")
            if shown := [row.line for row in table.rows if not row["onset"] and name_in(row, "stimulus")]:
                notes[-1] += f" {len(shown)} of them name a stimulus, from line {shown[0]} on."
    for before, row in pairwise(row for row in rows if row["run"]):
        if row["run"] != before["run"] and (row.number("onset") or 0) < (before.number("onset") or 0):
            raise row.error("another run begins here, with a clock of its own.", "Keep only this file's rows.")
    completed = list(filter(is_completed, rows))
    if len(completed) < len(rows):
        notes.append(f"{name}: rows that are interrupted or skipped were left out ({len(rows) - len(completed)}).")
    if not completed:
        raise UserError("it lists no trial with an onset.", "Check the table and any --columns.", file=table.path)
    return completed[: LIMIT_TRIALS + 1]


def _note_unused(table: MappedTable, used: set[str], notes: list[str]) -> None:
    """Add a note about columns that are neither used nor copied into the results, because their names are reserved."""
    filled = {name for row in table.rows for name, cell in row.cells.items() if cell}
    if unused := sorted(filled & RESERVED - _READ_IN_BOTH - used):
        notes.append(f"{table.path.name}: {', '.join(unused)} had no effect. To have one in the results, rename it.")


def _note_later_streams(contents: Contents, notes: list[str]) -> None:
    """Add a note if the file's streams start at different times, since onsets count from the earliest."""
    first_sample = clock_spans(contents)[0][0]
    starts = {stream.name: float(stream.times[0]) - first_sample for stream in contents if len(stream.times)}
    if max(starts.values()) > 0.01:
        later = ", ".join(f"{name} begins {seconds:.3f} s later" for name, seconds in starts.items() if seconds > 0.01)
        notes.append(f"onsets count from the first sample of {min(starts, key=starts.__getitem__)}; {later}.")


def _trial(table: MappedTable, row: TableRow, onset: float) -> ListedTrial:
    column = "end" if "end" in table.mappings else "duration"
    duration = row.number(column)
    if column == "end":
        if duration is None:
            raise row.error(
                f"{table.mappings['end'].source} is empty, so the trial's end is not known.",
                "In --columns, name another column with end=, or give the seconds, as in duration=6.",
            )
        duration = round(duration - onset, 9)
        row = replace(row, cells={name: cell for name, cell in row.cells.items() if name != "end"})
    if duration is None or not 0 < duration <= LONGEST_STEP:
        remedy = f"Give seconds above 0 and up to {LONGEST_STEP}."
        if duration and duration > LONGEST_STEP:
            remedy += f" {unit_remedy(table, column)}"
        raise row.error(f"the duration is '{row['duration'] if column == 'duration' else duration}'.", remedy)
    return ListedTrial.from_row(row, onset, duration)


def _is_psychopy(table: MappedTable) -> bool:
    onset = table.mappings.get("onset")
    has_version = any(name.startswith("psychopyversion") for name in table.rows[0].cells)
    return bool(onset and (onset.source.endswith(".started") or has_version))


def _psychopy_events(table: MappedTable) -> MappedTable:
    """Take each trial's end from the component's `.stopped` column, and drop PsychoPy's bookkeeping columns.

    The table must hold only the rows of trials.
    """
    mappings, names = dict(table.mappings), table.rows[0].cells.keys()
    stopped = mappings["onset"].source.removesuffix(".started") + ".stopped"
    if "end" not in mappings and "duration" not in names and stopped in names:
        mappings["end"] = ColumnMapping("end", stopped)
        for row in table.rows:
            row.cells["end"] = row[stopped]
    kept = [
        name
        for name in names
        if not _PSYCHOPY_BOOKKEEPING.fullmatch(name) and (name in mappings or any(row[name] for row in table.rows))
    ]
    return replace(table, rows=[_psychopy_row(row, kept) for row in table.rows], mappings=mappings)


def _psychopy_row(row: TableRow, kept: list[str]) -> TableRow:
    # A component's column has a dot in its name, and None there stands for no response.
    cells = {name: "" if "." in name and row[name] == "None" else row[name] for name in kept}
    return replace(row, cells=cells | {"stimulus": row["stimulus"].replace("\\", "/")})


def _require_one_clock(trials: list[ListedTrial]) -> None:
    """Raise UserError if the onsets do not advance, as when a component counts from the start of its routine."""
    for before, trial in pairwise(trials):
        if trial.onset < before.onset + min(before.duration / 2, 0.1):
            raise trial.row.error(
                f"this trial begins at {trial.onset:g} s and the one before at {before.onset:g} s, "
                "so they are not on one clock.",
                "Take the onset from a component that is synchronised with the screen, or from the routine's .started.",
            )
