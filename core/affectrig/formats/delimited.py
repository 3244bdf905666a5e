"""A signal in any text table: a column for each channel, with a time column or a known rate."""

import re

import numpy as np

from affectrig.channels import Channel
from affectrig.errors import UserError
from affectrig.formats.assembly import named, sampled, stamped
from affectrig.formats.text import TextFile, is_number, split
from affectrig.recording import Contents, Event, Recording, Samples, Times
from affectrig.tables import MISSING

_TIME = re.compile(r"(?:time|t|timestamps?|time_?stamp|seconds|sec|s|ms)?", re.IGNORECASE)
_UNIT_IN_NAME = re.compile(r"(.*?)\s*(?:[(\[]([^()\[\]]{1,12})[)\]]|_(s|ms|[uµm]v))", re.IGNORECASE)
_SECONDS = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "msec": 1e-3, "us": 1e-6, "min": 60.0}
_SECONDS |= {"minutes": 60.0, "milliseconds": 1e-3, "µs": 1e-6}
_LETTER = re.compile(rb"[b-df-mo-zB-DF-MO-Z\x80-\xff]")  # those of 1e5 and NaN are none
FINEST_MILLISECONDS = 0.03
"""A time column with no unit that rises by more than this could be in milliseconds: it is 33 kHz then."""
_EVENT_COLUMNS = {"event", "events", "comment", "comments", "annotation", "marker", "markers", "label"}


def read_delimited(file: TextFile, rate: float | None) -> Contents:
    start, separator, names, rows = _find_table(file)
    texts = [
        column
        for column, name in enumerate(names)
        if _holds_text([cells[column] for cells in rows if column < len(cells)], name, file, start)
    ]
    columns = [column for column in range(len(names)) if column not in texts]
    notes: list[str] = []
    values = file.numbers(start, separator, columns, notes)
    channels = [_channel(names[column]) for column in columns]
    timed = _time_column(channels, values, rate)
    if timed is not None:
        stamps, unit = values[:, timed], channels[timed].unit or channels[timed].name
        values = np.delete(values, timed, axis=1) if timed else values[:, 1:]  # the usual case needs no copy
        channels = channels[:timed] + channels[timed + 1 :]
        recording = _timed(file, stamps, unit.lower(), values, channels, rate, notes)
    elif rate:
        recording = sampled(file.path.stem, values, channels, rate)
    else:
        raise UserError("it has no time column.", "Give its sampling rate in Hz with --rate.", file=file.path)
    marked = [column for column in texts if names[column].lower() in _EVENT_COLUMNS]
    notes += [f"the column '{names[c] or c + 1}' holds no numbers, and was not read." for c in texts if c not in marked]
    return Contents([recording], _text_events(file, start, separator, marked, recording.times), notes)


def _find_table(file: TextFile) -> tuple[int, str, list[str], list[list[str]]]:
    """Where the numbers begin, their separator, the columns' names, and the first rows."""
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
    # A row of units may stand under the names.
    if len(headers) == 2 and all(len(cell) <= 6 for cell in headers[1]) and any(map(_is_unit, headers[1])):
        headers = [[f"{name} ({unit.strip('()[]')})" if unit else name for name, unit in zip(*headers, strict=False)]]
    timed = [cells for cells in headers if any(cell and _TIME.fullmatch(_channel(cell).name) for cell in cells)]
    return lines[first][0], separator, (timed or headers[::-1] or [[""] * width])[0], data


def _is_unit(text: str) -> bool:
    unit = text.strip("()[]")
    return unit.lower() in _SECONDS or Channel("", unit=unit).microvolts is not None


def _is_data(cells: list[str], least: int) -> bool:
    numbers = sum(map(is_number, cells))
    return numbers >= least and 2 * numbers > sum(cell.lower() not in MISSING for cell in cells)


def _holds_text(cells: list[str], name: str, file: TextFile, start: int) -> bool:
    present = [cell for cell in cells if cell.lower() not in MISSING]
    if present and name.lower() in ("marker", "markers"):  # with numbers only, it is a trigger channel
        return bool(_LETTER.search(file.data, start))
    return name.lower() in _EVENT_COLUMNS or 2 * sum(map(is_number, present)) < len(present)


def _channel(heading: str) -> Channel:
    match = _UNIT_IN_NAME.fullmatch(heading.replace("（", "(").replace("）", ")"))
    return Channel(match[1], unit=match[2] or match[3]) if match else Channel(heading)


def _time_column(channels: list[Channel], values: Samples, rate: float | None) -> int | None:
    for column, channel in enumerate(channels):
        if channel.name and _TIME.fullmatch(channel.name):
            return column
    # With no names, a first column that rises by one small step in every row can only be time.
    steps = np.diff(values[:1000, 0])
    even = len(steps) > 5 and steps.min() > 0 and steps.max() < min(1.5 * steps.min(), 0.5)
    return 0 if even and not rate and not channels[0].name and len(channels) > 1 else None


def _timed(
    file: TextFile,
    stamps: Times,
    unit: str,
    values: Samples,
    channels: list[Channel],
    rate: float | None,
    notes: list[str],
) -> Recording:
    steps = np.diff(stamps)
    if not len(steps) or not steps.min() >= 0 or not 0 < stamps[-1] - stamps[0] < 1e15:
        if rate:
            return sampled(file.path.stem, values, channels, rate)
        row = int(np.argmin(np.append(steps >= 0, False))) + 2
        raise UserError(f"its times do not rise at sample {row:,}.", "Mend them, or give --rate.", file=file.path)
    # Rounded times repeat and jump, so take the step over many rows.
    stride = max(min(len(steps) // 10, 100), 1)
    step = float(np.median(np.diff(stamps[::stride]))) / stride or float(steps.mean())
    scale = _seconds_in(unit, step, rate, file)
    times = stamps if scale == 1 and not stamps[0] else (stamps - stamps[0]) * scale
    return stamped(file.path.stem, times, values, named(channels), 1 / (step * scale), notes)


def _seconds_in(unit: str, step: float, rate: float | None, file: TextFile) -> float:
    """The seconds in one unit of the time column."""
    scales = [_SECONDS[unit]] if unit in _SECONDS else [1.0, 1e-3, 1e-6]
    if rate and (agreeing := [scale for scale in scales if abs(step * scale * rate - 1) < 0.02]):
        return agreeing[0]
    if rate and unit in _SECONDS:
        cause = f"its time column gives {1 / (step * scales[0]):.6g} Hz, and --rate says {rate:g}."
        raise UserError(cause, "Leave --rate out.", file=file.path)
    if rate:
        return 1 / (step * rate)
    if unit not in _SECONDS and (step > FINEST_MILLISECONDS or not _TIME.fullmatch(unit)):
        raise UserError(
            f"its times rise by {step:g} in each row, which could be seconds or milliseconds.",
            "Give --rate, or call the column 'time (s)' or 'time (ms)'.",
            file=file.path,
        )
    return scales[0]


def _text_events(file: TextFile, start: int, separator: str, columns: list[int], times: Times) -> list[Event]:
    """A text or a code counts where it appears or changes."""
    events = []
    for _, column in file.texts(start, separator, columns)[: len(times)].items() if columns else ():
        texts = column.fillna("").str.strip()
        changed = texts[(texts != texts.shift(fill_value="")) & ~texts.isin(["", "0", "0.0"])]
        events += [Event(float(times[row]), text) for row, text in changed.items()]
    return events
