"""A signal in a text table: a column for each channel, with a time column or a known rate."""

import csv
import io
import re
from pathlib import Path

import numpy as np
import pandas as pd

from affectrig import timeline
from affectrig.channels import Channel
from affectrig.errors import UserError
from affectrig.files import read_text, require_file
from affectrig.recording import Contents, Recording, Samples
from affectrig.tables import MISSING, parse_number

LIMIT_MB = 4000
_LOOK_AT_LINES = 200
_TIME = re.compile(r"(?:time|t|timestamp|seconds)[\s_]*[(\[]?(s|sec|seconds|ms)?[)\]]?", re.IGNORECASE)


def read_delimited(path: Path, rate: float | None = None) -> Contents:
    require_file(path, LIMIT_MB)
    names, values, notes = _read_numbers(path)
    timed = next(((i, match) for i, name in enumerate(names) if (match := _TIME.fullmatch(name))), None)
    if timed:
        column, match = timed
        times = values[:, column] / (1000 if (match[1] or "").lower() == "ms" else 1)
        values, names = np.delete(values, column, axis=1), names[:column] + names[column + 1 :]
    if rate:
        times, segments = np.arange(len(values)) / rate, [slice(0, len(values))]
    elif timed:
        if len(times) < 2 or not (np.diff(times) > 0).all():
            raise UserError("its times do not rise from row to row.", "Give the sampling rate instead.", file=path)
        times, segments = timeline.regularize(times, 1 / float(np.median(np.diff(times))), np.zeros(0, np.intp))
        rate = timeline.measured_rate(times, segments)
    else:
        raise UserError("it has no time column.", "Give its sampling rate in Hz as 'rate'.", file=path)
    channels = [Channel(name or f"ch{number}") for number, name in enumerate(names, 1)]
    return Contents([Recording(path.stem, times, values, channels, rate, segments)], notes=notes)


def _split(line: str, separator: str) -> list[str]:
    cells = line.split() if separator == " " else next(csv.reader([line], delimiter=separator), [])
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _is_numeric(cells: list[str]) -> bool:
    present = [cell for cell in cells if cell.lower() not in MISSING]
    return bool(present) and all(parse_number(cell) is not None for cell in present)


def _read_numbers(path: Path) -> tuple[list[str], Samples, list[str]]:
    text = read_text(path).replace("\r\n", "\n").replace("\r", "\n")
    lines = [line[:100_000] for line in text.split("\n", _LOOK_AT_LINES)[:_LOOK_AT_LINES]]
    # The separator is the first under which most rows are several numbers; one column needs none.
    for separator, columns in (("\t", 2), (";", 2), ("|", 2), (",", 2), (" ", 2), ("\t", 1)):
        rows = [_split(line, separator) for line in lines]
        numeric = [i for i, cells in enumerate(rows) if len(cells) >= columns and _is_numeric(cells)]
        if numeric and 2 * len(numeric) >= sum(map(bool, rows[numeric[0] :])):
            break
    else:
        raise UserError("it holds no table of numbers.", "Check that it is the right file.", file=path)
    first = numeric[0]
    width = max(len(rows[i]) for i in numeric)
    above = [cells for cells in rows[:first] if cells]
    if separator == "," and above and len(above[-1]) < width and not any("." in lines[i] for i in numeric):
        raise UserError("commas could be separators or decimal signs here.", "Save it with decimal points.", file=path)
    names = next((cells for cells in above if len(cells) == width), [""] * width)
    decimal = "," if any("," in cell for i in numeric for cell in rows[i]) else "."
    try:
        table = pd.read_csv(
            io.StringIO(text),
            sep=r"\s+" if separator == " " else separator,
            header=None,
            skiprows=first,
            decimal=decimal,
            skipinitialspace=True,
            na_values=["-"],
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        raise UserError(f"its rows differ in length ({str(error).strip()}).", "Mend that row.", file=path) from None
    table = table.dropna(how="all")
    table = table.loc[:, (table.columns < width) | table.notna().any().to_numpy()]
    for column in table.select_dtypes(exclude="number"):
        cells = table[column].dropna().astype(str).str.strip()
        numbers = cells.map(parse_number)
        if len(wrong := cells[numbers.isna() & ~cells.str.lower().isin(MISSING)]):
            line = text.count("\n", 0, text.find(wrong.iloc[0], sum(len(x) + 1 for x in lines[:first]))) + 1
            raise UserError(f"'{wrong.iloc[0]}' is not a number.", "Mend or remove it.", file=path, line=line)
        table[column] = numbers
    values = table.to_numpy(dtype=float)
    notes = []
    if not text.endswith("\n") and len(_split(text[text.rfind("\n") + 1 :][:100_000], separator)) < width:
        values, notes = values[:-1], [f"{path.name} is cut short: its last, partial row was left out."]
    return names + [""] * (values.shape[1] - width), values, notes
