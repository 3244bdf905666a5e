"""Creates sessions from a table of trials and their answers that has no recording."""

from collections.abc import Callable, Iterator
from pathlib import Path

from affectrig.config.steps import LONGEST_STEP
from affectrig.errors import FaultList, UserError
from affectrig.io.tables import TableRow
from affectrig.phrases import counted
from affectrig.store.plan import Imported
from affectrig.study import Study
from affectrig_analysis.importing.column_map import MappedTable, TableLayout
from affectrig_analysis.importing.listed_trials import ListedTrial, check_count, is_completed, name_in, unit_remedy
from affectrig_analysis.importing.new_session import create_session, plan_of
from affectrig_analysis.importing.options import ImportOptions
from affectrig_analysis.importing.ratings_only import Visit, tables_by_visit

ANSWERS = TableLayout((("stimulus",),), ("label", "duration"))


def import_answers(study: Study, tables: list[tuple[Path, str, int]], options: ImportOptions) -> Iterator[str]:
    """Create a session for each participant and visit, and yield the lines to print."""
    faults = FaultList()
    for visit, table in tables_by_visit(study, tables, options, ANSWERS).items():
        with faults.catching():
            yield make_session(study, visit, _trials(table))
    faults.raise_any()


def in_trial_order(table: MappedTable) -> list[TableRow]:
    """Sort the rows by the trials' numbers within each block, if they have numbers."""
    check_count(table, len(table.rows))
    blocks = {name: place for place, name in enumerate(dict.fromkeys(row["block"] for row in table.rows))}
    numbered_blocks = {row["block"] for row in table.rows if row.number("trial") is not None}
    for row in table.rows:
        if row["block"] in numbered_blocks and row.number("trial") is None:
            raise row.error("this trial has no number, though others have, so its place is unknown.", "Fill it in.")
    return sorted(table.rows, key=lambda row: (blocks[row["block"]], row.number("trial") or 0))


def _trials(table: MappedTable) -> list[ListedTrial]:
    """Lay the trials out one after another."""
    listed, onset, numbered = [], 0.0, set()
    for row in in_trial_order(table):
        if (key := (row["block"], row.number("trial"))) in numbered and row["trial"]:
            raise row.error(f"this participant has trial {row['trial']} twice.", "Keep one, or add a column 'block'.")
        if not name_in(row, "stimulus"):
            raise row.error("the row names no stimulus.", "Fill it in, or remove the row.")
        if not 0 < (seconds := row.number("duration") or 1) <= LONGEST_STEP:
            raise row.error(f"the duration is {seconds:g} s.", unit_remedy(table, "duration"))
        if is_completed(row):
            listed.append(ListedTrial.from_row(row, onset, seconds))
        numbered.add(key)
        onset += seconds + 1
    if not listed:
        raise table.rows[0].error("this participant has no complete trial.", "Remove their rows.")
    return listed


def make_session(
    study: Study, visit: Visit, listed: list[ListedTrial], save_files: Callable[[Path], None] | None = None
) -> str:
    """Create a session of these trials unless it has them already, and return the line to print."""
    session, plan = study.session(*visit), plan_of(listed, Imported())
    with session.locked():
        if not session.exists():
            create_session(study, session, listed, plan, study.rig()[0], save_files)
            return f"Made {session} of {counted(len(listed), 'trial')}."
        if session.info.plan != plan:
            raise UserError(f"{session} exists, with other trials.", f"To replace it, move {session.folder} away.")
    return f"These trials are already in {session}; nothing was changed."
