"""Parses the chunks of an XDF file. It continues past damage, and reports what was lost.

pyxdf is not used because it is slow on long files, invents samples for a truncated chunk, and reports damage only in a
log. The tests compare this parser with pyxdf on intact files.
"""

import mmap
import struct
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from affectrig.data.recording import Samples, Times
from affectrig.errors import UserError
from affectrig.io.formats import xdf_layout as xdf
from affectrig.io.formats.xdf_layout import StreamHeader

Bytes = bytes | mmap.mmap


@dataclass
class RawStream:
    """A stream as it was written, on its source's clock."""

    header: StreamHeader
    time_chunks: list[Times] = field(default_factory=list)
    value_chunks: list[Samples] = field(default_factory=list)
    offsets: list[tuple[float, float, int]] = field(default_factory=list)
    count: int = 0
    closed: bool = False

    def arrays(self) -> tuple[Times, Samples]:
        if not self.count:
            return np.zeros(0), np.zeros((0, len(self.header.channels)))
        return np.concatenate(self.time_chunks), np.concatenate(self.value_chunks)


def parse_file(path: Path) -> tuple[list[RawStream], list[str]]:
    with path.open("rb") as file:
        start = file.read(4)
        if not xdf.MAGIC.startswith(start.rstrip(b"\0")):
            raise UserError("this is not an XDF file.", "Check that it is the right one.", file=path)
        if start != xdf.MAGIC:
            return [], [f"{path.name} holds nothing: it was cut short."]
        # The samples stay views of this map until they are joined, so the file is in memory only once.
        streams, notes = parse(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    return streams, [f"{path.name}: {note}" for note in notes]


def parse(data: Bytes) -> tuple[list[RawStream], list[str]]:
    """Return the streams in an XDF file's bytes, and a note for each damaged stretch."""
    streams: dict[int, RawStream] = {}
    notes = []
    position, size = len(xdf.MAGIC), len(data)
    while position < size:
        try:
            length, start = _read_length(data, position)
            end = start + length
            if length < 2 or end > size:
                raise ValueError("cut short")
            # A power cut can leave zeros in place of a chunk's end, and of all that followed it.
            _read_chunk(data, start, end, streams, ends_in_zeros=not any(data[end - 1 : end + 1]))
            position = end
        except (ValueError, struct.error, KeyError, IndexError):
            boundary = data.find(xdf.BOUNDARY_BYTES, position + 1)
            resume = size if boundary < 0 else boundary + len(xdf.BOUNDARY_BYTES)
            place = "at its end" if boundary < 0 else f"from byte {position:,}"
            notes.append(f"{resume - position:,} bytes {place} are damaged or cut short; the rest was read.")
            position = resume
    if not notes and not (streams and all(stream.closed for stream in streams.values())):
        notes.append("the recording was not closed, so its last moment may be missing.")
    return list(streams.values()), notes


def _read_length(data: Bytes, position: int) -> tuple[int, int]:
    width = data[position]
    return struct.unpack_from({1: "<B", 4: "<I", 8: "<Q"}[width], data, position + 1)[0], position + 1 + width


def _read_chunk(data: Bytes, start: int, end: int, streams: dict[int, RawStream], ends_in_zeros: bool) -> None:
    (tag,) = struct.unpack_from("<H", data, start)
    if ends_in_zeros and tag not in (xdf.SAMPLES, xdf.CLOCK_OFFSET):
        raise ValueError("padded with zeros")
    if tag not in (xdf.STREAM_HEADER, xdf.SAMPLES, xdf.CLOCK_OFFSET, xdf.FOOTER):
        return
    (stream_id,) = struct.unpack_from("<I", data, start + 2)
    start += 6
    if tag == xdf.STREAM_HEADER:
        streams.setdefault(stream_id, RawStream(StreamHeader.from_xml(data[start:end].decode(errors="replace"))))
        return
    stream = streams[stream_id]
    if tag == xdf.FOOTER:
        stream.closed = True
    elif tag == xdf.CLOCK_OFFSET:
        source_time, offset = struct.unpack("<dd", data[start:end])
        if ends_in_zeros and (offset or (stream.offsets and stream.offsets[-1][1])):
            raise ValueError("padded with zeros")
        stream.offsets.append((source_time, offset, stream.count))
    else:
        times, values = _read_samples(data, start, end, stream)
        if not (np.abs(times) < 1e15).all():
            raise ValueError("impossible timestamps")
        if ends_in_zeros and len(times) and not _zeros_are_plausible([*stream.value_chunks[-1:], values]):
            raise ValueError("padded with zeros")
        if len(times):
            stream.time_chunks.append(times)
            stream.value_chunks.append(values)
            stream.count += len(times)


def _zeros_are_plausible(chunks: list[Samples]) -> bool:
    """Whether the zero bytes at the end of the last sample may be data, because a recent sample had as many."""
    if chunks[-1].dtype == object:
        return False
    rows = [row.tobytes() for chunk in chunks for row in chunk]
    return any(len(row.rstrip(b"\0")) <= len(rows[-1].rstrip(b"\0")) for row in rows[:-1])


def _read_samples(data: Bytes, start: int, end: int, stream: RawStream) -> tuple[Times, Samples]:
    header = stream.header
    count, position = _read_length(data, start)
    if count * (1 + len(header.channels)) > end - position:
        raise ValueError("more samples than bytes")
    numeric = header.format != "string"
    if numeric and count * header.stamped_sample.itemsize == end - position:
        packed = np.frombuffer(data, header.stamped_sample, count, position)
        if (packed["width"] != 8).any():
            raise ValueError("damaged samples")
        return packed["time"], packed["values"]
    times = np.empty(count)
    values: Any = np.empty((count, len(header.channels)), xdf.DTYPES[header.format] if numeric else object)
    time = float(stream.time_chunks[-1][-1]) if stream.count else 0.0
    for index in range(count):
        if data[position]:
            (time,) = struct.unpack_from("<d", data, position + 1)
            position += 9
        else:
            time += 1 / header.rate if header.rate else 0.0
            position += 1
        times[index] = time
        if numeric:
            values[index] = np.frombuffer(data, values.dtype, values.shape[1], position)
            position += values.strides[0]
        else:
            for channel in range(values.shape[1]):
                length, position = _read_length(data, position)
                values[index, channel] = data[position : min(position + length, end)].decode(errors="replace")
                position += length
    if position != end:
        raise ValueError("damaged samples")
    return times, values
