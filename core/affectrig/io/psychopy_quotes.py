"""Repairs PsychoPy's CSV files, which quote a cell that holds a comma but do not double the quotes inside it."""

import csv
import io
import re

# Its own files end each row with a comma. A spreadsheet drops that when it saves the file again.
_PSYCHOPY_HEADER = re.compile(r"[^\n]*psychopyVersion[^\n]*,\r?\n")
_CELL = re.compile(r'"(.{0,20000}?)"(?=,(?! ))|[^,\n]+', re.DOTALL)


def with_valid_quotes(text: str) -> str:
    """Repair the quotes if the rows differ in width and the repair makes them equal. Otherwise change nothing."""
    if not _PSYCHOPY_HEADER.match(text) or _rows_are_even(text):
        return text
    repaired = _CELL.sub(_quoted, text)
    return repaired if _rows_are_even(repaired) else text


def _quoted(cell: re.Match[str]) -> str:
    content = cell[0] if cell[1] is None else cell[1]
    return '"' + content.replace('"', '""') + '"' if '"' in content else cell[0]


def _rows_are_even(text: str) -> bool:
    try:
        return len({len(row) for row in csv.reader(io.StringIO(text, newline="")) if row}) == 1
    except csv.Error:
        return False
