"""Reads the cells of Excel and OpenDocument workbooks."""

import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from affectrig.errors import UserError

SUFFIXES = {".xlsx", ".xlsm", ".xls", ".ods"}
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d{1,9})"[^>]*(?<!/)>\s*<[^/]')
_CHUNK_BYTES = 2**20

NumberedRows = Iterable[tuple[int, Sequence[object]]]


def sheets(path: Path, limit_cells: int) -> Iterator[NumberedRows]:
    """Yield the rows of each sheet in turn, numbered from 1."""
    from python_calamine import CalamineError, load_workbook

    try:
        _check_xlsx_size(path, limit_cells)
        with load_workbook(path) as workbook:
            for name in workbook.sheet_names:
                sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
                last_row, last_column = sheet.end or (0, 0)
                _check_size(path, last_row + 1, last_column + 1, limit_cells)
                yield enumerate(sheet.to_python(skip_empty_area=False), 1)
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise UserError(f"the workbook cannot be opened ({error}).", "Save it again.", file=path) from error


def _check_size(path: Path, rows: int, columns: int, limit_cells: int) -> None:
    if rows * columns > limit_cells:
        raise UserError(
            f"a sheet reaches to row {rows:,} and column {columns:,}, over the limit of {limit_cells:,} cells.",
            "Delete any stray cell far below or beside the table. Ctrl+End goes to it.",
            file=path,
        )


def _check_xlsx_size(path: Path, limit_cells: int) -> None:
    """Refuse a sheet with a far-off cell before it is loaded, since calamine allocates every cell up to it."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            if not re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                continue
            rows, columns, overlap = 0, 0, b""
            with archive.open(name) as sheet:
                while chunk := sheet.read(_CHUNK_BYTES):
                    if cells := _FILLED_CELL.findall(overlap + chunk):
                        rows = max(rows, *map(int, {row for _, row in cells}))
                        columns = max(columns, *map(_column_number, {letters for letters, _ in cells}))
                    _check_size(path, rows, columns, limit_cells)
                    overlap = chunk[-200:]


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
