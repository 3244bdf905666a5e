"""Reads signals from a text table with a column for each channel, including muse-lsl's CSV files."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from affectrig.data.channels import Channel, bookkeeping_kind
from affectrig.data.recording import Contents, Event, Times
from affectrig.errors import UserError
from affectrig.io.formats.assembly import named, sampled, stamped
from affectrig.io.formats.table_times import (
    RATE_TOLERANCE,
    SECONDS_IN,
    TIME_NAME,
    TIME_OF_DAY,
    clock_of,
    seconds_of_day,
    time_column,
    unix_start,
)
from affectrig.io.formats.text import TextFile, is_number, split
from affectrig.io.tables import MISSING

_UNIT_IN_NAME = re.compile(r"(.*?)\s*(?:[(\[]([^()\[\]]{1,12})[)\]]|_(s|ms|[uµm]v|[uµ](?-i:S)))", re.IGNORECASE)
_LETTER = re.compile(rb"[b-df-mo-zB-DF-MO-Z\x80-\xff]")  # any letter but those of 1e5 and NaN
_RATE_IN_HEADER = re.compile(
    r"sampl(?:ing|e)[ _]?(?:rate|frequency)(?: ?[(\[]Hz[)\]])?[\" \t:=,;]{1,6}"
    r"(\d{1,6}(?:[.,]\d{1,2}|\.\d+)?)(?![.,]?\d| ?k)",
    re.IGNORECASE,
)
_MUSE_COLUMNS = {"timestamps", "tp9", "af7", "af8", "tp10"}
_MUSE_LIMITS = (-999.5, 999.5)
_EVENT_COLUMNS = {"event", "events", "comment", "comments", "annotation", "label", "elements"}


def read_delimited(file: TextFile, rate: float | None) -> Contents:
    """Read a table that has a time column or a known sampling rate. Columns of markers or comments give events."""
    start, separator, headings, rows = _find_table(file)
    cells = [[row[column] for row in rows if column < len(row)] for column in range(len(headings))]
    texts = [n for n, heading in enumerate(headings) if _holds_text(cells[n], heading.name, file, start)]
    columns = [column for column in range(len(headings)) if column not in texts]
    notes: list[str] = []
    values, channels = file.numbers(start, separator, columns, notes), [headings[column] for column in columns]
    stamps, heading, unread = None, Channel(""), list(texts)
    if (timed := time_column(channels, values, rate)) is not None:
        stamps, heading = values[:, timed], channels[timed]
        if TIME_NAME.fullmatch(heading.name) or not (heading.name or rate):
            values = np.delete(values, timed, axis=1) if timed else values[:, 1:]  # the usual case needs no copy
            channels = channels[:timed] + channels[timed + 1 :]
        else:  # a vendor's own column keeps its number
            channels[timed] = replace(heading, auxiliary=True)
    elif dated := [column for column in texts if cells[column] and _is_time_of_day(cells[column][0])]:
        stamps = seconds_of_day(file.texts(start, separator, dated[:1]).iloc[: len(values), 0])
        rows_with_times = np.flatnonzero(np.isfinite(stamps))[-1] + 1  # a footer, such as a total, is no sample
        stamps, values = stamps[:rows_with_times], values[:rows_with_times]
        heading = replace(headings[dated[0]], unit="s")
        unread.remove(dated[0])
    marked = [column for column in unread if _is_event_column(headings[column].name)]
    event_texts = file.texts(start, separator, marked)[: len(values)] if marked else pd.DataFrame()
    # Mind Monitor gives each event a row of its own, which is no sample.
    is_sample = np.ones(len(values), bool)
    if marked and stamps is not None and len(event_texts) == len(values):
        is_sample = np.isfinite(values).any(axis=1) | event_texts.isna().all(axis=1).to_numpy()
        stamps, values = stamps[is_sample], values[is_sample]
    try:
        clock = None if stamps is None else clock_of(stamps, heading, rate, notes)
    except UserError as error:
        raise UserError(str(error), file=file.path) from None
    if clock:
        breaks = np.searchsorted(clock.times, clock.restarts)
        recording = stamped(file.path.stem, clock.times, values, named(channels), clock.rate, notes, breaks)
    elif known_rate := _rate_in_header(file.text(0, start), rate) or rate:
        recording = sampled(file.path.stem, values, channels, known_rate)
    else:
        cause = "it has no time column." if stamps is None else "the times in its time column do not rise."
        raise UserError(cause, "Give its sampling rate in Hz with --rate.", file=file.path)
    for column in sorted(set(unread) - set(marked)):
        notes.append(f"the column '{headings[column].name or column + 1}' holds no numbers, and was not read.")
    row_times = recording.times if len(recording.times) == len(values) or not clock else clock.times
    event_times = row_times[np.maximum(np.cumsum(is_sample) - 1, 0)] if not is_sample.all() else row_times
    contents = Contents([recording], _text_events(event_texts, event_times), notes)
    if clock and stamps is not None:
        is_plain = timed is not None and TIME_NAME.fullmatch(heading.name) and np.diff(stamps).min() >= 0
        contents = replace(contents, has_unusual_times=not is_plain, unix_start=unix_start(stamps))
    elif rate and recording.rate != rate:
        contents = replace(contents, has_unusual_times=True)
    if clock and clock.restarts:
        return contents.broken_at(row_times[np.searchsorted(clock.times, clock.restarts)].tolist())
    return contents


def _rate_in_header(header: str, given: float | None) -> float | None:
    """Return the rate stated above the table. Return None if the given rate agrees, since that may be more exact."""
    match = _RATE_IN_HEADER.search(header)
    stated = float(match[1].replace(",", ".")) if match else 0
    return None if not stated or (given and abs(stated / given - 1) <= RATE_TOLERANCE) else stated


def _find_table(file: TextFile) -> tuple[int, str, list[Channel], list[list[str]]]:
    """Return the byte at which the numbers begin, their separator, the columns' headings, and the first rows."""
    lines = file.lines()
    # The separator is the first under which most rows are several numbers; one column needs none.
    for separator, least in (("\t", 2), (";", 2), ("|", 2), (",", 2), (" ", 2), ("\t", 1)):
        rows = [split(line, separator) for _, line in lines]
        numeric = [index for index, cells in enumerate(rows) if _is_data(cells, least)]
        if numeric and 2 * len(numeric) >= sum(map(bool, rows[numeric[0] :])):
            break
    else:
        raise UserError(
            "it is no recording that affectrig can read.", "docs/importing.md lists the formats.", file=file.path
        )
    first, data = numeric[0], [rows[index] for index in numeric]
    width, above = max(map(len, data)), [cells for cells in rows[:first] if cells]
    attributes = re.findall(r"(?im)^@attribute\s+(\S+)", file.text(0, lines[first][0]))  # an ARFF header
    headers = [cells for cells in [attributes, *above[-2:]] if len(cells) >= width]
    if separator == "," and above and not headers and not any("." in cell for cells in data for cell in cells):
        raise UserError(
            "commas could be separators or decimal signs here.", "Save it with decimal points.", file=file.path
        )
    if len(above) > 1 and len(above[-2]) >= width and _is_row_of_units(above[-1], above[-2]):
        units = [cell.strip("()[]") for cell in above[-1]] + [""] * len(above[-2])
        headings = [
            Channel(name, unit=unit) if unit else _channel(name) for name, unit in zip(above[-2], units, strict=False)
        ]
    else:
        timed = [cells for cells in headers if any(map(_is_time_heading, cells))]
        headings = list(map(_channel, (timed or headers[::-1] or [[""] * width])[0]))
    return lines[first][0], separator, headings, data


def _is_time_heading(heading: str) -> bool:
    return "timestamp" in heading.lower() or bool(TIME_NAME.fullmatch(_channel(heading).name))


def _is_row_of_units(cells: list[str], names: list[str]) -> bool:
    units = [Channel("", unit=cell.strip("()[]")) for cell in cells]
    if not any(unit.unit.lower() in SECONDS_IN or unit.microvolts or unit.microsiemens for unit in units):
        return False
    is_under_time = any(
        "time" in name.lower() and (unit.unit.lower() in SECONDS_IN or "hh:mm" in unit.unit)
        for name, unit in zip(names, units, strict=False)
    )
    return is_under_time or (len(cells) == len(names) and all(len(cell) <= 6 for cell in cells))


def _is_time_of_day(cell: str) -> bool:
    """Whether a cell is a time of day, alone or after a date in any format."""
    match = TIME_OF_DAY.search(cell) if len(cell) <= 48 else None
    if not match or not re.fullmatch(r"\s*(Z|[A-Z]{3,4})?\s*([+-][\d:]{2,5})?", cell[match.end() :]):
        return False
    return bool(re.fullmatch(r"(.*\w[T _]+)?", cell[: match.start()]))


def _is_data(cells: list[str], least: int) -> bool:
    """Whether a row has at least `least` numbers or times, and consists mostly of them."""
    numbers = sum(map(is_number, cells))
    values = numbers + sum(map(_is_time_of_day, cells))
    return numbers > 0 and values >= least and 2 * values > sum(cell.lower() not in MISSING for cell in cells)


def _is_event_column(name: str) -> bool:
    return name.lower() in _EVENT_COLUMNS or bookkeeping_kind(name) == "trigger"


def _holds_text(cells: list[str], name: str, file: TextFile, start: int) -> bool:
    """Whether a column is to be read as text, judging by its name and its first cells."""
    present = [cell for cell in cells if cell.lower() not in MISSING]
    if present and name.lower().startswith("marker") and _is_event_column(name):
        return bool(_LETTER.search(file.data, start))  # with numbers only, it is a trigger channel
    is_empty_marker = not present and name.lower() in ("marker", "markers")
    return is_empty_marker or name.lower() in _EVENT_COLUMNS or 2 * sum(map(is_number, present)) < len(present)


def _channel(heading: str) -> Channel:
    """Split a heading such as 'corrugator (uV)' into a name and a unit."""
    match = _UNIT_IN_NAME.fullmatch(heading.replace("（", "(").replace("）", ")"))
    is_wavelength = match and re.fullmatch(r"\d{3} ?nm", match[2] or "")
    return Channel(match[1], unit=match[2] or match[3]) if match and not is_wavelength else Channel(heading)


def _text_events(table: pd.DataFrame, times: Times) -> list[Event]:
    """Make an event wherever a text or a code appears or changes."""
    events = []
    for _, column in table[: len(times)].items():
        texts = column.fillna("").str.strip()
        changed = texts[(texts != texts.shift(fill_value="")) & ~texts.str.fullmatch(r"(0([.,]0*)?)?")]
        events += [Event(float(times[row]), text) for row, text in changed.items()]
    return events


def is_muse(file: TextFile) -> bool:
    return any(set(re.split(r'\s*[,;|\t"]\s*', line.strip().lower())) >= _MUSE_COLUMNS for _, line in file.lines(0, 10))


def read_muse(file: TextFile, rate: float | None) -> Contents:
    """Read muse-lsl's CSV, which is an ordinary table whose electrodes are known to be in microvolts."""
    contents = read_delimited(file, rate)
    channels = [
        channel if channel.kind == "trigger" else replace(channel, unit="uV", limits=_MUSE_LIMITS)
        for channel in contents[0].channels
    ]
    return replace(contents, streams=[replace(contents[0], channels=channels)])
