"""Reads a manifest: the table that lists a block's stimuli."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from affectrig.errors import FaultList, UserError
from affectrig.io.tables import TableRow, read_table, refuse_summary_row

LIMIT_ROWS = 5000
LIMIT_CHARACTERS = 5000
_ID_CHARACTERS = 40
_STANDARD_COLUMNS = ("file", "id", "label", "valence", "arousal")


@dataclass(frozen=True)
class ManifestEntry:
    id: str
    path: Path | None
    """None if the stimulus is the row's `text`."""
    label: str
    valence: float | None
    arousal: float | None
    columns: dict[str, str]
    """The lab's own columns, which are carried into the results."""
    row: TableRow


def read_manifest(path: Path, faults: FaultList, language: str = "") -> list[ManifestEntry]:
    """Return a manifest's valid rows, and add the mistakes in the others to `faults`."""
    rows = read_table(path, [("file", "text")], language, LIMIT_ROWS)
    if not rows:
        raise UserError("it lists 0 stimuli.", f"List 1 to {LIMIT_ROWS:,}.", file=path)
    if not rows[-1]["file"]:
        refuse_summary_row(rows, "text")
    entries: dict[str, ManifestEntry] = {}
    seen: Counter[str] = Counter()
    for row in rows:
        with faults.catching():
            entry = _entry(row)
            if not (entry.path or row["id"]):  # a word often has several rows, one for each prime
                seen[entry.id.casefold()] += 1
                if (count := seen[entry.id.casefold()]) > 1:
                    entry = replace(entry, id=f"{entry.id} ({count})")
            if earlier := entries.get(entry.id.casefold()):
                raise row.error(
                    f"the id '{entry.id}' is also on line {earlier.row.line}.", "Give each row its own 'id'."
                )
            entries[entry.id.casefold()] = entry
    return list(entries.values())


def _entry(row: TableRow) -> ManifestEntry:
    if not (row["file"] or row["text"]):
        raise row.error("the row names no file, and has no text.", "Fill in 'file' or 'text', or remove the row.")
    if not row["file"] and len(row["text"]) > LIMIT_CHARACTERS:
        raise row.error(f"the text is over the limit of {LIMIT_CHARACTERS:,} characters.", "Shorten it.")
    if not all(row[column].isprintable() for column in ("file", "id", "label") if row[column].isascii()):
        raise row.error("the row holds a line break or a control character.", "Check its quotes.")
    path = row.path("file") if row["file"] else None
    return ManifestEntry(
        id=row["id"] or (path.stem if path else " ".join(row["text"].split())[:_ID_CHARACTERS].strip()),
        path=path,
        label=row["label"].lower(),
        valence=row.number("valence"),
        arousal=row.number("arousal"),
        columns={name: value for name, value in row.cells.items() if name not in _STANDARD_COLUMNS},
        row=row,
    )
