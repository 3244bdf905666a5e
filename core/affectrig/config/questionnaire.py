"""Reads the table that lists a questionnaire's items."""

import re
from dataclasses import dataclass
from pathlib import Path

from affectrig.errors import FaultList, UserError
from affectrig.io.tables import column_name, read_table, refuse_summary_row

LIMIT_ITEMS = 300


@dataclass(frozen=True)
class Item:
    id: str
    text: str
    is_reversed: bool
    subscales: tuple[str, ...]


def read_items(path: Path, language: str = "") -> list[Item]:
    """Read the items. If the table has no subscale column, they all belong to the subscale 'total'."""
    rows, faults = read_table(path, ["text"], language, LIMIT_ITEMS), FaultList()
    if not rows:
        raise UserError("it has 0 items.", f"List 1 to {LIMIT_ITEMS}.", file=path)
    refuse_summary_row(rows, "text")
    # If a misspelt 'reverse' column were ignored, reverse-keyed items would be scored wrongly.
    for name in rows[0].cells.keys() - {"reverse", "subscale"}:
        if name.startswith(("rev", "inver", "recod", "sub", "scale", "key")):
            raise UserError(f"there is a column '{name}'.", "Call it 'reverse' or 'subscale', or remove it.", file=path)
    items: dict[str, Item] = {}
    for number, row in enumerate(rows, 1):
        with faults.catching():
            name = column_name(row["item"] or str(number))
            subscales = tuple(filter(None, map(column_name, row["subscale"].split("+")))) if row["subscale"] else ()
            if not row["text"]:
                raise row.error("the item has no text.", "Fill in 'text', or remove the row.")
            if name in items:
                raise row.error(f"two items are called '{name}'.", "Rename one.")
            if invalid := [word for word in (name, *subscales) if not re.fullmatch(r"[\w-]{1,30}", word)]:
                raise row.error(f"'{invalid[0]}' cannot name a column.", "Use up to 30 letters, digits, - and _.")
            is_reversed = row["reverse"].lower() == "r" or row.flag("reverse")
            items[name] = Item(name, row["text"], is_reversed, subscales if "subscale" in row.cells else ("total",))
    faults.raise_any()
    return list(items.values())
