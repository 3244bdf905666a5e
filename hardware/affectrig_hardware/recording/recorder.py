"""The recorder process: every stream into one XDF file.

A second one stands by with the same streams open and their last seconds in memory. If the first dies, it
carries on in a new file from the very sample at which the first stopped.
"""

from collections import deque
from dataclasses import replace
from pathlib import Path

import numpy as np

from affectrig.config.rig_file import Rig
from affectrig.data.recording import with_bipolar_channels
from affectrig.io.durable_file import DurableFile
from affectrig.io.files import unused_path
from affectrig.io.formats.xdf_writer import XdfWriter
from affectrig_hardware import lsl
from affectrig_hardware.messages import (
    Begin,
    Chunk,
    ClockOffset,
    Identity,
    Report,
    SignalPreview,
    Snapshot,
    StreamState,
)
from affectrig_hardware.processes import Link
from affectrig_hardware.recording.device_monitor import DeviceMonitor
from affectrig_hardware.recording.previews import glimpse
from affectrig_hardware.sources.lsl_source import LslSource

TICK_SECONDS = 0.05
STANDBY_SECONDS = 8.0
BOUNDARY_SECONDS = 1.0
LIMIT_UNSAVED_BYTES = 2_000_000_000
"""With a full disk, samples wait in memory up to this size. Later ones leave a gap."""


class Recorder:
    def __init__(self, rig: Rig, sources: list[LslSource], folder: Path, session_uuid: str):
        self._sources = {source.name: source for source in sources}
        self._monitors = {
            name: DeviceMonitor(
                name, rig.mains_hz, sporadic=device.kind in ("trigger", "other") and bool(device.lsl), kind=device.kind
            )
            for name, device in rig.devices.items()
            if device.file is None
        }
        self._folder = folder
        self._session_uuid = session_uuid
        self._held: deque[tuple[float, Chunk | ClockOffset]] = deque()
        self._output: tuple[DurableFile, XdfWriter] | None = None
        self._written: dict[str, float] = {}
        self._inherited: dict[str, float] = {}
        self._on_disk: set[str] = set()
        self._boundary_at = 0.0

    def tick(self, messages: list[object]) -> Report:
        now, sights = lsl.now(), list[SignalPreview | Snapshot]()
        for item in [*messages, *(item for source in self._sources.values() for item in source.pull())]:
            if isinstance(item, Begin):
                self._begin(item)
            elif isinstance(item, Chunk | ClockOffset):
                self._held.append((now, item))
                if isinstance(item, Chunk) and item.header.device in self._monitors:
                    scored = _with_bipolar_channels(item)
                    self._monitors[item.header.device].add(scored, now)
                    sights += [seen] if self._output and (seen := glimpse(scored, now)) else []
        if not self._output:
            while self._held and now - self._held[0][0] > STANDBY_SECONDS:
                self._held.popleft()
            return Report()
        self._write_held(*self._output, now)
        return replace(self._report(self._output[0], now), sights=sights)

    def close(self) -> None:
        for source in self._sources.values():
            source.close()
        if self._output:
            self._output[1].finish()
            self._output[0].close()

    def _begin(self, begin: Begin) -> None:
        file = DurableFile(unused_path(self._folder / "streams.xdf"))
        self._output = file, XdfWriter(file.write, self._session_uuid)
        self._written, self._inherited = dict(begin.written), dict(begin.written)

    def _write_held(self, file: DurableFile, writer: XdfWriter, now: float) -> None:
        fresh = set()
        while self._held:
            _, item = self._held.popleft()
            if isinstance(item, ClockOffset):
                writer.clock_offset(item.header, item.source_time, item.offset)
            elif file.waiting_bytes < LIMIT_UNSAVED_BYTES:
                key = f"{item.header.device}/{item.header.uid}"
                saved = int(np.sum(np.asarray(item.times) <= self._inherited.get(key, -np.inf)))
                writer.samples(item.header, item.times[saved:], item.values[saved:])
                if saved < len(item.times):
                    self._written[key] = float(item.times[-1])
                    fresh.add(item.header.device)
        self._inherited.clear()
        if now - self._boundary_at > BOUNDARY_SECONDS:
            self._boundary_at = now
            writer.boundary()
        if fresh - self._on_disk:
            file.sync()
            self._on_disk |= set() if file.error else fresh

    def _report(self, file: DurableFile, now: float) -> Report:
        problems = {"disk": file.error} if file.error else {}
        streams = {}
        for name, monitor in self._monitors.items():
            source = self._sources.get(name)
            trouble = source and (source.problem or source.wrong_clock)
            found = {name: trouble} if trouble else monitor.problems(now)
            problems |= found | ({f"{name}/clock": source.doubtful_clock} if source and source.doubtful_clock else {})
            channels = monitor.channels
            streams[name] = StreamState(
                connected=source.connected if source else monitor.main.has_samples,
                on_disk=name not in found and (name in self._on_disk or not monitor.main.has_samples),
                rate=0.0 if name in found else monitor.main.rate,
                channels=len(channels),
                gaps=monitor.gaps,
                cautions=monitor.cautions,
                identity=source.identity if source else None,
                refusal=(source.refusal if source else "") or monitor.refusal,
                contacts={} if name in found else monitor.contacts,
            )
        return Report(problems, file.waiting_bytes, streams, dict(self._written))


def _with_bipolar_channels(chunk: Chunk) -> Chunk:
    """For the alarms and the console. The file keeps each electrode."""
    if all(channel.minus is None for channel in chunk.header.channels):
        return chunk
    values, channels = with_bipolar_channels(chunk.values, chunk.header.channels)
    return replace(chunk, header=replace(chunk.header, channels=tuple(channels)), values=values)


def serve(
    link: Link,
    rig: Rig,
    wanted: dict[str, dict[str, str]],
    identities: dict[str, Identity],
    folder: Path,
    session_uuid: str,
) -> None:
    lsl.configure(rig.network)
    sources = [LslSource(name, rig.devices[name], wanted[name], identities.get(name)) for name in wanted]
    recorder = Recorder(rig, sources, folder, session_uuid)
    try:
        while not link.stopping.wait(TICK_SECONDS):
            link.send(recorder.tick(link.messages()))
        recorder.tick(link.messages())
    finally:
        recorder.close()
