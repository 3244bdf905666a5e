"""The blocks that a report is made of, and the formatting of their numbers."""

import msgspec
import pandas as pd

from affectrig_analysis.execution.result_files import csv_bytes
from affectrig_analysis.features.modalities import BY_NAME
from affectrig_analysis.features.trials import Row
from affectrig_analysis.models.evaluation.inference import ALPHA
from affectrig_analysis.stats.comparison import Statistics

ROWS_LISTED = 60
SIGNAL_WORDS = {name: modality.title for name, modality in BY_NAME.items()}
RATING_MODE_WORDS = {"recall": "rated in cued recall", "online": "rated while watching"}
_ESTIMATE = r"\S+ \[\S+, \S+\](?:, p .*)?"


class Heading(msgspec.Struct, tag=True):
    text: str
    level: int = 2


class Paragraph(msgspec.Struct, tag=True):
    text: str
    quiet: bool = False
    is_apa: bool = False
    """Whether its statistical symbols are set in italics."""


class Figure(msgspec.Struct, tag=True):
    name: str
    caption: str
    svg: str
    numbers: bytes
    """The plotted values, as a CSV file."""
    folded_under: str = ""
    """If given, the figure is collapsed under this title."""


class Table(msgspec.Struct, tag=True):
    header: list[str]
    cells: list[list[str]]
    numeric: list[bool]
    folded_under: str = ""
    note: str = ""


class DataFile(msgspec.Struct, tag=True):
    """A file that a section writes to results/ without showing it."""

    path: str
    content: bytes


class Items(msgspec.Struct, tag=True):
    """A list, each item with a few words in bold before it."""

    items: list[tuple[str, str]]
    is_warning: bool = False


class ForestRow(msgspec.Struct):
    cells: list[str]
    places: tuple[float, float, float]
    """The interval's ends and, between them, the effect size, in percent of the plot's width."""
    is_significant: bool


class Forest(msgspec.Struct, tag=True):
    """A table of effects whose last column is their forest plot."""

    header: list[str]
    rows: list[ForestRow]
    ticks: list[tuple[float, str]]
    """The axis's marks, in percent of the plot's width. Zero is in the middle."""
    caption: str


Element = Heading | Paragraph | Figure | Table | DataFile | Items | Forest


def figure(name: str, caption: str, svg: str, numbers: pd.DataFrame, folded_under: str = "") -> Figure:
    return Figure(name, caption, svg, csv_bytes(numbers), folded_under)


def data_file(name: str, numbers: pd.DataFrame) -> DataFile:
    return DataFile(f"tables/{name}.csv", csv_bytes(numbers))


def table(rows: pd.DataFrame, folded_under: str = "", file: str = "") -> Table:
    """Format a table with rounded numbers. If `file` names the file that has all rows, only the first are shown."""
    shown = rows.head(ROWS_LISTED) if file else rows
    cells = [[_cell(name, value) for name, value in row.items()] for row in shown.to_dict("records")]
    numeric = [
        pd.api.types.is_numeric_dtype(column) or bool(column.astype(str).str.fullmatch(_ESTIMATE).any())
        for _, column in shown.items()
    ]
    note = f"{len(shown)} of the {len(rows)} rows in {file}" if len(shown) < len(rows) else file
    return Table([name.replace("_", " ") for name in rows], cells, numeric, folded_under, note)


def statistics_table(statistics: Statistics, name: str, folded_under: str = "") -> list[Element]:
    """Show one table of statistics, or nothing if the study does not have it."""
    return [table(statistics[name], folded_under, f"tables/{name}.csv")] if name in statistics else []


def inputs_in_words(inputs: str) -> str:
    return " + ".join(SIGNAL_WORDS.get(part, part) for part in inputs.split("+"))


def number(value: float) -> str:
    if pd.isna(value):
        return "n/a"
    return f"{value:.2g}".replace("-", "−") if 0 < abs(value) < 0.005 else f"{value:.2f}".replace("-", "−")


def estimate(row: Row, null_value: float = 0.0) -> str:
    """Format a value with its confidence interval, and with its p if it has one."""
    if pd.isna(row["value"]):
        return "n/a"
    if pd.isna(row["p"]):
        return f"{number(row['value'])} [{number(row['low'])}, {number(row['high'])}]"
    low, high = (_interval_end(row[end], null_value) for end in ("low", "high"))
    return f"{number(row['value'])} [{low}, {high}], p {p_text(row['p'])}"


def _interval_end(end: float, null_value: float) -> str:
    """Format one end of an interval, with enough decimals to show on which side of the null value it lies."""
    decimals = next((n for n in range(2, 6) if round(end, n) != round(null_value, n)), 2)
    return f"{end:.{decimals}f}".replace("-", "−")


def p_text(p: float, equals: str = "= ") -> str:
    """Format a p-value so that rounding never makes a significant one look like 0.05."""
    if pd.isna(p):
        return "n/a"
    if p < 0.001:
        return "< 0.001"
    if round(p, 3) == 1:
        return "> 0.999"
    return f"< {ALPHA}" if p < ALPHA <= round(p, 3) else f"{equals}{p:.3f}"


def _cell(name: str, value: object) -> str:
    if pd.isna(value):
        return ""
    return (
        (p_text(value, "") if name in ("p", "q", "p_adjusted") else number(value))
        if isinstance(value, float)
        else str(value)
    )
