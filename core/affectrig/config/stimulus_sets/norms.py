"""Reads the published valence and arousal norms of NAPS and OASIS."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from affectrig.errors import UserError
from affectrig.io.tables import TableRow, read_grid, read_table


@dataclass(frozen=True)
class Norm:
    id: str
    category: str
    valence: float
    arousal: float


@dataclass(frozen=True)
class PictureSet:
    name: str
    scale: tuple[int, int]
    read: Callable[[Path], list[Norm]]


def _norms(rows: list[TableRow], columns: tuple[str, str, str], scale: tuple[int, int]) -> list[Norm]:
    norms = []
    for row in rows:
        picture, valence, arousal = row[columns[0]], row.number(columns[1]), row.number(columns[2])
        if picture and valence is not None and arousal is not None:
            if not scale[0] <= min(valence, arousal) <= max(valence, arousal) <= scale[1]:
                raise row.error(
                    f"{picture} has valence {valence:g} and arousal {arousal:g}, outside {scale[0]}–{scale[1]}.",
                    "A spreadsheet may have changed the decimal signs: use the file as published.",
                )
            norms.append(Norm(picture, row["category"], valence, arousal))
    return norms


def _read_oasis(path: Path) -> list[Norm]:
    columns = ("theme", "valence_mean", "arousal_mean")
    return _norms(read_table(path, required=columns), columns, OASIS.scale)


def _read_naps(path: Path) -> list[Norm]:
    """Read NAPS's table, whose three header rows give the raters, the dimension, and M or SD.

    The first valence column is the women's, so the columns must be found by all three rows.
    """

    def is_header(cells: list[str]) -> bool:
        return {"id", "m"} <= {cell.lower() for cell in cells}

    grid, header = read_grid(path, is_header, "the NAPS header rows (Women, Men, All; Valence, Arousal; ID, M, SD)")
    names = [cell.lower() for cell in grid[header][1]]
    groups, dimensions = (
        _fill_merged_headings(grid[header - up][1] if header >= up else [], len(names)) for up in (2, 1)
    )
    triples = list(zip(groups, dimensions, names, strict=True))
    columns: dict[str, int] = {name: names.index(name) for name in ("id", "category") if name in names}
    for dimension in ("valence", "arousal"):
        if ("all", dimension, "m") not in triples:
            raise UserError(
                f"no column holds the mean {dimension} of 'All' raters.",
                "Use the table as published.",
                file=path,
            )
        columns[dimension] = triples.index(("all", dimension, "m"))
    rows = [
        TableRow(
            path, line, {name: cells[index].replace(",", ".") for name, index in columns.items() if index < len(cells)}
        )
        for line, cells in grid[header + 1 :]
    ]
    return _norms(rows, ("id", "valence", "arousal"), NAPS.scale)


def _fill_merged_headings(cells: list[str], width: int) -> list[str]:
    """Repeat each merged heading, which is stored only in the first of its columns."""
    headings = [""]
    for cell in (cells + [""] * width)[:width]:
        headings.append(cell.lower() or headings[-1])
    return headings[1:]


NAPS = PictureSet("NAPS", (1, 9), _read_naps)
OASIS = PictureSet("OASIS", (1, 7), _read_oasis)
