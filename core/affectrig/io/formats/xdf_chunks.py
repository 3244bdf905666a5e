"""Parses the chunks of an XDF file. It continues past damage, and reports what was lost.

pyxdf is not used because it is slow on long files, invents samples for a truncated chunk, and reports damage only in a
log. The tests compare this parser with pyxdf on intact files.
"""

import os
import struct
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from affectrig.data.channels import Channel
from affectrig.data.electrodes import with_standard_names
from affectrig.data.recording import Samples, Times
from affectrig.errors import UserError
from affectrig.io.formats import xdf_layout as xdf
from affectrig.io.formats.assembly import named
from affectrig.io.formats.outline import DENSE_VALUES, EXCERPT_VALUES, event_columns
from affectrig.io.formats.xdf_layout import StreamHeader


@dataclass
class RawStream:
    """A stream as it was written, on its source's clock."""

    header: StreamHeader
    time_chunks: list[Times] = field(default_factory=list)
    value_chunks: list[Samples] = field(default_factory=list)
    offsets: list[tuple[float, float, int]] = field(default_factory=list)
    count: int = 0
    closed: bool = False

    excerpt: Samples | None = None
    """In an outline, some samples of all channels. `value_chunks` then holds only `columns`."""
    columns: list[int] = field(default_factory=list)
    latest: list[Samples] = field(default_factory=list)
    """The latest chunk, with all of its channels."""
    _blocks: int = 0
    _in_blocks: int = 0
    """`_blocks` counts the leading chunks that were joined from smaller ones, and `_in_blocks` their samples."""

    def add(self, times: Times, values: Samples, outline: bool) -> None:
        if outline and self.excerpt is None and self.count * values.shape[1] > DENSE_VALUES:
            earlier_times, earlier = self.arrays()
            self.columns = event_columns(described_channels(self.header))
            self.excerpt = earlier[-EXCERPT_VALUES // values.shape[1] :].copy()
            self.time_chunks, self.value_chunks = [earlier_times], [earlier[:, self.columns]]
        self.latest = [values]
        self.time_chunks.append(times if self.excerpt is None else times.copy())  # a view would keep the whole chunk
        self.value_chunks.append(values if self.excerpt is None else values[:, self.columns])
        self.count += len(times)
        if not outline and (self.count - self._in_blocks) * values.shape[1] > DENSE_VALUES:
            # The system gets back the memory of a large block when it is freed, but not that of many small chunks.
            for chunks in (self.time_chunks, self.value_chunks):
                chunks[self._blocks :] = [np.concatenate(chunks[self._blocks :])]
            self._blocks, self._in_blocks = self._blocks + 1, self.count

    def arrays(self) -> tuple[Times, Samples]:
        """Join the chunks, with each channel contiguous. Each is freed once copied, so the file is in memory once."""
        if not self.count:
            return np.zeros(0), np.zeros((0, len(self.header.channels)))
        first, stop = self.value_chunks[0], self.count
        times, values = np.empty(stop), np.empty((stop, first.shape[1]), first.dtype, order="F")
        while self.value_chunks:
            part = slice(stop - len(self.time_chunks[-1]), stop)
            times[part], values[part], stop = self.time_chunks.pop(), self.value_chunks.pop(), part.start
        self.time_chunks, self.value_chunks = [times], [values]
        return times, values


def parse_file(path: Path, outline: bool = False) -> tuple[list[RawStream], list[str]]:
    with path.open("rb") as file:
        start = file.read(4)
        if not xdf.MAGIC.startswith(start.rstrip(b"\0")):
            raise UserError("this is not an XDF file.", "Check that it is the right one.", file=path)
        if start != xdf.MAGIC:
            return [], [f"{path.name} holds nothing: it was cut short."]
        streams, notes = parse(file, outline)
    return streams, [f"{path.name}: {note}" for note in notes]


def parse(file: BinaryIO, outline: bool = False) -> tuple[list[RawStream], list[str]]:
    """Return the streams in an XDF file, and a note for each damaged stretch."""
    streams: dict[int, RawStream] = {}
    notes = []
    position, size = len(xdf.MAGIC), file.seek(0, os.SEEK_END)
    while position < size:
        try:
            file.seek(position)
            length, header_bytes = _read_length(file.read(9), 0)
            end = file.seek(position + header_bytes) + length
            if length < 2 or end > size:
                raise ValueError("cut short")
            data = file.read(length + 1)
            # A power cut can leave zeros in place of a chunk's end, and of all that followed it.
            _read_chunk(data, length, streams, ends_in_zeros=not any(data[length - 1 :]), outline=outline)
            position = end
        except (ValueError, struct.error, KeyError, IndexError):
            resume = _after_next_boundary(file, position + 1)
            place = f"from byte {position:,}" if resume else "at its end"
            notes.append(f"{(resume or size) - position:,} bytes {place} are damaged or cut short; the rest was read.")
            position = resume or size
    if not notes and not (streams and all(stream.closed for stream in streams.values())):
        notes.append("the recording was not closed, so its last moment may be missing.")
    return list(streams.values()), notes


def _after_next_boundary(file: BinaryIO, position: int) -> int | None:
    marker = xdf.BOUNDARY_BYTES
    file.seek(position)
    while len(data := file.read(2**20)) >= len(marker):
        if (found := data.find(marker)) >= 0:
            return file.tell() - len(data) + found + len(marker)
        file.seek(1 - len(marker), os.SEEK_CUR)
    return None


def _read_length(data: bytes, position: int) -> tuple[int, int]:
    width = data[position]
    return struct.unpack_from({1: "<B", 4: "<I", 8: "<Q"}[width], data, position + 1)[0], position + 1 + width


def _read_chunk(data: bytes, end: int, streams: dict[int, RawStream], ends_in_zeros: bool, outline: bool) -> None:
    (tag,) = struct.unpack_from("<H", data)
    if ends_in_zeros and tag not in (xdf.SAMPLES, xdf.CLOCK_OFFSET):
        raise ValueError("padded with zeros")
    if tag not in (xdf.STREAM_HEADER, xdf.SAMPLES, xdf.CLOCK_OFFSET, xdf.FOOTER):
        return
    (stream_id,) = struct.unpack_from("<I", data, 2)
    start = 6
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
        if ends_in_zeros and len(times) and not _zeros_are_plausible([*stream.latest, values]):
            raise ValueError("padded with zeros")
        if len(times):
            stream.add(times, values, outline)


def _zeros_are_plausible(chunks: list[Samples]) -> bool:
    """Whether the zero bytes at the end of the last sample may be data, because a recent sample had as many."""
    if chunks[-1].dtype == object:
        return False
    rows = [row.tobytes() for chunk in chunks for row in chunk]
    return any(len(row.rstrip(b"\0")) <= len(rows[-1].rstrip(b"\0")) for row in rows[:-1])


def _read_samples(data: bytes, start: int, end: int, stream: RawStream) -> tuple[Times, Samples]:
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


def described_channels(header: StreamHeader) -> list[Channel]:
    """Return a stream's channels. In another recorder's file, their kinds follow from their names and its type."""
    channels = list(header.channels)
    if not header.device:
        typed = (c if c.kind != "other" or c.auxiliary else replace(c, kind=header.kind) for c in named(channels))
        channels = named(list(typed))
    return with_standard_names(channels)
