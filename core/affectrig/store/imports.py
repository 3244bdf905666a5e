"""The vendors' files in a session: kept unchanged, each with how to read it and where it lies on a run's clock."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from affectrig.config.rig_file import Device
from affectrig.data import timeline
from affectrig.data.channel_map import map_channels
from affectrig.data.channels import VOLTAGES, Channel
from affectrig.data.plausibility import usual_spacing
from affectrig.data.pulses import trigger_events
from affectrig.data.recording import BadSpan, Contents, Recording
from affectrig.errors import UserError
from affectrig.io.copy_names import own_files
from affectrig.io.files import copy_checked, drafted, in_written_order, sha256, unused_path
from affectrig.io.formats.reading import read_by_own_times
from affectrig.store import stored
from affectrig.store.identity import import_folders, import_name
from affectrig.store.import_migration import LAST_FORMAT, migrated
from affectrig.store.plan import Stored
from affectrig.store.stored import STORED_FORMAT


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
        return stored.load(self._description_files()[-1], ImportInfo)

    def descriptions(self) -> list[ImportInfo]:
        """All of them, from the oldest to the newest."""
        return [stored.load(path, ImportInfo) for path in self._description_files()]

    def _description_files(self) -> list[Path]:
        return in_written_order(own_files(self.folder, "import*.json")) or [self.folder / "import.json"]

    @cached_property
    def _read(self) -> tuple[Contents, tuple[Piece, ...]]:
        info = self.info
        contents = interpret(read_by_own_times(self.folder / "files" / info.file, info.reading.rate), info.reading)
        return migrated(info, contents) if info.format <= LAST_FORMAT else (contents, info.pieces)

    @property
    def contents(self) -> Contents:
        return self._read[0]

    @property
    def pieces(self) -> tuple[Piece, ...]:
        """On the clock of `contents`."""
        return self._read[1]

    def save(self, info: ImportInfo, files: list[Path]) -> None:
        self.info = info
        if self.folder.exists():
            stored.save(unused_path(self.folder / "import.json"), info)
            return
        with drafted(self.folder) as draft:
            copy_checked(files, draft / "files")
            stored.save(draft / "import.json", info)


def imports_in(session_folder: Path) -> list[Import]:
    return [Import(folder) for folder in sorted(import_folders(session_folder))]


def import_of(session_folder: Path, files: list[Path]) -> tuple[Import, dict[str, str]]:
    """Where these files belong, by their content, and their hashes."""
    hashes = {file.name: sha256(file) for file in files}
    return Import(session_folder / "imports" / import_name(hashes)), hashes


def interpret(contents: Contents, reading: Reading) -> Contents:
    """Gives the channels their names, kinds and units. Their numbers run on through a file's streams."""
    mapped = map_channels(reading.device, [c for stream in contents for c in stream.channels], from_file=True)
    streams, events, first = [], [], 0
    for stream in contents:
        channels = _respaced(_within_stream(mapped, first, len(stream.channels)), reading.spacing_mm)
        first += len(channels)
        samples = stream.samples
        if reading.gain not in (None, 1):
            samples = samples / [reading.gain if channel.kind in VOLTAGES else 1 for channel in channels]
        bad_spans = tuple(_for_mapped_channels(span, stream.channels, channels) for span in stream.bad_spans)
        mapped_stream = replace(stream, channels=channels, samples=samples, device=reading.name, bad_spans=bad_spans)
        streams.append(mapped_stream.with_bipolar_channels())
        # The codes of the file's own trigger channels are among its events already.
        pairs = zip(stream.channels, channels, strict=True)
        declared = [new if old.kind != "trigger" else replace(new, kind="other") for old, new in pairs]
        events += trigger_events(replace(stream, channels=declared))
    return replace(contents, streams=streams).with_events(events)


def _within_stream(channels: list[Channel], first: int, count: int) -> list[Channel]:
    """One stream's channels, with each bipolar one's second electrode counted from the stream's first column."""
    chosen = channels[first : first + count]
    for channel in chosen:
        if channel.minus is not None and not first <= channel.minus < first + count:
            raise UserError(f"the two electrodes of {channel.name} are in different streams.", "Check their numbers.")
    return [c if c.minus is None else replace(c, minus=c.minus - first) for c in chosen]


def _for_mapped_channels(span: BadSpan, declared: list[Channel], mapped: list[Channel]) -> BadSpan:
    columns = {column for column, channel in enumerate(declared) if channel.name in span.channels}
    return span._replace(channels=tuple(c.name for n, c in enumerate(mapped) if n in columns or c.minus in columns))


def _respaced(channels: list[Channel], spacing_mm: float | None) -> list[Channel]:
    """Scales the probe so that its usual distance from source to detector is the given one."""
    if not spacing_mm:
        return channels
    factor = spacing_mm / (usual_spacing(channels) or spacing_mm)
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
        if any(piece.run == run for piece in info.pieces):
            contents, pieces = item.contents, [piece for piece in item.pieces if piece.run == run]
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
    bad_spans = []
    for span in (span for span in stream.bad_spans if span.overlaps(chain[0].start, chain[-1].end)):
        start, end = np.interp([span.start, span.end], *np.transpose(knots)) - delay
        bad_spans.append(span._replace(start=float(start), end=float(end)))
    rate, samples = stream.rate / chain[0].slope, stream.samples[part]
    return replace(stream, times=times, samples=samples, rate=rate, segments=segments, bad_spans=tuple(bad_spans))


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
        part.samples[:, [names[c.name][0] for c in shared]] * [_factor(names[c.name][1]) / _factor(c) for c in shared]
        for part, names in zip(parts, by_name, strict=True)
    ]
    # A channel that only some of the files mark as bad is so for their time.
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
    )


def _factor(channel: Channel) -> float:
    """To the unit in which its kind is scored."""
    factors = {"eda": channel.microsiemens, "fnirs": channel.micromolar}
    return (channel.microvolts if channel.kind in VOLTAGES else factors.get(channel.kind)) or 1
