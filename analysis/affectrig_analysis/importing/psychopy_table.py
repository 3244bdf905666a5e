"""PsychoPy's data file as an events table."""

import re
from dataclasses import replace
from itertools import pairwise

from affectrig.io.tables import TableRow
from affectrig_analysis.importing.column_map import Entry, MappedTable

# A field of the opening dialog may carry a flag, as in date|hid.
_BOOKKEEPING = re.compile(
    r"(date|expstart|expname|expversion|psychopyversion|framerate)(\|.*)?"
    r"|thisrow\.t|(.*\.)?this(repn|trialn|n|index)|.*\.(started|stopped|ran)"
)


def is_psychopy(table: MappedTable) -> bool:
    onset = table.entries.get("onset")
    has_version = any(name.startswith("psychopyversion") for name in table.rows[0].cells)
    return bool(onset and (onset.source.endswith(".started") or has_version))


def as_events(table: MappedTable) -> MappedTable:
    """Takes each trial's end from the component's `.stopped`, and drops PsychoPy's bookkeeping.

    The table must hold only the rows of trials.
    """
    entries, names = dict(table.entries), table.rows[0].cells.keys()
    stopped = entries["onset"].source.removesuffix(".started") + ".stopped"
    if "end" not in entries and "duration" not in names and stopped in names:
        entries["end"] = Entry("end", stopped)
        for row in table.rows:
            row.cells["end"] = row[stopped]
    kept = [
        name
        for name in names
        if not _BOOKKEEPING.fullmatch(name) and (name in entries or any(row[name] for row in table.rows))
    ]
    return replace(table, rows=[_tidied(row, kept) for row in table.rows], entries=entries)


def _tidied(row: TableRow, kept: list[str]) -> TableRow:
    # A component's column has a dot in its name, and None there stands for no response.
    cells = {name: "" if "." in name and row[name] == "None" else row[name] for name in kept}
    return replace(row, cells=cells | {"stimulus": row["stimulus"].replace("\\", "/")})


def require_one_clock(trials: list[tuple[TableRow, float, float]]) -> None:
    """Takes each row with its onset and duration. Some components count their times from the start of the routine."""
    for (_, previous, duration), (row, onset, _) in pairwise(trials):
        if onset < previous + min(duration / 2, 0.1):
            raise row.error(
                f"this trial begins at {onset:g} s and the one before at {previous:g} s, so they are not on one clock.",
                "Take the onset from a component that is synchronised with the screen, or from the routine's .started.",
            )
