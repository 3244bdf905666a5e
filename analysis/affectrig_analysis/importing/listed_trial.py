"""A trial that another program ran, as a table lists it."""

from dataclasses import dataclass, field

from affectrig.errors import UserError
from affectrig.io.tables import TableRow
from affectrig.people.roster import canonical_id, id_in
from affectrig.phrases import first_few
from affectrig.store.attempts import TRIAL_COLUMNS, TRIAL_DETAILS
from affectrig_analysis.importing.column_map import ID_COLUMNS

DEFAULT_BLOCK = "imported"
RESERVED = {*ID_COLUMNS, *TRIAL_COLUMNS, *TRIAL_DETAILS, "trial_type", "code", "channel", "edge", "delay"}
"""The columns that are not carried into the results."""
_NO_TEXT = {"", "n/a", "#n/a", "-"}


@dataclass
class ListedTrial:
    onset: float
    """Seconds from the file's first sample."""
    duration: float
    block: str
    stimulus: str
    label: str
    row: TableRow
    ratings: dict[str, list[tuple[float, float | None]]] = field(default_factory=dict)
    table_onset: float | None = None
    """The onset on its table's own clock, if that is not the recording's."""

    @classmethod
    def from_row(cls, row: TableRow, onset: float, duration: float) -> "ListedTrial":
        label = name_in(row, "label") or name_in(row, "trial_type")
        return cls(
            onset, duration, name_in(row, "block") or DEFAULT_BLOCK, name_in(row, "stimulus"), label.lower(), row
        )

    @property
    def columns(self) -> dict[str, str]:
        return {name: "" if v.lower() == "n/a" else v for name, v in self.row.cells.items() if name not in RESERVED}


def name_in(row: TableRow, column: str) -> str:
    """A cell's text. BIDS's n/a is no name, but NA, None and null are."""
    return "" if row[column].lower() in _NO_TEXT else row[column]


def rows_of_session(rows: list[TableRow], participant: str, session: int) -> list[TableRow]:
    """One table may hold everybody's rows."""
    wanted, columns = canonical_id(participant), [name for name in ID_COLUMNS if rows and name in rows[0].cells]
    theirs = [row for row in rows if all(id_in(row[name]) in ("", wanted) for name in columns)]
    found = [row for row in theirs if session_in(row) in (None, session)]
    if rows and not found:
        column = "session" if theirs else "participant"
        held = [row["session"] for row in theirs] or [row[name] for row in rows for name in columns]
        raise UserError(
            f"it has no row for participant {participant}, session {session}: "
            f"its {column} is {first_few(list(dict.fromkeys(filter(None, held))), 5)}.",
            f"Check whose it is. To ignore that column, add '{column}=' to --columns.",
            file=rows[0].file,
        )
    return found


def session_in(row: TableRow) -> int | None:
    text = row["session"].removeprefix("ses-").removesuffix(".0")
    if text.isdecimal() and int(text):
        return int(text)
    if text.lower() not in {*_NO_TEXT, "na"}:
        remedy = "Give a whole number from 1. To ignore that column, add 'session=' to --columns."
        raise row.error(f"the session is '{row['session']}'.", remedy)
    return None
