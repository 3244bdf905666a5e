"""Reads the header lines and the long numeric tables of recordings in text formats."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from affectrig.data.recording import Samples
from affectrig.errors import UserError
from affectrig.io.files import decode, read_unpacked, require_file
from affectrig.io.tables import MISSING
from affectrig.parsing import parse_number

LIMIT_MB = 4000
LIMIT_UNPACKED_MB = 500
LIMIT_COLUMNS = 2000
HEAD_BYTES = 100_000
_MISSING = [spelling for word in MISSING for spelling in {word, word.upper(), word.title()}] + ["NaN"]
_EMPTY_ROW = re.compile(rb"^[,;|\t ]*\r?\n", re.MULTILINE)


@dataclass(frozen=True)
class TextFile:
    """A text file in memory. Positions in it are byte offsets, so that most of it need not be decoded."""

    path: Path
    data: bytes
    """The contents, in an encoding that spells digits as ASCII does, and with LF or CRLF line ends."""
    encoding: str

    @classmethod
    def open(cls, path: Path) -> "TextFile":
        require_file(path, LIMIT_MB)
        data = read_unpacked(path, LIMIT_UNPACKED_MB)
        # Only the head is examined: decoding an hour of numbers would take longer than parsing them.
        head = data[:HEAD_BYTES] if b"\0" in data[:4] else data[: data.rfind(b"\n", 0, HEAD_BYTES) + 1 or HEAD_BYTES]
        encoding = decode(head)[1]
        if encoding.startswith(("utf-16", "utf-32")):
            data, encoding = data.decode(encoding, errors="replace").encode(), "utf-8"
        data = data.removeprefix(b"\xef\xbb\xbf").rstrip(b"\0")
        return cls(path, data if b"\n" in data[:HEAD_BYTES] else data.replace(b"\r", b"\n"), encoding)

    def text(self, start: int, end: int) -> str:
        return self.data[start:end].decode(self.encoding, errors="replace")

    def lines(self, start: int = 0, count: int = 200) -> list[tuple[int, str]]:
        """Return up to `count` lines from the byte `start`, each with the byte at which it begins."""
        lines: list[tuple[int, str]] = []
        while start < len(self.data) and len(lines) < count:
            end = self.data.find(b"\n", start) + 1 or len(self.data)
            if end - start > HEAD_BYTES:
                raise self.error(start, f"the line is over the limit of {HEAD_BYTES:,} characters.", "")
            lines.append((start, self.text(start, end).rstrip("\r\n")))
            start = end
        return lines

    def error(self, position: int, cause: str, remedy: str) -> UserError:
        return UserError(cause, remedy, file=self.path, line=self.data.count(b"\n", 0, position) + 1)

    def numbers(
        self, start: int, separator: str, columns: Sequence[int], notes: list[str], end: int | None = None
    ) -> Samples:
        """Parse these columns of the rows from the byte `start`. Other columns, such as comments, are ignored."""
        if not 0 < len(columns) <= LIMIT_COLUMNS:
            raise self.error(start, f"the table has {len(columns):,} columns.", f"The limit is {LIMIT_COLUMNS:,}.")
        end = self._whole_rows_end(start, end, separator, notes)
        sample = [split(line, separator) for _, line in self.lines(start, 50)]
        has_commas = any("," in cells[i] for cells in sample for i in columns if i < len(cells))
        options = self._options(start, separator, columns)

        def parse(rows: bytes, skip: int = 0) -> Samples:
            source = io.BytesIO(rows)
            source.seek(skip)
            try:
                table = pd.read_csv(source, dtype=float, decimal="," if has_commas else ".", **options)
            except pd.errors.EmptyDataError:
                return np.zeros((0, len(columns)))
            except ValueError:
                table = self._cell_by_cell(start, rows[skip:], options)
            return np.asarray(table[list(columns)].to_numpy(dtype=float))

        # A slice of the file would be a copy of it.
        values = parse(self.data, start) if end == len(self.data) else parse(self.data[start:end])
        # A spreadsheet's empty row is no sample. A row of NaN is one, and dropping it would move all later times.
        if np.isnan(values[:, 0]).any() and _EMPTY_ROW.search(self.data, start, end):
            values = parse(_EMPTY_ROW.sub(b"", self.data[start:end]))
        return values

    def texts(self, start: int, separator: str, columns: Sequence[int]) -> pd.DataFrame:
        """Return these columns as text, with the same rows as `numbers`."""
        rows = io.BytesIO(_EMPTY_ROW.sub(b"", self.data[start:]))
        try:
            return pd.read_csv(rows, dtype=str, na_values=_MISSING, **self._options(start, separator, columns))
        except ValueError as error:
            raise self.error(start, f"its table cannot be read: {str(error).strip()}.", "Export it again.") from None

    def _options(self, start: int, separator: str, columns: Sequence[int]) -> dict[str, object]:
        options: dict[str, object] = {"sep": r"\s+" if separator == " " else separator, "header": None}
        options |= {
            "usecols": columns,
            "skipinitialspace": True,
            "encoding": self.encoding,
            "encoding_errors": "replace",
        }
        # pandas would take the first row's width for all.
        if max((len(split(line, separator)) for _, line in self.lines(start, 1)), default=0) <= max(columns):
            options |= {"names": range(max(columns) + 1), "index_col": False}
        return options

    def _whole_rows_end(self, start: int, end: int | None, separator: str, notes: list[str]) -> int:
        """Return the byte at which the table ends, leaving out a last row that was cut short."""
        if end is not None or self.data.endswith((b"\n", b"\r")):
            return len(self.data) if end is None else end
        last = max(self.data.rfind(b"\n") + 1, start)
        before = max(self.data.rfind(b"\n", 0, max(last - 1, 0)) + 1, start)
        cells, usual = (
            split(self.lines(at, 1)[0][1], separator) if at < len(self.data) else [] for at in (last, before)
        )
        # With no line end there is no telling whether the last number is whole, unless it is as long as the one above.
        if len(cells) > len(usual) or (len(cells) == len(usual) and _decimals(cells) >= _decimals(usual)):
            return len(self.data)
        notes.append(f"{self.path.name} is cut short: its last, partial row was left out.")
        return last

    def _cell_by_cell(self, start: int, body: bytes, options: dict[str, object]) -> pd.DataFrame:
        """Parse slowly: accept every spelling of a number or a missing value, and name the line of anything else."""
        try:
            cells = pd.read_csv(io.BytesIO(body), dtype=str, na_values=_MISSING, skip_blank_lines=False, **options)
        except ValueError as error:
            raise self.error(start, f"its table cannot be read: {str(error).strip()}.", "Export it again.") from None
        cells = cells.apply(lambda column: column.str.strip().replace("", None))
        table = cells.apply(lambda column: column.map(parse_number, na_action="ignore").astype(float))
        if (wrong := np.argwhere((table.isna() & cells.notna()).to_numpy())).size:
            row, column = wrong[0]
            line = self.data.count(b"\n", 0, start) + int(row) + 1
            cause = f"'{str(cells.iat[row, column])[:40]}' is not a number."
            raise UserError(cause, "Correct or remove it.", file=self.path, line=line)
        return table


def split(line: str, separator: str) -> list[str]:
    """Return a line's cells, without the empty ones at its end."""
    line = re.sub(r"[\r\0]", " ", line)
    cells = line.split() if separator == " " else next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def is_number(cell: str) -> bool:
    return parse_number(cell) is not None


def _decimals(cells: list[str]) -> int:
    return len(re.sub(r"^[+-]?\d*", "", cells[-1])) if cells and is_number(cells[-1]) else -1
