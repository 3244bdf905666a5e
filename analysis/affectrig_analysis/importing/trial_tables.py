"""The events and codes tables, which say what was shown in a session that another program ran."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from affectrig.config.steps import LONGEST_STEP
from affectrig.data.recording import Contents
from affectrig.errors import FaultList, UserError
from affectrig.io.tables import TableRow
from affectrig.phrases import counted
from affectrig_analysis.importing import psychopy_table
from affectrig_analysis.importing.alignment.recognition import clock_spans
from affectrig_analysis.importing.channel_edges import IS_RISING, edge_times
from affectrig_analysis.importing.column_map import ID_COLUMNS, MappedTable
from affectrig_analysis.importing.listed_trial import RESERVED, ListedTrial, name_in
from affectrig_analysis.importing.time_units import check_delay, check_durations, check_onsets, unit_remedy
from affectrig_analysis.importing.trigger_matching import code_times, events_held, onsets_by_triggers

LIMIT_TRIALS = 20_000
_READ_IN_BOTH = {*ID_COLUMNS, "session", "duration", "block", "trial", "stimulus", "label", "trial_type"}


def trials_from_events(
    table: MappedTable, contents: Contents, first_onset: float | None, notes: list[str]
) -> list[ListedTrial]:
    """The trials of an events table that holds one session's rows, on the recording's clock."""
    is_psychopy, by_triggers = psychopy_table.is_psychopy(table), "code" in table.entries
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
        table = psychopy_table.as_events(table)
    if "end" not in table.entries and "duration" not in table.rows[0].cells:
        remedy = "Say which it is, as in --columns duration=NAME or end=NAME, or give seconds, as in duration=6."
        raise UserError("the table lacks a column 'duration'.", remedy, file=table.path)
    _note_unused(table, {"onset", "status", *table.entries}, notes)
    faults, trials = FaultList(), []
    for row in table.rows:
        with faults.catching():
            onset = row.number("onset")
            if onset is None:
                raise row.error("the row has no onset.", "Give it in seconds from the recording's first sample.")
            trials.append(_trial(table, row, onset))
    faults.raise_any()
    if is_psychopy:
        psychopy_table.require_one_clock([(trial.row, trial.onset, trial.duration) for trial in trials])
    if by_triggers:
        onsets = onsets_by_triggers(table.rows, np.array([trial.onset for trial in trials]), contents, notes)
        trials = _moved(trials, onsets.tolist())
    elif first_onset is not None:
        trials = starting_at(trials, first_onset, notes)
    else:
        _note_later_streams(contents, notes)
    return checked(table, "onset", trials, contents, notes)


def trials_from_codes(
    table: MappedTable, contents: Contents, original: Contents, notes: list[str]
) -> list[ListedTrial]:
    """A trial for each event that a row matches. `original` has the channels under the file's own names."""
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
        cause = f"none of its rows matches an event. The recording's events are: {events_held(contents)}."
        raise UserError(cause, file=table.path)
    return checked(table, "delay", trials, contents, notes)


def starting_at(trials: list[ListedTrial], first_onset: float, notes: list[str]) -> list[ListedTrial]:
    """The trials, moved together so that the first begins at that second of the recording."""
    first = min(trials, key=lambda trial: trial.onset)
    notes.append(
        f"line {first.row.line} of {first.row.file.name} is placed at {first_onset:g} s by --first-onset. "
        "The drift between the two clocks is not measured."
    )
    return _moved(trials, [trial.onset - first.onset + first_onset for trial in trials])


def checked(
    table: MappedTable, onset_column: str, trials: list[ListedTrial], contents: Contents, notes: list[str]
) -> list[ListedTrial]:
    """The trials in order, if they fit the recording."""
    if len(trials) > LIMIT_TRIALS:
        raise UserError(f"it gives more than the limit of {LIMIT_TRIALS:,} trials.", file=table.path)
    trials = sorted(trials, key=lambda trial: trial.onset)
    for before, trial in pairwise(trials):
        if (before.onset, before.block) == (trial.onset, trial.block):
            cause = f"this row and line {before.row.line} both give a trial at {trial.onset:g} s."
            raise trial.row.error(cause, "Keep one, or give them different values of 'block'.")
    check_onsets(table, onset_column, trials, contents, notes)
    check_durations(table, trials, contents)
    return trials


def _moved(trials: list[ListedTrial], onsets: list[float]) -> list[ListedTrial]:
    return [replace(trial, onset=onset, table_onset=trial.onset) for trial, onset in zip(trials, onsets, strict=True)]


def _trial_rows(table: MappedTable, notes: list[str]) -> list[TableRow]:
    """The rows that are whole trials. A table may have columns of trials.csv, as one that affectrig wrote does."""
    rows, name = table.rows, table.path.name
    if "onset" in table.entries:  # another program's log also has rows for instructions and breaks
        source = table.entries["onset"].source
        rows = [row for row in rows if row["onset"]]
        if len(rows) < len(table.rows):
            notes.append(f"{name}: {counted(len(table.rows) - len(rows), 'row')} with no {source} left out.")
            if shown := [row.line for row in table.rows if not row["onset"] and name_in(row, "stimulus")]:
                notes[-1] += f" {len(shown)} of them name a stimulus, from line {shown[0]} on."
    for before, row in pairwise(row for row in rows if row["run"]):
        if row["run"] != before["run"] and (row.number("onset") or 0) < (before.number("onset") or 0):
            raise row.error("another run begins here, with a clock of its own.", "Keep only this file's rows.")
    whole = [row for row in rows if row["status"].lower() not in ("interrupted", "skipped")]
    if len(whole) < len(rows):
        notes.append(f"{name}: rows that are interrupted or skipped were left out ({len(rows) - len(whole)}).")
    if not whole:
        raise UserError("it lists no trial with an onset.", "Check the table and any --columns.", file=table.path)
    return whole[: LIMIT_TRIALS + 1]


def _note_unused(table: MappedTable, used: set[str], notes: list[str]) -> None:
    filled = {name for row in table.rows for name, cell in row.cells.items() if cell}
    if unused := sorted(filled & RESERVED - _READ_IN_BOTH - used):
        notes.append(f"{table.path.name}: {', '.join(unused)} had no effect. To have one in the results, rename it.")


def _note_later_streams(contents: Contents, notes: list[str]) -> None:
    first_sample = clock_spans(contents)[0][0]
    starts = {stream.name: float(stream.times[0]) - first_sample for stream in contents if len(stream.times)}
    if max(starts.values()) > 0.01:
        later = ", ".join(f"{name} begins {seconds:.3f} s later" for name, seconds in starts.items() if seconds > 0.01)
        notes.append(f"onsets count from the first sample of {min(starts, key=starts.__getitem__)}; {later}.")


def _trial(table: MappedTable, row: TableRow, onset: float) -> ListedTrial:
    column = "end" if "end" in table.entries else "duration"
    duration = row.number(column)
    if column == "end":
        if duration is None:
            raise row.error(
                f"{table.entries['end'].source} is empty, so the trial's end is not known.",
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
