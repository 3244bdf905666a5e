"""Creates sessions from continuous ratings that have no recording."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from affectrig.config.steps import LONGEST_STEP
from affectrig.errors import FaultList, UserError
from affectrig.io.tables import TableRow
from affectrig.people.roster import canonical_id
from affectrig.phrases import counted
from affectrig.study import Study
from affectrig_analysis.importing import rating_times
from affectrig_analysis.importing.column_map import (
    ID_COLUMNS,
    RATINGS_WITH_TRIALS,
    MappedTable,
    TableLayout,
    parse_column_map,
)
from affectrig_analysis.importing.listed_trials import ListedTrial, name_in, session_in, unit_remedy
from affectrig_analysis.importing.new_session import create_session, plan_of
from affectrig_analysis.importing.options import ImportOptions, check_without_recording
from affectrig_analysis.importing.rating_tables import add_ratings, joined

Visit = tuple[str, int]


def import_ratings(study: Study, tables: list[tuple[Path, str, int]], options: ImportOptions) -> Iterator[str]:
    """Create a session for each rater and visit, and yield the lines to print.

    Each table comes with the participant and session number to use for rows that do not give their own.
    """
    visits = tables_by_visit(study, tables, options, RATINGS_WITH_TRIALS)
    lengths = _clip_lengths([table for table in visits.values() if not rating_times.has_session_clock(table)])
    faults, notes = FaultList(), list[str]()
    for visit, table in visits.items():
        with faults.catching():
            has_clock = rating_times.has_session_clock(table)
            listed = rating_times.trials_from_session_clock(table) if has_clock else _consecutive_trials(table, lengths)
            yield _make_session(study, visit, table, listed, options, notes)
    yield from (f"Note: {note}" for note in dict.fromkeys(notes))
    faults.raise_any()


def tables_by_visit(
    study: Study, tables: list[tuple[Path, str, int]], options: ImportOptions, layout: TableLayout
) -> dict[Visit, MappedTable]:
    """Group the rows of all tables by participant and session, for an import without a recording."""
    check_without_recording(options)
    if not study.settings.imported:
        raise UserError("this study runs its own sessions.", "Make one with 'affectrig init --protocol imported'.")
    parts: dict[Visit, list[MappedTable]] = {}
    spellings: dict[str, str] = {}
    for path, participant, session in tables:
        column_map = parse_column_map(options.columns, study.settings.language)
        table = column_map.read(path, layout)
        column_map.require_all_used()
        rating_times.require_stimulus_column(table)
        id_columns = [name for name in ID_COLUMNS if name in table.rows[0].cells]
        rows: dict[Visit, list[TableRow]] = {}
        for row in table.rows:
            rater = next(filter(None, (row[name] for name in id_columns)), participant).removeprefix("sub-")
            if not rater:
                remedy = "Give -p ID, a column 'participant', or a pattern such as \"{participant}.csv\"."
                raise row.error("the row names no participant.", remedy)
            number = session_in(row) or session
            # Session 1 is the default, so only another number selects rows.
            is_chosen = rater == participant or not participant or canonical_id(rater) == canonical_id(participant)
            if is_chosen and session in (1, number):
                rows.setdefault((participant or rater, number), []).append(row)
        if not rows:
            cause = f"it has no ratings of {f'participant {participant}' if participant else 'anyone'}"
            remedy = "Check -p and --session. To ignore the table's own, add 'participant=' or 'session=' to --columns."
            raise UserError(f"{cause} in session {session}.", remedy, file=path)
        for (rater, number), rated in rows.items():
            visit = spellings.setdefault(canonical_id(rater), rater), number
            parts.setdefault(visit, []).append(replace(table, rows=rated))
    return {visit: joined(tables) for visit, tables in parts.items()}


def _clip_lengths(tables: list[MappedTable]) -> dict[str, float]:
    """Return each clip's stated duration, or else the latest time at which anyone rated it."""
    lengths: dict[str, float] = {}
    for table in tables:
        if not table.rows[0]["duration"]:
            rating_times.refuse_session_clock(table)
        for row in table.rows:
            column = "duration" if row["duration"] else "time"
            clip, seconds = name_in(row, "stimulus").casefold(), row.number(column) or 0
            if not clip:
                raise row.error("the row names no stimulus.", "Fill it in, or remove the row.")
            if seconds > LONGEST_STEP:
                raise row.error(f"the {column} is {seconds:g} s, which is over two hours.", unit_remedy(table, column))
            lengths[clip] = max(lengths.get(clip, 0), seconds)
    return lengths


def _consecutive_trials(table: MappedTable, lengths: dict[str, float]) -> list[ListedTrial]:
    """Lay the trials out one after another, for ratings that do not say when each clip was shown."""
    viewings: dict[tuple[str, str, str], list[TableRow]] = {}
    for row in table.rows:
        viewings.setdefault(rating_times.viewing_key(row), []).append(row)
    listed, onset, coverage = [], 0.0, []
    for (clip, *_), rows in viewings.items():
        times = np.array([row.number("time") or 0 for row in rows])
        period = rating_times.sampling_period(table, "time", rows[0], times)
        last_rating = period if table.stated_unit("time") else min(period, 1)
        seconds = lengths[clip] + (0 if rows[0]["duration"] else last_rating)
        listed.append(rating_times.trial_of_viewing(rows[0], onset, seconds))
        coverage.append((times.max() + period) / seconds if seconds else 1)
        onset += seconds + 1
    if table.rows[0]["duration"] and not table.stated_unit("duration") and max(coverage) < 0.005:
        cause = f"the clip lasts {listed[0].duration:g} s, and no rating goes beyond the first 0.5% of a clip."
        raise table.rows[0].error(cause, unit_remedy(table, "duration"))
    return listed


def _make_session(
    study: Study, visit: Visit, table: MappedTable, listed: list[ListedTrial], options: ImportOptions, notes: list[str]
) -> str:
    """Create one session, unless it already exists with the same ratings, and return the line to print."""
    session, start = study.session(*visit), listed[0].onset
    rated = add_ratings(table, listed, options, notes)
    listed = [replace(trial, onset=trial.onset - start) for trial in listed]
    plan = plan_of(listed, rated)
    with session.locked():
        if session.exists():
            # A clip's length is compared only if stated, since it otherwise depends on who is imported together.
            before, now = (
                [(trial.stimulus, trial.imported, trial.steps if table.rows[0]["duration"] else ()) for trial in trials]
                for trials in (session.info.plan.trials, plan.trials)
            )
            if before == now and [a.ratings for a in session.attempts()] == [trial.ratings for trial in listed]:
                return f"These ratings are already in {session}; nothing was changed."
            raise UserError(
                f"{session} exists, with other ratings, trials or scales.",
                f"To replace it, move {session.folder} away.",
            )
        create_session(study, session, listed, plan, study.rig()[0])
    scales = ", ".join(scale.name for scale in rated.scales)
    return f"Made {session} of {counted(len(listed), 'rated clip')} ({scales})."
