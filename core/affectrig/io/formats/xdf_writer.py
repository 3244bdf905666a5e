"""Writes XDF one whole chunk at a time, so that the file is readable wherever it ends."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from affectrig.io.formats import xdf_layout as xdf
from affectrig.io.formats.xdf_layout import StreamHeader


def _length(number: int) -> bytes:
    if number < 256:
        return struct.pack("<BB", 1, number)
    return struct.pack("<BI", 4, number) if number < 2**32 else struct.pack("<BQ", 8, number)


@dataclass
class _Stream:
    id: bytes
    count: int = 0
    first: float = 0.0
    last: float = 0.0


class XdfWriter:
    """Encodes streams as XDF, and passes each chunk to `write`. A stream's header is written on first use."""

    def __init__(self, write: Callable[[bytes], object], session_uuid: str):
        self._write = write
        self._streams: dict[str, _Stream] = {}
        write(xdf.MAGIC)
        header = f'<?xml version="1.0"?><info><version>1.0</version><session>{session_uuid}</session></info>'
        self._chunk(xdf.FILE_HEADER, header.encode())

    def samples(self, header: StreamHeader, times: Any, values: Any) -> None:
        """Write samples × channels: numbers, or str or bytes in a string stream."""
        stream = self._declared(header)
        if not len(times):
            return
        if header.format == "string":
            parts = []
            for time, sample in zip(times, values, strict=True):
                texts = [text.encode() if isinstance(text, str) else text for text in sample]
                parts += [struct.pack("<Bd", 8, time), *(_length(len(text)) + text for text in texts)]
            body = b"".join(parts)
        else:
            packed = np.empty(len(times), header.stamped_sample)
            packed["width"], packed["time"], packed["values"] = 8, times, values
            body = packed.tobytes()
        self._chunk(xdf.SAMPLES, stream.id + _length(len(times)), body)
        stream.first = stream.first if stream.count else float(times[0])
        stream.count, stream.last = stream.count + len(times), float(times[-1])

    def clock_offset(self, header: StreamHeader, source_time: float, offset: float) -> None:
        self._chunk(xdf.CLOCK_OFFSET, self._declared(header).id, struct.pack("<dd", source_time, offset))

    def boundary(self) -> None:
        """Write the marker at which a reader can resume after damage."""
        self._chunk(xdf.BOUNDARY, xdf.BOUNDARY_BYTES)

    def finish(self) -> None:
        """Write each stream's footer, which shows that the recording was closed properly."""
        for stream in self._streams.values():
            footer = (
                f'<?xml version="1.0"?><info><first_timestamp>{stream.first!r}</first_timestamp>'
                f"<last_timestamp>{stream.last!r}</last_timestamp><sample_count>{stream.count}</sample_count></info>"
            )
            self._chunk(xdf.FOOTER, stream.id, footer.encode())

    def _declared(self, header: StreamHeader) -> _Stream:
        key = f"{header.device}/{header.uid}"
        if key not in self._streams:
            self._streams[key] = _Stream(struct.pack("<I", len(self._streams) + 1))
            self._chunk(xdf.STREAM_HEADER, self._streams[key].id, header.to_xml())
            if not header.source_xml:  # stamped by us, on the run's own clock
                self.clock_offset(header, 0.0, 0.0)
        return self._streams[key]

    def _chunk(self, tag: int, *content: bytes) -> None:
        self._write(b"".join([_length(2 + sum(map(len, content))), struct.pack("<H", tag), *content]))
