"""Reads the exports of CARMA, Girard's program for continuous affect rating.

Early versions repeat the settings in columns beside Second and Rating. Later ones put them in lines above the header.
"""

from collections.abc import Collection
from pathlib import Path, PureWindowsPath

import numpy as np

from affectrig.errors import UserError
from affectrig.io.tables import Grid, TableRow, column_name, rows_below

RANGE = ("minimum_value", "maximum_value")
LABELS = ("lower_label", "upper_label")
SETTINGS = (*RANGE, *LABELS, "midpoint_value", "number_of_steps")


def is_header(names: Collection[str]) -> bool:
    return "second" in names and ("rating" in names or "mean" in names)


def is_export(grid: Grid, header: int) -> bool:
    """Whether a table, whose header is at row `header`, has CARMA's columns and states its scale's range."""
    names = list(map(column_name, grid[header][1]))
    return is_header(names) and set(RANGE) <= {*names, *_settings_above(grid, header)}


def read_rows(path: Path, grid: Grid, header: int) -> list[TableRow]:
    """Return the ratings, each with the settings, the clip's name as `filename`, and its bin's start as `second`.

    CARMA averages over time bins and writes the end of each, whereas an affectrig rating applies from its time onwards.
    """
    rows = [row for row in rows_below(path, grid, header) if not row["second"].startswith("%")]
    if not rows:
        raise UserError("it has no ratings.", "Check that CARMA saved it whole.", file=path)
    if "rating" not in rows[0].cells:
        raise UserError("it is CARMA's summary of several raters.", "Import each rater's own file.", file=path)
    above = _settings_above(grid, header)
    settings = {name: above[name] for name in SETTINGS if name in above}
    ends = [_bin_end(row) for row in rows]
    width = float(np.median(np.diff([0, *np.unique(ends)])))
    for row, end in zip(rows, ends, strict=True):
        row.cells.update(settings)
        # The path comes from the rater's PC, which ran Windows.
        row.cells["filename"] = PureWindowsPath(row["filename"] or above.get("multimedia_file", "")).stem
        row.cells["second"] = repr(round(end - width, 9))
    return rows


def _bin_end(row: TableRow) -> float:
    end = row.number("second")
    if end is None or end <= 0:
        raise row.error(f"Second is '{row['second']}'.", "CARMA writes the end of each bin there, which is above 0.")
    return end


def _settings_above(grid: Grid, header: int) -> dict[str, str]:
    return {column_name(cells[0]): cells[1] for _, cells in grid[:header] if len(cells) > 1}
