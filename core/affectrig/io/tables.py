"""Reads and writes the tables that people edit, such as manifests, norms and the roster, as CSV or workbooks."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path
from statistics import fmean

from affectrig.errors import UserError
from affectrig.io import workbooks
from affectrig.io.files import decode, decode_file, read_unpacked, require_file, typed_path, write_atomically
from affectrig.io.psychopy_quotes import with_valid_quotes
from affectrig.parsing import is_yes, parse_number

LIMIT_MB = 100
LIMIT_CELLS = 10_000_000
LIMIT_COLUMNS = 16_384
HEADER_WITHIN = 30
SEPARATORS = ",;\t|"
WORKBOOKS = workbooks.SUFFIXES
MISSING = {"", "na", "n/a", "nan", "null", "none", "#n/a", "-"}
"""The spellings of a missing number. They do not apply to text, where NA or None may be a name."""
_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,20}(\.[0-9]*)?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_SUMMARY = re.compile(r"(?:(?P<mean>mean|average)|(?:grand |sub)?totals?|sum|count):?|```", re.IGNORECASE)

Grid = list[tuple[int, list[str]]]
"""A table's non-empty rows, each with its line number."""


class MissingHeader(UserError):
    """No row of a table names the columns that are needed."""


@dataclass(frozen=True)
class TableRow:
    """One row of a table, which can name its own file and line in an error."""

    file: Path
    line: int
    cells: dict[str, str]
    """The text of each cell by column name. Unambiguous decimal commas have been turned into points."""

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def number(self, column: str) -> float | None:
        """Return a cell as a number, or None if it is missing. Raises a UserError for anything else."""
        text = self[column]
        if _PLAIN_NUMBER.fullmatch(text):
            return float(text)
        if text.lower() in MISSING:
            return None
        if _THOUSANDS.fullmatch(text):
            meanings = f"{text.replace(',', '')} or {text.replace(',', '.')}"
            raise self.error(f"{column} is '{text}', which could be {meanings}.", "Write it with a decimal point.")
        value = parse_number(text)
        if value is None:
            raise self.error(f"{column} is '{text}', which is not a number.", "Correct it or leave it empty.")
        return value

    def flag(self, column: str) -> bool:
        """Return a yes-or-no cell as a bool. An empty cell means no."""
        text = self[column].lower()
        if not is_yes(text) and text not in {"no", "n", "false", "0", *MISSING}:
            raise self.error(f"{column} is '{self[column]}'.", "Write yes or no.")
        return is_yes(text)

    def path(self, column: str) -> Path:
        """Return a cell as a path, which counts from the table's folder."""
        return typed_path(self.file.parent, self[column])

    def existing_file(self, column: str) -> Path:
        if not (path := self.path(column)).is_file():
            raise self.error(f"there is no file '{self[column]}'.", "Give its path from this table's folder.")
        return path

    def error(self, cause: str, remedy: str) -> UserError:
        return UserError(cause, remedy, file=self.file, line=self.line)


def column_name(text: str) -> str:
    """Normalise a heading to lower case, with underscores for spaces."""
    return re.sub(r"\s+", "_", text.strip().lower())


def read_header(path: Path, required: Sequence[str]) -> list[str]:
    """Return a table's normalised column names."""
    grid, header = _grid_with(path, required)
    return list(filter(None, map(column_name, grid[header][1])))


def _grid_with(
    path: Path, required: Sequence[str | tuple[str, ...]], language: str = "", limit_rows: int = LIMIT_CELLS
) -> tuple[Grid, int]:
    alternatives = [(name,) if isinstance(name, str) else name for name in required]

    def is_header(cells: list[str]) -> bool:
        names = {column_name(cell) for cell in cells}
        return all(names.intersection(options) for options in alternatives)

    wanted = " and ".join(" or ".join(map(repr, options)) for options in alternatives)
    return read_grid(path, is_header, f"a header row with {wanted}", language, limit_rows)


def read_table(
    path: Path, required: Sequence[str | tuple[str, ...]], language: str = "", limit_rows: int = LIMIT_CELLS
) -> list[TableRow]:
    """Read a table's rows, with normalised column names. The header is the first row with the required columns.

    Of a tuple in `required`, any one column will do. `language` chooses the code page of a file that is not in Unicode.
    By default it is that of the enclosing study.
    """
    return rows_below(path, *_grid_with(path, required, language, limit_rows))


def rows_below(path: Path, grid: Grid, header: int) -> list[TableRow]:
    """Return the rows under a grid's header, with normalised column names."""
    rows = _rows_as_written(path, grid, header)
    columns = _decimal_comma_columns(rows)
    for row in rows if columns else ():
        row.cells.update({name: repr(parse_number(row[name])) for name in columns if "," in row[name]})
    return rows


def _rows_as_written(path: Path, grid: Grid, header: int) -> list[TableRow]:
    header_line, names = grid[header][0], [column_name(cell) for cell in grid[header][1]]
    seen: set[str] = set()
    for name in filter(None, names):
        if name in seen:
            raise UserError(f"two columns are called '{name}'.", "Rename one.", file=path, line=header_line)
        seen.add(name)
    rows, header_start = [], grid[header][1][0].lower()
    for line, cells in grid[header + 1 :]:
        if any(cells[len(names) :]):
            raise UserError(
                f"the row has {len(cells)} cells, and the header {len(names)}.",
                "Put quotes around a value that holds the separator, such as a decimal comma.",
                file=path,
                line=line,
            )
        # Pasted tables repeat their header.
        if cells[0].lower() != header_start or [column_name(cell) for cell in cells] != names:
            by_name = dict(zip_longest(names, cells[: len(names)], fillvalue=""))
            by_name.pop("", None)
            if not "".join(cells).isascii():
                by_name = {name: _composed(name, cell) for name, cell in by_name.items()}
            rows.append(TableRow(path, line, by_name))
    return rows


def _composed(column: str, text: str) -> str:
    """Normalise Unicode, since macOS writes é as two characters. A file name must stay as it is spelt on disk."""
    return text if column == "file" or text.isascii() else unicodedata.normalize("NFC", text).replace("\xa0", " ")


def _decimal_comma_columns(rows: list[TableRow]) -> list[str]:
    """List the numeric columns that use decimal commas.

    A value such as 1,234 could also be in thousands, so at least one cell of the table must be unambiguous.
    """
    with_commas = {name for row in rows for name, cell in row.cells.items() if "," in cell}
    numeric = [
        n for n in with_commas if all(row[n].lower() in MISSING or parse_number(row[n]) is not None for row in rows)
    ]
    if any("," in row[name] and not _THOUSANDS.fullmatch(row[name]) for name in numeric for row in rows):
        return numeric
    return []


def refuse_summary_row(rows: Sequence[TableRow], column: str) -> None:
    """Refuse a last row such as 'Total' in a table of texts, which would be shown to participants.

    Such a word can be a stimulus too, so the row's other cells must sum up the rows above, or be the only empty ones.
    """
    *above, last = rows
    if len(above) < 2 or not (word := _SUMMARY.fullmatch(last[column])):
        return
    others = [name for name in last.cells if name != column]

    def sums_up(name: str) -> bool:
        if (stated := parse_number(last[name])) is None:
            return False
        values = [value for row in above if (value := parse_number(row[name])) is not None]
        summaries = [fmean(values or [0])] if word["mean"] else [sum(values), len(above)]
        rounding = 0.51 * 10 ** -len(last[name].partition(".")[2])
        return any(abs(stated - summary) <= rounding for summary in summaries)

    filled = [name for name in others if last[name]]
    if all(map(sums_up, filled)) if filled else all(any(row[name] for name in others) for row in above):
        raise last.error(
            f"the last row, '{last[column]}', looks like a summary or a footer, and would be shown to participants.",
            "Remove it. If it is meant to be shown, move it up.",
        )


def read_grid(
    path: Path, is_header: Callable[[list[str]], bool], wanted: str, language: str = "", limit_rows: int = LIMIT_CELLS
) -> tuple[Grid, int]:
    """Find a table by trying each sheet or separator, and return its cells and the index of its header row.

    `wanted` describes the header for the error message.
    """
    require_file(path, LIMIT_MB)
    text = None if path.suffix.lower() in WORKBOOKS else _TextTable(path, language)
    for rows in map(text.split, SEPARATORS) if text else workbooks.sheets(path, LIMIT_CELLS):
        filled = _filled_rows(path, rows)
        if grid := _down_to_header(filled, is_header):
            header = len(grid) - 1
            if text:
                text.check_size(columns=len(grid[header][1]))
            grid += islice(filled, limit_rows + 1)
            if len(grid) - header - 1 > limit_rows:
                raise UserError(f"the table is over the limit of {limit_rows:,} rows.", "Shorten it.", file=path)
            return grid, header
    raise MissingHeader(f"the table lacks {wanted}.", "Add it above the values.", file=path)


def _filled_rows(path: Path, rows: workbooks.NumberedRows) -> Iterator[tuple[int, list[str]]]:
    for line, cells in rows:
        if len(cells) > LIMIT_COLUMNS:
            cause = f"the row is over the limit of {LIMIT_COLUMNS:,} columns."
            raise UserError(cause, "Check that it is the right file.", file=path, line=line)
        if cells.count("") < len(cells) and any(texts := [_cell_text(cell) for cell in cells]):
            yield line, texts


def _down_to_header(rows: Iterator[tuple[int, list[str]]], is_header: Callable[[list[str]], bool]) -> Grid:
    """Consume and return the rows up to and including the header. The list is empty if none is near the top."""
    grid = []
    for line, cells in islice(rows, HEADER_WITHIN + 1):
        grid.append((line, cells))
        if is_header(cells):
            return grid
    return []


class _TextTable:
    """A CSV or TSV file, which may be compressed with gzip."""

    def __init__(self, path: Path, language: str = ""):
        self._path = path
        text, self.encoding = decode_file(path, read_unpacked(path, LIMIT_MB), language)
        self.is_ascii = text.isascii()
        self.data = with_valid_quotes(text).encode()

    def split(self, separator: str) -> workbooks.NumberedRows:
        lines = io.TextIOWrapper(io.BytesIO(self.data), "utf-8")
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        line, has_lone_quote = 1, self.data.count(b'"') % 2
        try:
            for cells in reader:
                if has_lone_quote and reader.line_num > line and "".join(cells).endswith("\n"):
                    raise csv.Error("a quote is opened and never closed")
                yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise UserError(f"{error}.", "Check the quotes in this row.", file=self._path, line=line) from error

    def check_size(self, columns: int) -> None:
        """Refuse a table with too many cells. It counts non-empty lines, which is far quicker than splitting them."""
        content = self.data.translate(bytes.maketrans(b"\r", b"\n"), delete=f'{SEPARATORS} "\0'.encode())
        while b"\n\n" in content:
            content = content.replace(b"\n\n", b"\n")
        if (content.strip().count(b"\n") + 1) * columns > LIMIT_CELLS:
            cause = f"the table is over the limit of {LIMIT_CELLS:,} cells."
            raise UserError(cause, "Split it, or remove the columns that are not needed.", file=self._path)


def _cell_text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return from_text(str(cell).strip("\0").strip())  # fixed-width exports pad with NULs


def from_text(cell: str) -> str:
    """Undo `as_text`."""
    return cell[1:] if cell.startswith(("'=", "'+", "'-", "'@")) else cell


def as_text(value: object) -> object:
    """Put an apostrophe before a text that a spreadsheet would run as a formula."""
    risky = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if risky and parse_number(str(value)) is None else value


def encode_csv(text: str) -> bytes:
    # Without the byte order mark, Excel garbles everything beyond ASCII.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


@dataclass(frozen=True)
class _Style:
    """How an existing table was saved, so that it can be written back in the same way."""

    encoding: str | None = None
    """It is None for plain ASCII, which fits any encoding."""
    separator: str = ","
    newline: str = "\n"
    first_line: str = ""
    decimal_commas: Sequence[str] = ()

    def cell(self, column: str, value: object) -> object:
        if column in self.decimal_commas and _PLAIN_NUMBER.fullmatch(str(value)):
            return str(value).replace(".", ",")
        return as_text(value)

    def encode(self, text: str) -> bytes:
        """Encode in the table's own encoding, or in UTF-8 if the text could not be read back from that."""
        if self.encoding:
            data = text.encode(self.encoding, errors="replace")
            if data.decode(self.encoding) == text and (self.encoding.startswith("utf") or decode(data)[1] != "utf-8"):
                return data
        return encode_csv(text)


def _style_of(path: Path, columns: Sequence[str]) -> _Style:
    """Return the style of the table at this path, or the default if no table there has any of these columns."""

    def is_header(cells: list[str]) -> bool:
        return any(column_name(cell) in columns for cell in cells)

    with suppress(UserError, FileNotFoundError):
        table = _TextTable(path)
        for separator in SEPARATORS:
            filled = _filled_rows(path, table.split(separator))
            if top := _down_to_header(filled, is_header):
                return _Style(
                    None if table.encoding == "utf-8" and table.is_ascii else table.encoding,
                    separator,
                    "\r\n" if b"\r\n" in table.data else "\n",
                    f"sep={separator}" if table.data.startswith(b"sep=") else "",
                    _decimal_comma_columns(_rows_as_written(path, [*top, *filled], len(top) - 1)),
                )
    return _Style()


def write_table(path: Path, rows: Sequence[Mapping[str, object]], first: Sequence[str] = ()) -> None:
    """Write a CSV file, with the columns in `first` leading.

    An existing file keeps its encoding, separator, decimal commas and line ends.
    """
    columns = list(dict.fromkeys([*first, *(column for row in rows for column in row)]))
    style, text = _style_of(path, columns), io.StringIO()
    if style.first_line:
        text.write(style.first_line + style.newline)
    writer = csv.writer(text, delimiter=style.separator, lineterminator=style.newline)
    writer.writerow(map(as_text, columns))
    writer.writerows([style.cell(column, row.get(column, "")) for column in columns] for row in rows)
    write_atomically(path, style.encode(text.getvalue()))
