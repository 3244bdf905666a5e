"""The vendors' files in a session: kept unchanged, each with how to read it and where it lies on a run's clock."""

import hashlib
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from affectrig import stored, timeline
from affectrig.channel_map import map_channels
from affectrig.channels import VOLTAGES, Channel
from affectrig.files import copy_checked, drafted, in_written_order, sha256, unused_path
from affectrig.formats.reading import read
from affectrig.plan import Stored
from affectrig.recording import Contents, Recording
from affectrig.settings.rig_file import Device
from affectrig.stored import STORED_FORMAT


class Reading(Stored):
    """What the user said of the file."""

    name: str
    device: Device
    rate: float | None = None
    gain: float | None = None
    spacing_mm: float | None = None


class Piece(Stored):
    """From `start` to `end` on the file's clock, the run's clock is `offset + slope × time`."""

    run: str
    start: float
    end: float
    offset: float
    slope: float = 1.0
    markers: int = 0
    residual_ms: float = 0.0
    worst_ms: float = 0.0

    def on_run(self, time: float) -> float:
        return self.offset + self.slope * time


class ImportInfo(Stored):
    format: int = STORED_FORMAT
    file: str
    """The one to open, under files/."""
    hashes: dict[str, str]
    reading: Reading
    pieces: tuple[Piece, ...]


class Import:
    def __init__(self, folder: Path):
        self.folder = folder

    @cached_property
    def info(self) -> ImportInfo:
        """The newest: importing a file again with other options adds a description, and removes none."""
        versions = in_written_order(self.folder.glob("import*.json"))
        return stored.load(versions[-1] if versions else self.folder / "import.json", ImportInfo)

    @cached_property
    def contents(self) -> Contents:
        info = self.info
        return interpret(read(self.folder / "files" / info.file, info.reading.rate), info.reading)

    def save(self, info: ImportInfo, files: list[Path]) -> None:
        self.info = info
        if self.folder.exists():
            stored.save(unused_path(self.folder / "import.json"), info)
            return
        with drafted(self.folder) as draft:
            copy_checked(files, draft / "files")
            stored.save(draft / "import.json", info)


def imports_in(session_folder: Path) -> list[Import]:
    return [Import(folder) for folder in sorted(session_folder.glob("imports/[!.]*")) if folder.is_dir()]


def import_of(session_folder: Path, files: list[Path]) -> tuple[Import, dict[str, str]]:
    """Where these files belong, by their content, and their hashes."""
    hashes = {file.name: sha256(file) for file in files}
    name = hashlib.sha256("".join(sorted(hashes.values())).encode()).hexdigest()[:12]
    return Import(session_folder / "imports" / name), hashes


def interpret(contents: Contents, reading: Reading) -> Contents:
    """Gives the channels their names, kinds and units. Their numbers run on through a file's streams."""
    mapped = iter(map_channels(reading.device, [c for stream in contents for c in stream.channels], from_file=True))
    streams = []
    for stream in contents:
        channels = _respaced([next(mapped) for _ in stream.channels], reading.spacing_mm)
        samples = stream.samples
        if reading.gain not in (None, 1):
            samples = samples / [reading.gain if channel.kind in VOLTAGES else 1 for channel in channels]
        streams.append(replace(stream, channels=channels, samples=samples, device=reading.name))
    return replace(contents, streams=streams)


def _respaced(channels: list[Channel], spacing_mm: float | None) -> list[Channel]:
    """Scales the probe so that its median distance from source to detector is the given one."""
    known = [channel.spacing_mm for channel in channels if channel.spacing_mm]
    if not spacing_mm:
        return channels
    factor = spacing_mm / float(np.median(known)) if known else 1.0
    return [
        replace(
            channel,
            spacing_mm=channel.spacing_mm * factor if channel.spacing_mm else spacing_mm,
            optodes_mm=channel.optodes_mm and tuple(place * factor for place in channel.optodes_mm),
        )
        if channel.kind == "fnirs"
        else channel
        for channel in channels
    ]


def imported_recordings(imports: list[Import], run: str) -> tuple[list[Recording], list[str]]:
    """What the session's imports hold of this run, on its clock. A device's files become one Recording."""
    groups: list[list[Recording]] = []
    notes = []
    for item in imports:
        info = item.info
        if pieces := [piece for piece in info.pieces if piece.run == run]:
            contents = item.contents
            notes += contents.notes
            delay = (info.reading.device.delay_ms or 0) / 1000
            for stream in contents:
                parts = [part for chain in _chains(pieces) if len((part := _on_run_clock(stream, chain, delay)).times)]
                if group := next((group for group in groups if _continues(group[0], stream)), None):
                    group += parts
                elif parts:
                    groups.append(parts)
    return list(map(_joined, groups)), notes


def _continues(first: Recording, second: Recording) -> bool:
    signals = [[(c.name, c.kind) for c in part.channels if c.is_signal] for part in (first, second)]
    return (
        not first.videos
        and first.device == second.device
        and signals[0] == signals[1]
        and abs(first.rate - second.rate) < 0.01 * first.rate
    )


def _chains(pieces: list[Piece]) -> list[list[Piece]]:
    """Pieces that meet on both clocks leave no gap."""
    chains: list[list[Piece]] = []
    for piece in pieces:
        last = chains[-1][-1] if chains else None
        meets = last and last.end == piece.start and abs(last.on_run(last.end) - piece.on_run(piece.start)) < 1e-6
        chains[-1:] = [[*chains[-1], piece]] if meets else [*chains[-1:], [piece]]
    return chains


def _on_run_clock(stream: Recording, chain: list[Piece], delay: float) -> Recording:
    inside = np.flatnonzero((stream.times >= chain[0].start) & (stream.times <= chain[-1].end))
    part = slice(inside[0], inside[-1] + 1) if len(inside) else slice(0, 0)
    starts = np.clip([segment.start - part.start for segment in stream.segments], 0, part.stop - part.start)
    knots = [(chain[0].start, chain[0].on_run(chain[0].start)), *((p.end, p.on_run(p.end)) for p in chain)]
    times = np.interp(stream.times[part], *np.transpose(knots)) - delay
    segments = timeline.slices(starts, len(times))
    return replace(
        stream, times=times, samples=stream.samples[part], rate=stream.rate / chain[0].slope, segments=segments
    )


def _joined(parts: list[Recording]) -> Recording:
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
        * [(names[c.name][1].microvolts or 1) / (c.microvolts or 1) if c.kind in VOLTAGES else 1 for c in shared]
        for part, names in zip(parts, by_name, strict=True)
    ]
    return replace(
        parts[0],
        channels=shared,
        times=np.concatenate([part.times for part in parts]),
        samples=np.concatenate(samples),
        segments=timeline.slices(starts, offsets[-1]),
    )
