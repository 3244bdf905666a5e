"""Reads tables of trials and ratings, applying the column names and time units that --columns gives."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from affectrig.errors import UserError, suggest
from affectrig.io.tables import Grid, MissingHeader, TableRow, column_name, read_grid, rows_below
from affectrig.parsing import parse_number
from affectrig.phrases import first_few
from affectrig_analysis.importing import carma

ID_COLUMNS = ("participant", "participant_id", "subject", "subject_id", "sub")
SECONDS_PER_UNIT = {"s": 1.0, "ms": 0.001}
_TIMES = ("onset", "duration", "end", "delay", "time", "session_time")
_MAY_BE_CONSTANT = ("duration", "delay", "code")
_ALTERNATIVES = (("duration", "end"), ("time", "session_time"))
_NAMES_MILLISECONDS = re.compile(r"(?<![a-z])(ms|msec|millis\w*)(?![a-z])")


@dataclass(frozen=True)
class TableLayout:
    """The columns that affectrig understands in one kind of table."""

    required: tuple[tuple[str, ...], ...]
    """Groups of alternative columns. The table must have one column from each group."""
    optional: tuple[str, ...]
    has_scales: bool = False
    """Whether the table's remaining columns are rating scales."""

    @property
    def columns(self) -> set[str]:
        return {"participant", "session", "stimulus", "block", "trial", *self.optional}.union(*self.required)


EVENTS = TableLayout((("onset",),), ("duration", "end", "label", "code", "status"))
CODES = TableLayout((("duration",),), ("code", "channel", "edge", "delay", "label"))
RATINGS = TableLayout((("time", "session_time"),), ("mode", "dimension", "value"), has_scales=True)
RATINGS_WITH_TRIALS = replace(RATINGS, optional=(*RATINGS.optional, "label", "duration"))
KNOWN_COLUMNS = {"file"} | EVENTS.columns | CODES.columns | RATINGS_WITH_TRIALS.columns


@dataclass(frozen=True)
class ColumnMapping:
    """One item of --columns, such as time=jstime:ms."""

    name: str
    source: str
    """The table's column, or a constant for every row. If it is empty, the table's column `name` is ignored."""
    unit: str = ""

    def __str__(self) -> str:
        return f"{self.name}={self.source}" + (f":{self.unit}" if self.unit else "")

    def fits(self, header: Collection[str], layout: TableLayout) -> bool:
        """Whether this item applies to a table with this header."""
        if not self.source:
            return any(name in header for name in _spellings(self.name))
        is_wanted = self.name in layout.columns or (layout.has_scales and self.name not in KNOWN_COLUMNS)
        is_constant = self.name in _MAY_BE_CONSTANT and parse_number(self.source) is not None
        return is_wanted and (self.source in header or is_constant)


_CARMA = (ColumnMapping("stimulus", "filename"), ColumnMapping("time", "second", "s"))


@dataclass(frozen=True)
class MappedTable:
    """A table's rows under affectrig's column names, with all times in seconds."""

    path: Path
    rows: list[TableRow]
    mappings: dict[str, ColumnMapping]
    """The items of --columns that applied to this table, by affectrig's column name."""

    def stated_unit(self, name: str) -> str:
        """Return the unit that --columns gave for a column. It is empty if none was given."""
        return self.mappings[name].unit if name in self.mappings else ""

    def option_for(self, name: str, unit: str) -> str:
        """Return the option that the user would type to give a column this unit."""
        return f"--columns {ColumnMapping(name, self.mappings[name].source if name in self.mappings else name, unit)}"


@dataclass
class ColumnMap:
    """Reads the tables of one import. Each item of --columns applies to every table that has its column."""

    mappings: list[ColumnMapping]
    language: str
    _used: set[ColumnMapping] = field(default_factory=set)
    _seen: dict[str, None] = field(default_factory=dict)

    def read(self, path: Path, layout: TableLayout) -> MappedTable:
        grid, header = self._grid(path, layout)
        names = [name for name in map(column_name, grid[header][1]) if name]
        self._seen |= dict.fromkeys(names)
        if layout.has_scales and carma.is_export(grid, header):
            rows = carma.read_rows(path, grid, header)
            names = list(rows[0].cells)
            mappings = {mapping.name: mapping for mapping in _CARMA} | self._applicable_items(path, names, layout)
        else:
            mappings = self._applicable_items(path, names, layout)
            self._require_columns(path, names, layout)
            rows = rows_below(path, grid, header)
            if not rows:
                raise UserError("the table has no rows below its header.", "Check that it is the right one.", file=path)
        _rename(rows, mappings.values(), names)
        return MappedTable(path, rows, mappings)

    def require_all_used(self) -> None:
        """Raise UserError if an item applied to no table. Call this after all tables have been read."""
        for mapping in self.mappings:
            if mapping in self._used:
                continue
            if mapping.source in self._seen:
                raise UserError(
                    f"--columns {mapping} has no effect: "
                    f"the table with '{mapping.source}' cannot give '{mapping.name}'.",
                    "Remove it, or correct the name before the = sign.",
                )
            raise self._no_such_column(mapping, self._seen)

    def _grid(self, path: Path, layout: TableLayout) -> tuple[Grid, int]:
        """Return the table's cells, and the index of its header row."""

        def is_header(cells: list[str]) -> bool:
            names = list(map(column_name, cells))
            return not self._missing_columns(names, layout) or (layout.has_scales and carma.is_header(names))

        wanted = f"a header row with '{layout.required[0][0]}'"
        try:
            return read_grid(path, is_header, wanted, self.language)
        except MissingHeader:  # take the first row with several cells, so that the error can say what it lacks
            return read_grid(path, lambda cells: sum(map(bool, cells)) > 1, wanted, self.language)

    def _missing_columns(self, header: Collection[str], layout: TableLayout) -> list[tuple[str, ...]]:
        """Return the required groups of columns that neither the header nor --columns provides."""
        mapped = {mapping.name for mapping in self.mappings if mapping.source and mapping.fits(header, layout)}
        return [group for group in layout.required if not any(name in header or name in mapped for name in group)]

    def _require_columns(self, path: Path, header: Sequence[str], layout: TableLayout) -> None:
        for group in self._missing_columns(header, layout):
            for mapping in self.mappings:
                if mapping.name in group and mapping.source:
                    raise self._no_such_column(mapping, header, path)
            remedy = f"Say which it is, as in --columns {group[0]}=NAME. It has: {first_few(header, 40)}."
            raise UserError(f"the table lacks a column '{group[0]}'.", remedy, file=path)

    def _applicable_items(self, path: Path, header: Collection[str], layout: TableLayout) -> dict[str, ColumnMapping]:
        """Return the items that apply to a table. Raise UserError if they contradict each other."""
        mappings: dict[str, ColumnMapping] = {}
        for mapping in self.mappings:
            if mapping.fits(header, layout) and mappings.setdefault(mapping.name, mapping) != mapping:
                cause = f"--columns {mappings[mapping.name]} and {mapping} both apply to this table."
                raise UserError(cause, "Give one of them.", file=path)
        for first, second in _ALTERNATIVES:
            if all(name in mappings and mappings[name].source for name in (first, second)):
                raise UserError(f"--columns gives both '{first}' and '{second}'.", "Give one of them.", file=path)
        self._used.update(mappings.values())
        return mappings

    @staticmethod
    def _no_such_column(mapping: ColumnMapping, header: Collection[str], path: Path | None = None) -> UserError:
        column = mapping.source or mapping.name
        return UserError(f"--columns {mapping}: there is no column '{column}'.", suggest(column, header), file=path)


def parse_column_map(text: str, language: str) -> ColumnMap:
    """Parse the text of --columns. `language` determines the code page of tables that are not in Unicode."""
    return ColumnMap([_parse_item(item) for item in re.split("[,;]", text) if item.strip()], language)


def _parse_item(item: str) -> ColumnMapping:
    name, equals, source = map(column_name, item.partition("="))
    unit = ""
    if name in _TIMES and ":" in source:
        source, _, unit = (part.strip("_") for part in source.rpartition(":"))
        source = source or name
    problem = f"--columns cannot take '{item.strip()}'."
    if not (name and equals):
        raise UserError(problem, "Write NAME=COLUMN, as in onset=image.started or time=jstime:ms.")
    if unit and unit not in SECONDS_PER_UNIT:
        raise UserError(problem, f"The units are {' and '.join(SECONDS_PER_UNIT)}.")
    if name not in KNOWN_COLUMNS and (meant := source.partition(":")[0]) in KNOWN_COLUMNS - {"value"}:
        raise UserError(problem, f"Put affectrig's name first, as in {meant}={name}.")
    if name == "duration" and source.endswith(".stopped"):
        raise UserError(problem, f"That column holds the time at which a trial ended. Write end={source}.")
    if name in _TIMES and not unit and _NAMES_MILLISECONDS.search(source):
        raise UserError(problem, f"The column's name suggests milliseconds. Write {name}={source}:ms, or :s.")
    return ColumnMapping(name, source, unit)


def _spellings(name: str) -> tuple[str, ...]:
    """Return all the names under which a table may hold this column."""
    return {"participant": ID_COLUMNS, "label": ("label", "trial_type")}.get(name, (name,))


def _rename(rows: list[TableRow], mappings: Collection[ColumnMapping], header: Collection[str]) -> None:
    """Apply the items to the rows in place. A mapped column replaces any column that already had its new name."""
    replaced = {name for mapping in mappings for name in (mapping.source, *_spellings(mapping.name))}
    for row in rows if mappings else ():
        cells = {mapping.name: _cell(row, mapping, header) for mapping in mappings if mapping.source}
        for name in replaced:
            row.cells.pop(name, None)
        row.cells.update(cells)


def _cell(row: TableRow, mapping: ColumnMapping, header: Collection[str]) -> str:
    """Return a mapped cell's text, converted to seconds if it is a time."""
    is_constant = mapping.source not in header
    if mapping.name not in _TIMES:
        return mapping.source if is_constant else row[mapping.source]
    value = parse_number(mapping.source) if is_constant else row.number(mapping.source)
    return "" if value is None else repr(round(value * SECONDS_PER_UNIT[mapping.unit or "s"], 9))
