"""Reads LabChart's text export. A repeated header begins a new block, which has its own clock."""

import re
from dataclasses import dataclass

import numpy as np

from affectrig.data import timeline
from affectrig.data.channels import Channel
from affectrig.data.recording import Contents, Event, Recording, Samples, Times
from affectrig.errors import UserError
from affectrig.io.formats.assembly import named
from affectrig.io.formats.table_times import SECONDS_IN
from affectrig.io.formats.text import TextFile, is_number, split
from affectrig.parsing import parse_number

_SECONDS = SECONDS_IN | {"hr": 3600.0, "h": 3600.0}
_COMMENT = re.compile(r"#(?:\*|\d+)\s+(.*?)(?=\s+#(?:\*|\d+)\s|\s*$)")
BETWEEN_BLOCKS = 1.0
"""The gap in seconds that is put between two blocks if the file does not date them."""


@dataclass(frozen=True)
class _Block:
    interval: float
    channels: list[Channel]
    values: Samples
    comments: list[tuple[int, str]]
    dated: float | None
    """The time of its first sample, in seconds since Excel's day zero."""


def is_labchart(file: TextFile) -> bool:
    return file.data[:200].lstrip().startswith(b"Interval=")


def read_labchart(file: TextFile, rate: float | None = None) -> Contents:
    notes: list[str] = []
    starts = [file.data.find(b"Interval=")]
    while (found := file.data.find(b"\nInterval=", starts[-1])) >= 0:
        starts.append(found + 1)
    parsed = (_read_block(file, start, end, notes) for start, end in zip(starts, [*starts[1:], None], strict=True))
    blocks = [block for block in parsed if block and len(block.values)]
    if not blocks:
        raise UserError("it holds no samples.", "Export it from LabChart again.", file=file.path)
    events: list[Event] = []
    clocks: list[tuple[float, float]] = []
    streams: dict[object, list[tuple[Times, _Block]]] = {}
    for block in blocks:
        start = block.dated - blocks[0].dated if block.dated and blocks[0].dated else 0.0
        if clocks and start <= clocks[-1][1]:
            start = clocks[-1][1] + BETWEEN_BLOCKS
        times = start + np.arange(len(block.values)) * block.interval
        events += [Event(float(times[row]), text) for row, text in block.comments if row < len(times)]
        clocks.append((start, float(times[-1])))
        # A range in mV and one in V are the same channel.
        layout = tuple((channel.name, channel.microvolts is None and channel.unit) for channel in block.channels)
        streams.setdefault((block.interval, layout), []).append((times, block))
    names = [f"{file.path.stem} {number}" if number > 1 else file.path.stem for number in range(1, len(streams) + 1)]
    return Contents(list(map(_join, names, streams.values())), events, notes, clocks=clocks)


def _join(name: str, parts: list[tuple[Times, _Block]]) -> Recording:
    """Concatenate blocks with the same channels, in the units of the first."""
    first = parts[0][1]
    values = [first.values]
    for _, block in parts[1:]:
        factors = [
            (c.microvolts or 1) / (f.microvolts or 1) for c, f in zip(block.channels, first.channels, strict=True)
        ]
        values.append(block.values * factors)
    times = np.concatenate([times for times, _ in parts])
    segments = timeline.slices(np.cumsum([len(part) for part in values]), len(times))
    samples = np.concatenate(values) if len(values) > 1 else values[0]
    return Recording(name, times, samples, named(first.channels), 1 / first.interval, segments)


def _read_block(file: TextFile, start: int, end: int | None, notes: list[str]) -> _Block | None:
    header: dict[str, list[str]] = {}
    for position, line in file.lines(start, 40):
        if match := re.match(r"([A-Za-z]+)=\s?(.*)", line):
            header.setdefault(match[1], [cell.strip() for cell in match[2].split("\t")])
        elif line.strip():
            body, cells = position, split(line.partition("#")[0], "\t")
            break
    else:
        notes.append(f"{file.path.name} is cut short in the header of its last block.")
        return None
    if end is not None and body >= end:
        return None
    number, _, unit = header["Interval"][0].partition(" ")
    scale = 1e-6 if re.fullmatch(r"\W{1,2}s|[uµμ]s|.?µs", unit) else _SECONDS.get(unit.lower(), 0.0)
    interval = (parse_number(number) or 0) * scale
    if not 1e-7 <= interval <= 1e5:
        raise file.error(start, f"the interval '{header['Interval'][0]}' cannot be read.", "Export it again.")
    titles = header.get("ChannelTitle", [])
    count = len(split("\t".join(titles), "\t")) or len(header.get("Range", [])) or len(cells) - 1
    if len(cells) < count:
        if file.data.find(b"\n", body) >= 0:
            raise file.error(body, f"the row has {len(cells)} values for {count} channels.", "Export it again.")
        notes.append(f"{file.path.name} is cut short in the first row of its last block.")
        return None
    # Time and date columns are optional, and come first.
    values = file.numbers(body, "\t", range(len(cells) - count, len(cells)), notes, end)
    channels = [Channel((titles + [""] * count)[i], unit=_unit(header, i, count)) for i in range(count)]
    day = parse_number(header.get("ExcelDateTime", [""])[0])
    counts_from_block = header.get("TimeFormat") == ["StartOfBlock"] and len(cells) == count + 1 and is_number(cells[0])
    dated = day and day * 86_400 + ((parse_number(cells[0]) or 0) if counts_from_block else 0)
    return _Block(interval, channels, values, _comments(file, body, end or len(file.data)), dated)


def _unit(header: dict[str, list[str]], channel: int, count: int) -> str:
    """Return the unit to which LabChart converts a channel, or else that of its range. '*' means no conversion."""

    def cell(key: str) -> str | None:
        cells = header.get(key, ["*"] * count)
        return cells[channel] if len(cells) == count or (len(cells) > count and not any(cells[count:])) else None

    converted_to = cell("UnitName")
    if converted_to == "*" or (converted_to is None and "TopValue" in header and cell("TopValue") == "*"):
        unit = (cell("Range") or "").partition(" ")[2].strip()
        return re.sub(r"^[^\x00-\x7f]+(?=V$)", "µ", unit)  # the one such letter in these files, in any encoding
    return converted_to or ""


def _comments(file: TextFile, start: int, end: int) -> list[tuple[int, str]]:
    """Return a block's comments, each with the index of its row."""
    comments, row, counted_to = [], 0, start
    while (found := file.data.find(b"#", counted_to, end)) >= 0:
        row += file.data.count(b"\n", counted_to, found)
        counted_to = stop if (stop := file.data.find(b"\n", found, end)) >= 0 else end
        comments += [(row, text) for text in _COMMENT.findall(file.text(found, min(counted_to, found + 2000)))]
    return comments
