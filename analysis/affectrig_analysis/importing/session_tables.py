"""Reads all the tables that come with one recording: its trials and their ratings."""

from dataclasses import replace
from pathlib import Path

from affectrig.data.recording import Contents
from affectrig.errors import UserError
from affectrig.io.files import files_matching
from affectrig.session import Session
from affectrig.store.plan import Imported
from affectrig_analysis.importing import rating_times
from affectrig_analysis.importing.column_map import (
    CODES,
    EVENTS,
    RATINGS,
    RATINGS_WITH_TRIALS,
    MappedTable,
    TableLayout,
    parse_column_map,
)
from affectrig_analysis.importing.listed_trials import ListedTrial, rows_of_session
from affectrig_analysis.importing.options import ImportOptions
from affectrig_analysis.importing.rating_tables import add_ratings, joined
from affectrig_analysis.importing.trial_tables import (
    shift_to_first_onset,
    sort_and_check,
    trials_from_codes,
    trials_from_events,
)


def read_tables(
    options: ImportOptions, language: str, session: Session, contents: Contents, original: Contents, notes: list[str]
) -> tuple[list[ListedTrial], Imported]:
    """Return the trials on the recording's clock, and their scales. `original` has the file's own channel names."""
    column_map = parse_column_map(options.columns, language)

    def read(path: Path, layout: TableLayout) -> MappedTable:
        table = column_map.read(path, layout)
        return replace(table, rows=rows_of_session(table.rows, session.participant, session.number))

    events = read(options.events, EVENTS) if options.events else None
    codes = read(options.codes, CODES) if options.codes else None
    layout = RATINGS if events or codes else RATINGS_WITH_TRIALS
    ratings = joined([read(path, layout) for path in files_matching(options.ratings)]) if options.ratings else None
    column_map.require_all_used()
    if events:
        trials = trials_from_events(events, contents, options.first_onset, notes)
    elif codes:
        if options.first_onset is not None:
            raise UserError("--first-onset and --codes both place the trials.", "Give one of them.")
        trials = trials_from_codes(codes, contents, original, notes)
    elif ratings:
        trials = _trials_from_ratings(ratings, contents, options.first_onset, notes)
    else:
        trials = []
    return trials, add_ratings(ratings, trials, options, notes) if ratings else Imported()


def _trials_from_ratings(
    table: MappedTable, contents: Contents, first_onset: float | None, notes: list[str]
) -> list[ListedTrial]:
    """Derive the trials from the ratings, when no events or codes table lists them."""
    if not rating_times.has_session_clock(table):
        raise UserError(
            "--ratings needs the trials that were rated.",
            "Give --events or --codes too. If the table's clock runs through the session, name it in --columns, "
            "as in session_time=jstime:ms.",
        )
    trials = rating_times.trials_from_session_clock(table)
    if first_onset is None:
        notes.append(f"the clock of {table.path.name} is taken to start at the recording's first sample.")
    else:
        trials = shift_to_first_onset(trials, first_onset, notes)
    return sort_and_check(table, "session_time", trials, contents, notes)
