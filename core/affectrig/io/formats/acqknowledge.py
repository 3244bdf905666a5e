"""Reads BIOPAC AcqKnowledge files, through bioread, and their text export."""

import io
import logging
import re
from pathlib import Path
from typing import Any

import numpy as np

from affectrig.data.channels import Channel
from affectrig.data.recording import Contents, Event
from affectrig.errors import UserError
from affectrig.io.files import require_file
from affectrig.io.formats.assembly import sampled
from affectrig.io.formats.table_times import SECONDS_IN
from affectrig.io.formats.text import LIMIT_MB, TextFile, is_number, split
from affectrig.parsing import parse_number

_INTERVAL = re.compile(r"\s*([\d.,eE+-]+)\s*(msec|ms|sec|min|[uµ]sec|microsec)\w*/sample", re.IGNORECASE)


def _read_padded(path: Path) -> tuple[Any, float]:
    """Read a file that may be truncated. Return bioread's reader, and the fraction of the samples that are real."""
    from bioread.reader import Reader

    logging.getLogger("bioread").setLevel(logging.CRITICAL)  # its complaints become our notes
    data = path.read_bytes()
    try:
        headers = Reader.read_headers(io.BytesIO(data))
        lacking = max(headers.data_start_offset + headers.data_length - len(data), 0)
        if lacking > LIMIT_MB * 1e6:
            raise ValueError("its header declares an impossible length")
        # The channels are interleaved, so truncation shortens all alike. bioread needs the full length.
        return Reader.read(io.BytesIO(data + bytes(lacking))), 1 - lacking / (headers.data_length or 1)
    except Exception as error:  # bioread has no error class of its own
        remedy = "If AcqKnowledge opens it, export it as text."
        raise UserError(f"it is damaged, or no AcqKnowledge file ({error}).", remedy, file=path) from error


def read_acq(path: Path, rate: float | None = None) -> Contents:
    """Read an .acq file, with one stream for each sampling rate."""
    require_file(path, LIMIT_MB)
    reader, fraction = _read_padded(path)
    notes = []
    if fraction < 1 or reader.datafile.event_markers is None:
        notes.append(f"{path.name} is cut short: it holds {fraction:.0%} of its samples, and none of its markers.")
    by_rate: dict[float, list[Any]] = {}
    for channel in reader.datafile.channels:
        by_rate.setdefault(channel.samples_per_second, []).append(channel)
    streams = []
    for hz, channels in by_rate.items():
        length = min(len(channel.data) for channel in channels)
        length = length if fraction == 1 else max(int(length * fraction) - 2, 0)
        values = np.column_stack([channel.data[:length] for channel in channels])
        name = path.stem if len(by_rate) == 1 else f"{path.stem} {hz:g} Hz"
        streams.append(sampled(name, values, [Channel(c.name.strip(), unit=c.units.strip()) for c in channels], hz))
    markers = [
        (marker.sample_index / reader.datafile.samples_per_second, marker)
        for marker in reader.datafile.event_markers or []
    ]
    # Each further recording that was appended to the file begins with such a marker, after an unknown pause.
    appended = [
        time for time, m in markers if time > 0 and (m.type_code == "apnd" or re.fullmatch(r"Segment \d+", m.text))
    ]
    # Markers on a derived channel can lie before the recording, and one on two channels is listed twice.
    seconds = max(len(stream.times) / stream.rate for stream in streams)
    events = list(dict.fromkeys(Event(time, m.text or m.type) for time, m in markers if 0 <= time <= seconds))
    return Contents(streams, events, notes).broken_at(appended)


def is_acqknowledge_text(file: TextFile) -> bool:
    return any(_INTERVAL.match(line) for _, line in file.lines(0, 3))


def read_acqknowledge_text(file: TextFile, rate: float | None = None) -> Contents:
    lines = file.lines(0, 1000)
    at, match = next((index, found) for index, (_, line) in enumerate(lines) if (found := _INTERVAL.match(line)))
    interval = (parse_number(match[1]) or 0) * SECONDS_IN.get(match[2].lower(), 1e-6)
    counted = re.match(r"\s*(\d{1,4}) channel", lines[at + 1][1]) if len(lines) > at + 1 else None
    count = int(counted[1]) if counted else 0
    described, rest = [line.strip() for _, line in lines[at + 2 :][: 2 * count]], lines[at + 2 + 2 * count :]
    if not count or not 1e-7 <= interval <= 1e5 or len(rest) < 3:
        raise file.error(lines[at][0], "its header is damaged, or no samples follow it.", "Export it again.")
    separator = next((mark for mark in "\t;," if mark in rest[0][1]), " ")
    rows = [split(line, separator) for _, line in rest[:3]]
    first = int(not all(map(is_number, rows[0])))  # CH1, CH2 …
    declared = [int(cell) for cell in rows[first] if cell.isdecimal() and cell.isascii() and len(cell) < 12]
    has_counts = first == 1 and len(declared) == count and min(declared) > 1
    first += has_counts
    width = len(rows[first])
    if width not in (count, count + 1):
        cause = f"the row has {width} values for {count} channels."
        raise file.error(rest[first][0], cause, "Export it with tabs, or with decimal points.")
    notes: list[str] = []
    values = file.numbers(rest[first][0], separator, range(width - count, width), notes)  # time may come first
    if has_counts and len(values) < max(declared):
        notes.append(
            f"{file.path.name} may be cut short: it holds {len(values):,} of {max(declared):,} declared samples."
        )
    channels = [Channel(name, unit=unit) for name, unit in zip(described[::2], described[1::2], strict=True)]
    return Contents([sampled(file.path.stem, values, channels, 1 / interval)], notes=notes)
