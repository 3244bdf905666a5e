"""--columns: which of another program's columns hold the onsets, stimuli and times, and in which unit."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from affectrig.errors import UserError, suggest
from affectrig.io.tables import Grid, MissingHeader, TableRow, column_name, parse_number, read_grid, rows_below
from affectrig.phrases import first_few
from affectrig_analysis.importing import carma

ID_COLUMNS = ("participant", "participant_id", "subject", "subject_id", "sub")
SECONDS_PER_UNIT = {"s": 1.0, "ms": 0.001}
_TIMES = ("onset", "duration", "end", "delay", "time", "session_time")
_MAY_BE_CONSTANT = ("duration", "delay", "code")
_ALTERNATIVES = (("duration", "end"), ("time", "session_time"))
_NAMES_MILLISECONDS = re.compile(r"(?<![a-z])(ms|msec|millis\w*)(?![a-z])")


@dataclass(frozen=True)
class Layout:
    """The columns that affectrig understands in one kind of table."""

    required: tuple[tuple[str, ...], ...]
    """The table needs one column of each group."""
    optional: tuple[str, ...]
    has_scales: bool = False
    """Whether its other columns are rating scales."""

    @property
    def columns(self) -> set[str]:
        return {"participant", "session", "stimulus", "block", "trial", *self.optional}.union(*self.required)


EVENTS = Layout((("onset",),), ("duration", "end", "label", "code", "status"))
CODES = Layout((("duration",),), ("code", "channel", "edge", "delay", "label"))
RATINGS = Layout((("time", "session_time"),), ("mode", "dimension", "value"), has_scales=True)
RATINGS_WITH_TRIALS = replace(RATINGS, optional=(*RATINGS.optional, "label", "duration"))
UNDERSTOOD = EVENTS.columns | CODES.columns | RATINGS_WITH_TRIALS.columns


@dataclass(frozen=True)
class Entry:
    """One item of the map, such as time=jstime:ms."""

    name: str
    source: str
    """The table's column, or a number for every row. If it is empty, the table's column `name` is ignored."""
    unit: str = ""

    def __str__(self) -> str:
        return f"{self.name}={self.source}" + (f":{self.unit}" if self.unit else "")

    def fits(self, header: Collection[str], layout: Layout) -> bool:
        if not self.source:
            return any(name in header for name in _spellings(self.name))
        is_wanted = self.name in layout.columns or (layout.has_scales and self.name not in UNDERSTOOD)
        is_constant = self.name in _MAY_BE_CONSTANT and parse_number(self.source) is not None
        return is_wanted and (self.source in header or is_constant)


_CARMA = (Entry("stimulus", "filename"), Entry("time", "second", "s"))


@dataclass(frozen=True)
class MappedTable:
    """A table's rows under affectrig's column names, with all times in seconds."""

    path: Path
    rows: list[TableRow]
    entries: dict[str, Entry]
    """The items of the map that were applied, by name."""

    def stated_unit(self, name: str) -> str:
        return self.entries[name].unit if name in self.entries else ""

    def option_for(self, name: str, unit: str) -> str:
        """What the user would type to give a column this unit."""
        return f"--columns {Entry(name, self.entries[name].source if name in self.entries else name, unit)}"


@dataclass
class ColumnMap:
    """Reads the tables of one import. Each item of the map applies to every table that has its column."""

    entries: list[Entry]
    language: str
    _used: set[Entry] = field(default_factory=set)
    _seen: dict[str, None] = field(default_factory=dict)

    def read(self, path: Path, layout: Layout) -> MappedTable:
        grid, header = self._grid(path, layout)
        names = [name for name in map(column_name, grid[header][1]) if name]
        self._seen |= dict.fromkeys(names)
        if layout.has_scales and carma.is_export(grid, header):
            rows = carma.rows_of(path, grid, header)
            names = list(rows[0].cells)
            entries = {entry.name: entry for entry in _CARMA} | self._fitting(path, names, layout)
        else:
            entries = self._fitting(path, names, layout)
            self._require_columns(path, names, layout)
            rows = rows_below(path, grid, header)
            if not rows:
                raise UserError("the table has no rows below its header.", "Check that it is the right one.", file=path)
        _rename(rows, entries.values(), names)
        return MappedTable(path, rows, entries)

    def require_all_used(self) -> None:
        """To be called when every table has been read."""
        for entry in self.entries:
            if entry in self._used:
                continue
            if entry.source in self._seen:
                cause = f"--columns {entry} has no effect: the table with '{entry.source}' cannot give '{entry.name}'."
                raise UserError(cause, "Remove it, or correct the name before the = sign.")
            raise self._no_such_column(entry, self._seen)

    def _grid(self, path: Path, layout: Layout) -> tuple[Grid, int]:
        def is_header(cells: list[str]) -> bool:
            names = list(map(column_name, cells))
            return not self._lacking(names, layout) or (layout.has_scales and carma.is_header(names))

        wanted = f"a header row with '{layout.required[0][0]}'"
        try:
            return read_grid(path, is_header, wanted, self.language)
        except MissingHeader:  # the first row of several cells serves to say what is missing
            return read_grid(path, lambda cells: sum(map(bool, cells)) > 1, wanted, self.language)

    def _lacking(self, header: Collection[str], layout: Layout) -> list[tuple[str, ...]]:
        mapped = {entry.name for entry in self.entries if entry.source and entry.fits(header, layout)}
        return [group for group in layout.required if not any(name in header or name in mapped for name in group)]

    def _require_columns(self, path: Path, header: Sequence[str], layout: Layout) -> None:
        for group in self._lacking(header, layout):
            for entry in self.entries:
                if entry.name in group and entry.source:
                    raise self._no_such_column(entry, header, path)
            remedy = f"Say which it is, as in --columns {group[0]}=NAME. It has: {first_few(header, 40)}."
            raise UserError(f"the table lacks a column '{group[0]}'.", remedy, file=path)

    def _fitting(self, path: Path, header: Collection[str], layout: Layout) -> dict[str, Entry]:
        entries: dict[str, Entry] = {}
        for entry in self.entries:
            if entry.fits(header, layout) and entries.setdefault(entry.name, entry) != entry:
                cause = f"--columns {entries[entry.name]} and {entry} both apply to this table."
                raise UserError(cause, "Give one of them.", file=path)
        for first, second in _ALTERNATIVES:
            if all(name in entries and entries[name].source for name in (first, second)):
                raise UserError(f"--columns gives both '{first}' and '{second}'.", "Give one of them.", file=path)
        self._used.update(entries.values())
        return entries

    @staticmethod
    def _no_such_column(entry: Entry, header: Collection[str], path: Path | None = None) -> UserError:
        column = entry.source or entry.name
        return UserError(f"--columns {entry}: there is no column '{column}'.", suggest(column, header), file=path)


def parse_column_map(text: str, language: str) -> ColumnMap:
    """The map as it is typed after --columns."""
    return ColumnMap([_entry(item) for item in re.split("[,;]", text) if item.strip()], language)


def _entry(item: str) -> Entry:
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
    if name not in UNDERSTOOD and (meant := source.partition(":")[0]) in UNDERSTOOD - {"value"}:
        raise UserError(problem, f"Put affectrig's name first, as in {meant}={name}.")
    if name == "duration" and source.endswith(".stopped"):
        raise UserError(problem, f"That column holds the time at which a trial ended. Write end={source}.")
    if name in _TIMES and not unit and _NAMES_MILLISECONDS.search(source):
        raise UserError(problem, f"The column's name suggests milliseconds. Write {name}={source}:ms, or :s.")
    return Entry(name, source, unit)


def _spellings(name: str) -> tuple[str, ...]:
    return {"participant": ID_COLUMNS, "label": ("label", "trial_type")}.get(name, (name,))


def _rename(rows: list[TableRow], entries: Collection[Entry], header: Collection[str]) -> None:
    """A mapped column takes the place of any that had its new name."""
    replaced = {name for entry in entries for name in (entry.source, *_spellings(entry.name))}
    for row in rows if entries else ():
        cells = {entry.name: _cell(row, entry, header) for entry in entries if entry.source}
        for name in replaced:
            row.cells.pop(name, None)
        row.cells.update(cells)


def _cell(row: TableRow, entry: Entry, header: Collection[str]) -> str:
    is_constant = entry.source not in header
    if entry.name not in _TIMES:
        return entry.source if is_constant else row[entry.source]
    value = parse_number(entry.source) if is_constant else row.number(entry.source)
    return "" if value is None else repr(round(value * SECONDS_PER_UNIT[entry.unit or "s"], 9))
