"""Reads a manifest: the table that lists a block's stimuli."""

from dataclasses import dataclass
from pathlib import Path

from affectrig.errors import FaultList, UserError
from affectrig.io.tables import TableRow, read_table

LIMIT_ROWS = 5000
_STANDARD_COLUMNS = ("file", "id", "label", "valence", "arousal")


@dataclass(frozen=True)
class ManifestEntry:
    id: str
    path: Path
    label: str
    valence: float | None
    arousal: float | None
    columns: dict[str, str]
    """The lab's own columns, which are carried into the results."""
    row: TableRow


def read_manifest(path: Path, faults: FaultList, language: str = "") -> list[ManifestEntry]:
    """Return a manifest's valid rows, and add the mistakes in the others to `faults`."""
    rows = read_table(path, ["file"], language, LIMIT_ROWS)
    if not rows:
        raise UserError("it lists 0 stimuli.", f"List 1 to {LIMIT_ROWS:,}.", file=path)
    entries: dict[str, ManifestEntry] = {}
    for row in rows:
        with faults.catching():
            entry = _entry(row)
            if earlier := entries.get(entry.id.casefold()):
                raise row.error(
                    f"the id '{entry.id}' is also on line {earlier.row.line}.", "Give each row its own 'id'."
                )
            entries[entry.id.casefold()] = entry
    return list(entries.values())


def _entry(row: TableRow) -> ManifestEntry:
    if not row["file"]:
        raise row.error("the row names no file.", "Fill in 'file', or remove the row.")
    if not all(row[column].isprintable() for column in ("file", "id", "label") if row[column].isascii()):
        raise row.error("the row holds a line break or a control character.", "Check its quotes.")
    path = row.file.parent / row["file"].replace("\\", "/")
    return ManifestEntry(
        id=row["id"] or path.stem,
        path=path,
        label=row["label"].lower(),
        valence=row.number("valence"),
        arousal=row.number("arousal"),
        columns={name: value for name, value in row.cells.items() if name not in _STANDARD_COLUMNS},
        row=row,
    )
