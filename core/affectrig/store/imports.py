"""Imported files. Each is kept unchanged, with a description of how to read it and how it aligns with the runs."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from affectrig.config.channel_map import map_channels
from affectrig.config.rig_file import Device
from affectrig.data.channels import VOLTAGES, Channel
from affectrig.data.plausibility import implausible_amplitudes, usual_spacing, without_units
from affectrig.data.pulses import trigger_events
from affectrig.data.recording import BadSpan, Contents, Event
from affectrig.errors import UserError
from affectrig.io.copy_names import original_files
from affectrig.io.files import copy_checked, drafted, in_written_order, sha256, unused_path
from affectrig.io.formats.reading import read_by_own_times
from affectrig.store import stored
from affectrig.store.identity import import_folders, import_name
from affectrig.store.plan import Stored
from affectrig.store.stored import STORED_FORMAT

_LAST_OLD_FORMAT = 2


class Reading(Stored):
    """The options with which a file was imported."""

    name: str
    device: Device
    rate: float | None = None
    gain: float | None = None
    spacing_mm: float | None = None


class Piece(Stored):
    """A stretch of a file that is aligned with one run.

    From `start` to `end` on the file's clock, the run's clock is `offset + slope × time`.
    """

    run: str
    start: float
    end: float
    offset: float
    slope: float = 1.0
    markers: int = 0
    residual_ms: float = 0.0
    worst_ms: float = 0.0

    def on_run(self, time: float) -> float:
        """Convert a time on the file's clock to the run's clock."""
        return self.offset + self.slope * time


class ImportInfo(Stored):
    """The contents of import.json."""

    format: int = STORED_FORMAT
    file: str
    """The main file under files/. The others are its companions."""
    hashes: dict[str, str]
    reading: Reading
    pieces: tuple[Piece, ...]


class Import:
    """One imported file with its companions, in a folder under imports/."""

    def __init__(self, folder: Path):
        self.folder = folder

    @cached_property
    def info(self) -> ImportInfo:
        """The newest description. Importing a file again with other options adds one, and keeps the older ones."""
        return stored.load(self._description_files()[-1], ImportInfo)

    def descriptions(self) -> list[ImportInfo]:
        """List all descriptions, oldest first."""
        return [stored.load(path, ImportInfo) for path in self._description_files()]

    def _description_files(self) -> list[Path]:
        return in_written_order(original_files(self.folder, "import*.json")) or [self.folder / "import.json"]

    @cached_property
    def _read(self) -> tuple[Contents, tuple[Piece, ...]]:
        info = self.info
        contents = interpret(read_by_own_times(self.folder / "files" / info.file, info.reading.rate), info.reading)
        return _from_old_format(info, contents) if info.format <= _LAST_OLD_FORMAT else (contents, info.pieces)

    @property
    def contents(self) -> Contents:
        """The file's signals and events, on the file's clock."""
        return self._read[0]

    @property
    def pieces(self) -> tuple[Piece, ...]:
        """How the clock of `contents` aligns with the runs."""
        return self._read[1]

    def save(self, info: ImportInfo, files: list[Path]) -> None:
        """Add a description. The files are copied only if they are not in the session yet."""
        self.info = info
        if self.folder.exists():
            stored.save(unused_path(self.folder / "import.json"), info)
            return
        with drafted(self.folder) as draft:
            copy_checked(files, draft / "files")
            stored.save(draft / "import.json", info)


def imports_in(session_folder: Path) -> list[Import]:
    """List a session's imports, each once."""
    return [Import(folder) for folder in sorted(import_folders(session_folder))]


def import_of(session_folder: Path, files: list[Path]) -> tuple[Import, dict[str, str]]:
    """Return the import to which these files belong by their content, whether or not it exists, and their hashes."""
    hashes = {file.name: sha256(file) for file in files}
    return Import(session_folder / "imports" / import_name(hashes)), hashes


def interpret(contents: Contents, reading: Reading) -> Contents:
    """Give a file's channels their names, kinds and units. Channel numbers continue across its streams."""
    mapped = map_channels(reading.device, [c for stream in contents for c in stream.channels], from_file=True)
    streams, events, first = [], [], 0
    for stream in contents:
        channels = _with_spacing(_within_stream(mapped, first, len(stream.channels)), reading.spacing_mm)
        first += len(channels)
        samples = stream.samples
        if reading.gain not in (None, 1):
            gains = [reading.gain if channel.kind in VOLTAGES else 1 for channel in channels]
            samples = samples / np.array(gains, np.result_type(samples, np.float32))
        bad_spans = tuple(_for_mapped_channels(span, stream.channels, channels) for span in stream.bad_spans)
        mapped_stream = replace(stream, channels=channels, samples=samples, device=reading.name, bad_spans=bad_spans)
        streams.append(mapped_stream.with_bipolar_channels())
        # The codes of the file's own trigger channels are among its events already.
        pairs = zip(stream.channels, channels, strict=True)
        declared = [new if old.kind != "trigger" else replace(new, kind="other") for old, new in pairs]
        events += trigger_events(replace(stream, channels=declared))
    return replace(contents, streams=streams).with_events(events)


def _within_stream(channels: list[Channel], first: int, count: int) -> list[Channel]:
    """Return one stream's channels, with each bipolar channel's second electrode counted from that stream's start."""
    chosen = channels[first : first + count]
    for channel in chosen:
        if channel.minus is not None and not first <= channel.minus < first + count:
            raise UserError(f"the two electrodes of {channel.name} are in different streams.", "Check their numbers.")
    return [c if c.minus is None else replace(c, minus=c.minus - first) for c in chosen]


def _for_mapped_channels(span: BadSpan, declared: list[Channel], mapped: list[Channel]) -> BadSpan:
    """Rename the channels of a bad span, and extend it to the bipolar channels that use them."""
    columns = {column for column, channel in enumerate(declared) if channel.name in span.channels}
    return span._replace(channels=tuple(c.name for n, c in enumerate(mapped) if n in columns or c.minus in columns))


def _with_spacing(channels: list[Channel], spacing_mm: float | None) -> list[Channel]:
    """Scale an fNIRS probe so that its typical source-detector distance is the given one."""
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


def _from_old_format(info: ImportInfo, contents: Contents) -> tuple[Contents, tuple[Piece, ...]]:
    """Return the contents and pieces of an import of format 1 or 2, on one clock.

    Those formats timed a file by counting samples unless its own timestamps were plain, and took haemoglobin to be in
    mol/l unless the file gave a unit.
    """
    contents, rate = _with_old_units(info, contents), info.reading.rate
    if rate and _keeps_sample_clock(info, contents):
        return _on_sample_clock(contents, rate), info.pieces
    piece, times = info.pieces[0], [stream.times for stream in contents if len(stream.times)]
    if len(info.pieces) > 1 or piece.markers or piece.offset != -piece.start or not times:
        return contents, info.pieces
    # The session was made of this file. Its trials came from the file's events, or count from its first sample.
    start, end = min(float(t.min()) for t in times), max(float(t.max()) for t in times)
    offset = piece.offset if contents.events else -start
    return contents, (piece.model_copy(update={"start": start, "end": end, "offset": offset}),)


def _keeps_sample_clock(info: ImportInfo, contents: Contents) -> bool:
    """Whether the file was aligned by markers that were timed by counting samples. That clock must then be kept."""
    has_markers = bool(contents.events) or any(piece.markers for piece in info.pieces)
    return bool(info.reading.rate) and contents.has_unusual_times and has_markers


def _on_sample_clock(contents: Contents, rate: float) -> Contents:
    stream = contents[0]
    times = np.arange(len(stream.times)) / rate
    events = [Event(float(np.interp(event.time, stream.times, times)), event.value) for event in contents.events]
    return replace(contents, streams=[replace(stream, times=times, rate=rate, events=events)], events=events, clocks=[])


def _with_old_units(info: ImportInfo, contents: Contents) -> Contents:
    streams, notes = [], list(contents.notes)
    for stream in contents:
        channels = [replace(c, unit="M") if c.kind == "fnirs" and not c.unit else c for c in stream.channels]
        stream = replace(stream, channels=channels)
        doubts = implausible_amplitudes(stream) if info.reading.gain is None else {}
        notes += [f"{info.file} has an {doubt}. Import it again with its true unit." for doubt in doubts.values()]
        streams.append(without_units(stream, list(doubts)))
    return replace(contents, streams=streams, notes=notes)
