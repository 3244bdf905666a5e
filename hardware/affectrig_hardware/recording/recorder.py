"""The recorder process, which writes every stream into one XDF file.

A spare recorder keeps the same streams open and buffers their last seconds in memory. If the active recorder dies, the
spare continues in a new file, starting with the first sample that was not saved.
"""

from collections import deque
from dataclasses import replace
from pathlib import Path

import numpy as np

from affectrig.config.rig_file import Rig
from affectrig.data.quality import is_watched
from affectrig.data.recording import with_bipolar_channels
from affectrig.io.durable_file import DurableFile
from affectrig.io.files import unused_path
from affectrig.io.formats.xdf_writer import XdfWriter
from affectrig_hardware import lsl
from affectrig_hardware.messages import (
    Begin,
    Chunk,
    ClockOffset,
    Report,
    SignalPreview,
    Snapshot,
    SourceIdentity,
    StreamState,
)
from affectrig_hardware.processes import Link
from affectrig_hardware.recording.monitors import DeviceMonitor
from affectrig_hardware.sources.lsl_source import LslSource

TICK_SECONDS = 0.05
STANDBY_SECONDS = 8.0
BOUNDARY_SECONDS = 1.0
PREVIEW_CHANNELS = 16
PREVIEW_BINS_PER_SECOND = 40
LIMIT_UNSAVED_BYTES = 2_000_000_000
"""If the disk is full, samples wait in memory up to this size. Later samples are dropped, which leaves a gap."""


class Recorder:
    """Collects and monitors the samples of all devices. It only buffers them until it receives `Begin`."""

    def __init__(self, rig: Rig, sources: list[LslSource], folder: Path, session_uuid: str):
        self._sources = {source.name: source for source in sources}
        self._monitors = {
            name: DeviceMonitor(
                name, rig.mains_hz, sporadic=device.kind in ("trigger", "other") and bool(device.lsl), kind=device.kind
            )
            for name, device in rig.devices.items()
            if not (device.file or device.is_microphone)
        }
        self._folder = folder
        self._session_uuid = session_uuid
        self._buffer: deque[tuple[float, Chunk | ClockOffset]] = deque()
        self._output: tuple[DurableFile, XdfWriter] | None = None
        self._written: dict[str, float] = {}
        self._already_saved: dict[str, float] = {}
        self._on_disk: set[str] = set()
        self._boundary_at = 0.0

    def tick(self, messages: list[object]) -> Report:
        """Handle the supervisor's messages, pull the LSL streams, write what has arrived, and return the status."""
        now, previews = lsl.now(), list[SignalPreview | Snapshot]()
        for item in [*messages, *(item for source in self._sources.values() for item in source.pull())]:
            if isinstance(item, Begin):
                self._begin(item)
            elif isinstance(item, Chunk | ClockOffset):
                self._buffer.append((now, item))
                if isinstance(item, Chunk) and item.header.device in self._monitors:
                    scored = _with_bipolar_channels(item)
                    self._monitors[item.header.device].add(scored, now)
                    if self._output and (preview := _preview(scored, now)):
                        previews.append(preview)
        if not self._output:
            while self._buffer and now - self._buffer[0][0] > STANDBY_SECONDS:
                self._buffer.popleft()
            return Report()
        self._write_buffer(*self._output, now)
        return replace(self._report(self._output[0], now), previews=previews)

    def close(self) -> None:
        for source in self._sources.values():
            source.close()
        if self._output:
            self._output[1].finish()
            self._output[0].close()

    def _begin(self, begin: Begin) -> None:
        file = DurableFile(unused_path(self._folder / "streams.xdf"))
        self._output = file, XdfWriter(file.write, self._session_uuid)
        self._written, self._already_saved = dict(begin.written), dict(begin.written)

    def _write_buffer(self, file: DurableFile, writer: XdfWriter, now: float) -> None:
        """Write the buffered items, except for samples that the previous recorder has already saved."""
        devices_written = set()
        while self._buffer:
            _, item = self._buffer.popleft()
            if isinstance(item, ClockOffset):
                writer.clock_offset(item.header, item.source_time, item.offset)
            elif file.waiting_bytes < LIMIT_UNSAVED_BYTES:
                key = f"{item.header.device}/{item.header.uid}"
                saved = int(np.sum(np.asarray(item.times) <= self._already_saved.get(key, -np.inf)))
                writer.samples(item.header, item.times[saved:], item.values[saved:])
                if saved < len(item.times):
                    self._written[key] = float(item.times[-1])
                    devices_written.add(item.header.device)
        self._already_saved.clear()
        if now - self._boundary_at > BOUNDARY_SECONDS:
            self._boundary_at = now
            writer.boundary()
        if devices_written - self._on_disk:
            file.sync()
            if not file.error:
                self._on_disk |= devices_written

    def _report(self, file: DurableFile, now: float) -> Report:
        problems = {"disk": file.error} if file.error else {}
        streams = {}
        for name, monitor in self._monitors.items():
            source = self._sources.get(name)
            source_problem = source and (source.problem or source.clock_error)
            found = {name: source_problem} if source_problem else monitor.problems(now)
            problems |= found
            if source and (warning := source.clock_warning):
                problems[f"{name}/clock"] = warning
            channels = monitor.channels
            streams[name] = StreamState(
                connected=source.connected if source else monitor.main.has_samples,
                on_disk=name not in found and (name in self._on_disk or not monitor.main.has_samples),
                rate=0.0 if name in found else monitor.main.rate,
                channels=len(channels),
                gaps=monitor.gaps,
                cautions=monitor.cautions,
                identity=source.identity if source else None,
                refusal=(source.refusal if source else None) or monitor.refusal,
                contacts={} if name in found else monitor.contacts,
            )
        return Report(problems, file.waiting_bytes, streams, dict(self._written))


def _with_bipolar_channels(chunk: Chunk) -> Chunk:
    """Derive the bipolar channels for the alarms and the console. The file keeps the separate electrodes."""
    if all(channel.minus is None for channel in chunk.header.channels):
        return chunk
    values, channels = with_bipolar_channels(chunk.values, chunk.header.channels)
    return replace(chunk, header=replace(chunk.header, channels=tuple(channels)), values=values)


def _preview(chunk: Chunk, now: float) -> SignalPreview | None:
    """Reduce a chunk to the traces that the console draws. Return None if it has nothing to draw."""
    header = chunk.header
    columns = [column for column, channel in enumerate(header.channels) if is_watched(channel)][:PREVIEW_CHANNELS]
    if not columns or header.format == "string" or not len(chunk.times):
        return None
    # Times count back from the chunk's arrival, because its timestamps may be on another PC's clock.
    times = now - np.clip(chunk.times[-1] - np.asarray(chunk.times, float), 0, 10)
    starts = np.unique((times * PREVIEW_BINS_PER_SECOND).astype(np.int64), return_index=True)[1]
    values, channels = chunk.values[:, columns], [header.channels[column] for column in columns]
    low, high = (extreme.reduceat(values, starts).astype(float) for extreme in (np.minimum, np.maximum))
    names, units = [c.name for c in channels], [c.unit for c in channels]
    return SignalPreview(header.device, names, units, times[starts], low, high, header.name if chunk.secondary else "")


def serve(
    link: Link,
    rig: Rig,
    wanted: dict[str, dict[str, str]],
    identities: dict[str, SourceIdentity],
    folder: Path,
    session_uuid: str,
) -> None:
    """Run the recorder. `wanted` gives, for each LSL device, the properties that its stream must have."""
    lsl.configure(rig.network)
    sources = [LslSource(name, rig.devices[name], wanted[name], identities.get(name)) for name in wanted]
    recorder = Recorder(rig, sources, folder, session_uuid)
    try:
        while not link.stopping.wait(TICK_SECONDS):
            link.send(recorder.tick(link.messages()))
        recorder.tick(link.messages())
    finally:
        recorder.close()
