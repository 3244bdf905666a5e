"""Reads XDF files as Recordings on the recorder's clock."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from affectrig.data import timeline
from affectrig.data.channels import VOLTAGES, Channel
from affectrig.data.clock_offsets import synchronize
from affectrig.data.recording import Contents, Event, Recording, Samples, Times, with_bipolar_channels
from affectrig.io.formats.assembly import stamped
from affectrig.io.formats.xdf_chunks import RawStream, described_channels, parse_file
from affectrig.io.formats.xdf_layout import StreamHeader

LOWEST_RATE = 20


def read_xdf_file(path: Path, rate: float | None = None, outline: bool = False) -> Contents:
    return read_xdf([path], outline)


def read_xdf(paths: Sequence[Path], outline: bool = False) -> Contents:
    """Read one file, or the files of one run. A device that reconnected gives one Recording with a gap."""
    notes: list[str] = []
    sources: dict[object, list[RawStream]] = {}
    for path in paths:
        raw_streams, damage = parse_file(path, outline)
        notes += damage
        for raw in raw_streams:
            header = raw.header
            ours = header.device or header.uid.startswith("affectrig-")
            key = (header.device, header.name, header.channels, header.rate, *raw.columns) if ours else object()
            sources.setdefault(key, []).append(raw)
    events: list[Event] = []
    streams = []
    for parts in sources.values():
        header = parts[0].header
        times, values, joins = _join(parts)
        if header.format == "string" or (header.type.lower() == "markers" and not _is_sampled_at(header.rate, times)):
            events += [Event(float(t), _text(row)) for t, row in zip(times, values, strict=True)]
        else:
            streams.append(_recording(parts[0], times, values, joins, notes))
    events.sort(key=lambda event: event.time)
    return Contents([replace(stream, events=events) for stream in streams], events, notes)


def _text(sample: Samples) -> str:
    """Return a marker sample as the text of an event."""
    if sample.dtype == object:
        return " ".join(sample)
    is_from_emotiv = len(sample) == 3 and min(sample[0], sample[2]) > 1e9  # its code stands between two Unix times
    return " ".join(f"{value:.15g}" for value in (sample[1:2] if is_from_emotiv else sample))


def read_connections(paths: Sequence[Path]) -> list[RawStream]:
    """Read each connection of a run's devices as it was received, with the timestamps that its source gave."""
    by_device: dict[str, list[RawStream]] = {}
    for raw in (raw for path in paths for raw in parse_file(path, False)[0] if raw.header.device):
        by_device.setdefault(raw.header.device, []).append(raw)
    return [raw for parts in by_device.values() for raw in _connections(parts)]


def _connections(parts: list[RawStream]) -> list[RawStream]:
    """Join the parts that one connection has in several files."""
    connections: dict[str, RawStream] = {}
    for part in parts:
        whole = connections.setdefault(part.header.uid, part)
        if whole is not part and part.count:
            # A recorder that takes over may write again the last moment of the one before it.
            times, values = part.arrays()
            fresh = times > (whole.time_chunks[-1][-1] if whole.count else -np.inf)
            skip = int(fresh.argmax()) if fresh.any() else 0 if len(times) > 10 * part.header.rate else len(times)
            whole.offsets += [(at, offset, whole.count + max(n - skip, 0)) for at, offset, n in part.offsets]
            if skip < len(times):
                whole.time_chunks.append(times[skip:])
                whole.value_chunks.append(values[skip:])
                whole.count += len(times) - skip
    return [raw for raw in connections.values() if raw.count]


def _join(parts: list[RawStream]) -> tuple[Times, Samples, timeline.Indices]:
    """Return the synchronised times and the samples of all parts, and the indices at which a new connection begins."""
    filled = _connections(parts) or parts[:1]
    arrays = [raw.arrays() for raw in filled]
    synced = [
        synchronize(times, np.array(raw.offsets, dtype=float).reshape(-1, 3))
        for raw, (times, _) in zip(filled, arrays, strict=True)
    ]
    samples = np.concatenate([values for _, values in arrays]) if len(arrays) > 1 else arrays[0][1]
    return np.concatenate(synced), samples, np.cumsum([raw.count for raw in filled[:-1]], dtype=np.intp)


def _recording(raw: RawStream, times: Times, values: Samples, breaks: timeline.Indices, notes: list[str]) -> Recording:
    header, channels, excerpt = raw.header, described_channels(raw.header), None
    rate = header.rate
    if not rate and any(channel.kind in VOLTAGES for channel in channels):
        rate = usual if (usual := _usual_rate(times)) >= LOWEST_RATE else 0.0
    if raw.excerpt is not None:
        excerpt = Recording(header.name, times[: len(raw.excerpt)], raw.excerpt, channels, rate, [])
        channels = [replace(channels[column], minus=None) for column in raw.columns]
    recording = stamped(header.name, times, values, channels, rate, notes, breaks)
    return replace(recording.with_bipolar_channels(), device=header.device, excerpt=excerpt)


def _usual_rate(times: Times) -> float:
    """Estimate the sampling rate over long stretches, so that bursts and a few gaps do not affect it."""
    stride = max(len(times) // 20, 1)
    seconds = float(np.median(np.diff(times[::stride]))) if len(times) > 1 else 0.0
    return stride / seconds if seconds > 0 else 0.0


def _is_sampled_at(rate: float, times: Times) -> bool:
    """Whether a stream is really sampled at its declared rate. Some programs declare one for irregular markers."""
    return rate >= LOWEST_RATE and abs(_usual_rate(times) / rate - 1) < 0.2


def received_channels(header: StreamHeader) -> list[Channel]:
    """Return a stream's channels as a Recording of it has them, with the bipolar ones derived."""
    return with_bipolar_channels(np.zeros((0, len(header.channels))), described_channels(header))[1]
