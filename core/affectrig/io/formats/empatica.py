"""Reads the files of an Empatica E4 session. The first row holds the start time, and the second the rate."""

import re

import pandas as pd

from affectrig.data.channels import Channel
from affectrig.data.recording import Contents, Event
from affectrig.errors import UserError
from affectrig.io.files import sibling
from affectrig.io.formats.assembly import sampled
from affectrig.io.formats.text import TextFile, split
from affectrig.parsing import parse_number

_RATES = (1, 4, 32, 64)
_SENSORS = {
    "eda": Channel("eda", "eda", "uS"),
    "temp": Channel("temperature", "temperature", "°C"),
    "bvp": Channel("bvp", "ppg"),
    "hr": Channel("heart_rate", unit="bpm"),
}
_SENSOR_IN_NAME = re.compile(rf"(?<![a-z])({'|'.join(_SENSORS)})(?![a-z])", re.IGNORECASE)


def _unix_time(cell: str) -> float | None:
    """Parse a start time, which newer exports write as a date in UTC."""
    if re.fullmatch(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(\.\d+)?", cell):
        time = pd.to_datetime(cell, utc=True, errors="coerce")
        return None if pd.isna(time) else float(time.timestamp())
    seconds = parse_number(cell)
    return seconds if seconds and 1e9 < seconds < 4e9 else None


def _header(file: TextFile) -> tuple[float, float, int, str, int] | None:
    """Return the start time, the rate, the number of columns, their separator, and the byte at which samples begin."""
    lines = [(position, line) for position, line in file.lines(0, 10) if line.strip(" ,;\t")]
    for (_, first), (_, second), (position, _) in zip(lines, lines[1:], lines[2:], strict=False):
        for separator in ";,":
            starts, rates = set(split(first, separator)), set(split(second, separator))
            if len(starts) == len(rates) == 1:
                start, rate = _unix_time(starts.pop()), parse_number(rates.pop())
                if start and rate and rate in _RATES:
                    return start, rate, len(split(first, separator)), separator, position
    return None


def is_empatica(file: TextFile) -> bool:
    return _header(file) is not None


def read_empatica(file: TextFile, rate: float | None = None) -> Contents:
    if not (header := _header(file)):
        raise UserError("it does not begin with a start time and a rate.", file=file.path)
    start, stated_rate, width, separator, position = header
    notes: list[str] = []
    values = file.numbers(position, separator, range(width), notes)
    sensor = _SENSOR_IN_NAME.search(file.path.stem)
    channels = [_SENSORS[sensor[1].lower()]] if sensor and width == 1 else [Channel("")] * width
    recording = sampled(file.path.stem, values, channels, stated_rate)
    # Each press of the wristband's button is a line of tags.csv.
    tags = sibling(file.path.with_stem(_SENSOR_IN_NAME.sub("tags", file.path.stem)), ".csv") if sensor else None
    presses = [_unix_time(line.strip()) for line in tags.read_text("ascii", "ignore").splitlines()] if tags else []
    seconds = len(values) / stated_rate
    events = [Event(time - start, "tag") for time in presses if time and 0 <= time - start <= seconds]
    return Contents([recording], events, notes, [file.path, *([tags] if tags and events else [])], unix_start=start)
