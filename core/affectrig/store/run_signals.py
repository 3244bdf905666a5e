"""Reads a run's recorded and imported files as Recordings on the run's clock."""

from dataclasses import replace
from pathlib import Path
from typing import Protocol

import numpy as np

from affectrig.data import timeline
from affectrig.data.recording import BadSpan, Contents, Event, Recording
from affectrig.io.formats.sound import VOICE_FILES, read_microphones
from affectrig.io.formats.video import read_cameras
from affectrig.io.formats.xdf import read_xdf
from affectrig.store.corrections import as_scored
from affectrig.store.imports import Import, Piece
from affectrig.store.journal import Entry
from affectrig.store.stored import RunInfo


class RunFiles(Protocol):
    """What this module needs of a `Run`."""

    folder: Path
    name: str

    @property
    def info(self) -> RunInfo: ...
    @property
    def journal_notes(self) -> list[str]: ...
    def entries(self, kind: str) -> list[Entry]: ...
    def files(self, pattern: str) -> list[Path]: ...


def recorded_streams(run: RunFiles) -> Contents:
    """Read the signals in a run's XDF files. Cameras are left out, since only a video shows which frames were saved."""
    contents, devices = read_xdf(run.files("streams*.xdf")), run.info.rig.devices
    return replace(contents, streams=[s for s in contents if s.device in devices and not devices[s.device].is_camera])


def read_run(run: RunFiles, imports: list[Import]) -> Contents:
    """Read all of a run's signals, with corrections applied and the devices' delays subtracted."""
    contents = recorded_streams(run)
    scored = [as_scored(run.folder, stream) for stream in contents]
    streams = [stream for stream, _ in scored] + read_cameras(run.files("*.mkv"))
    streams += read_microphones(run.files(VOICE_FILES))
    events = [Event(item["time"], item["value"]) for item in run.entries("event")]
    delays = {name: delay.ms / 1000 for name, delay in run.info.delays.items()}
    streams = [replace(s.shifted(-delays.get(s.device, 0.0)), events=events) for s in streams]
    imported, notes = _imported_recordings(imports, run.name)
    streams += [replace(stream, events=events) for stream in imported]
    notes = [
        *run.journal_notes,
        *contents.notes,
        *(note for _, stream_notes in scored for note in stream_notes),
        *notes,
    ]
    return Contents(streams, events, notes)


def _imported_recordings(imports: list[Import], run: str) -> tuple[list[Recording], list[str]]:
    """Return the parts of the imports that cover this run, and notes. The files of one device become one Recording."""
    groups: list[list[Recording]] = []
    notes = []
    for item in imports:
        info = item.info
        if any(piece.run == run for piece in info.pieces):
            contents, pieces = item.contents, [piece for piece in item.pieces if piece.run == run]
            notes += contents.notes
            delay = (info.reading.device.delay_ms or 0) / 1000
            for stream in contents:
                parts = [_on_run_clock(stream, chain, delay) for chain in _contiguous_pieces(pieces)]
                parts = [part for part in parts if len(part.times)]
                if group := next((group for group in groups if _continues(group[0], stream)), None):
                    group += parts
                elif parts:
                    groups.append(parts)
    return list(map(_joined, groups)), notes


def _continues(first: Recording, second: Recording) -> bool:
    """Whether two streams come from the same device, with the same channels and rate, and convertible units."""
    signals = [
        [(c.name, c.kind, None if c.scale or not c.properties.unit else c.unit) for c in part.channels if c.is_signal]
        for part in (first, second)
    ]
    return (
        not first.videos
        and first.device == second.device
        and signals[0] == signals[1]
        and abs(first.rate - second.rate) < 0.01 * first.rate
    )


def _contiguous_pieces(pieces: list[Piece]) -> list[list[Piece]]:
    """Group successive pieces that meet on both clocks, and so leave no gap between them."""
    chains: list[list[Piece]] = []
    for piece in pieces:
        last = chains[-1][-1] if chains else None
        if last and last.end == piece.start and abs(last.on_run(last.end) - piece.on_run(piece.start)) < 1e-6:
            chains[-1].append(piece)
        else:
            chains.append([piece])
    return chains


def _on_run_clock(stream: Recording, chain: list[Piece], delay: float) -> Recording:
    """Cut out the part of a stream that contiguous pieces cover, and convert its times to the run's clock."""
    inside = np.flatnonzero((stream.times >= chain[0].start) & (stream.times <= chain[-1].end))
    part = slice(inside[0], inside[-1] + 1) if len(inside) else slice(0, 0)
    starts = np.clip([segment.start - part.start for segment in stream.segments], 0, part.stop - part.start)
    knots = [(chain[0].start, chain[0].on_run(chain[0].start)), *((p.end, p.on_run(p.end)) for p in chain)]
    times = np.interp(stream.times[part], *np.transpose(knots)) - delay
    segments = timeline.slices(starts, len(times))
    bad_spans = []
    for span in (span for span in stream.bad_spans if span.overlaps(chain[0].start, chain[-1].end)):
        start, end = np.interp([span.start, span.end], *np.transpose(knots)) - delay
        bad_spans.append(span._replace(start=float(start), end=float(end)))
    rate, samples = stream.rate / chain[0].slope, stream.samples[part]
    return replace(stream, times=times, samples=samples, rate=rate, segments=segments, bad_spans=tuple(bad_spans))


def _joined(parts: list[Recording]) -> Recording:
    """Concatenate a device's recordings in time, with the channels that all of them have."""
    if len(parts) == 1:
        return parts[0]
    parts = sorted(parts, key=lambda part: part.times[0])
    offsets = np.cumsum([0, *(len(part.times) for part in parts)])
    starts = np.array([offset + s.start for offset, part in zip(offsets, parts, strict=False) for s in part.segments])
    # Two exports of one device may differ in their units, and in which other channels they hold.
    by_name = [{channel.name: (column, channel) for column, channel in enumerate(part.channels)} for part in parts]
    shared = [channel for channel in parts[0].channels if all(channel.name in names for names in by_name)]
    samples = [
        part.samples[:, [names[c.name][0] for c in shared]]
        * np.array([(names[c.name][1].scale or 1) / (c.scale or 1) for c in shared], np.result_type(part.samples, "f4"))
        for part, names in zip(parts, by_name, strict=True)
    ]
    # A channel that only some of the files mark as bad is bad for the duration of those files.
    bad_spans = [span for part in parts for span in part.bad_spans]
    for part in parts:
        if bad := tuple(channel.name for channel in part.channels if channel.marked_bad):
            bad_spans.append(BadSpan(float(part.times[0]), float(part.times[-1]), "BAD_channel", bad))
    shared = [replace(c, marked_bad=all(names[c.name][1].marked_bad for names in by_name)) for c in shared]
    return replace(
        parts[0],
        channels=shared,
        times=np.concatenate([part.times for part in parts]),
        samples=np.concatenate(samples),
        segments=timeline.slices(starts, offsets[-1]),
        bad_spans=tuple(bad_spans),
        sounds=tuple(
            (path, int(offset) + first)
            for offset, part in zip(offsets, parts, strict=False)
            for path, first in part.sounds
        ),
    )
