"""Writes one session's folder of a BIDS data set."""

import shutil
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from affectrig.data.channels import Channel
from affectrig.data.recording import Recording
from affectrig.io.media.streams import copy_without_sound
from affectrig.people.identifying import VIDEO, VOICE, Identifying
from affectrig.session import Run, Session
from affectrig.store.attempts import Attempt
from affectrig.store.corrections import changed_channels, correction_of, corrections_in
from affectrig.store.imports import imports_in
from affectrig.store.run_signals import recorded_streams
from affectrig_analysis.bids.events import EventWriter, write_ratings
from affectrig_analysis.bids.files import bids_label, write_tsv
from affectrig_analysis.bids.nirs import fits_snirf, write_nirs
from affectrig_analysis.bids.recordings import RegularSamples, grids, write_eeg, write_emg, write_other_signals


@dataclass(frozen=True)
class Disclosure:
    """The identifying or copyrighted material to include in an export. By default there is none."""

    typed_answers: bool = False
    dates: bool = False
    recordings: tuple[Identifying, ...] = ()
    stimuli: bool = False
    roster_columns: tuple[str, ...] = ()


@dataclass(frozen=True)
class _ExportedRun:
    """What the files of one run have in common."""

    run: Run
    number: int
    events: EventWriter
    beh_stem: Path
    start: float
    """The time on the run's clock that is 0 in the files under beh/."""


def _columns_by_datatype(recording: Recording) -> dict[str, list[int]]:
    """Sorts a recording's exported columns by BIDS data type, which is also the name of their folder."""
    has_eeg, columns = any(channel.kind == "eeg" for channel in recording.channels), defaultdict(list)
    for column, channel in enumerate(recording.channels):
        if datatype := _datatype(channel, has_eeg):
            columns[datatype].append(column)
    return columns


def _datatype(channel: Channel, has_eeg: bool) -> str | None:
    if not (folder := channel.properties.bids_folder):
        return None
    if folder == "nirs":
        return folder if fits_snirf(channel) else "beh"
    return folder if channel.microvolts and (folder != "eeg" or has_eeg) else "beh"


def _corrections(run: Run) -> dict[tuple[str, str], str]:
    """Describes what `affectrig correct` changed, by device and stream."""
    changes = {}
    for stream in recorded_streams(run) if corrections_in(run.folder) else ():
        correction = correction_of(run.folder, stream)
        if correction and (changed := changed_channels(stream.channels, list(correction.channels))):
            changes[stream.device, stream.name] = "; ".join(changed)
    return changes


class SessionWriter:
    """Writes a session's files. Afterwards, `notes` holds lines for the user and `corrections` lines for the README."""

    def __init__(self, root: Path, session: Session, task: str, disclosure: Disclosure):
        self._root = root
        self._session = session
        self._task = task
        self._disclosure = disclosure
        self._prefix = f"sub-{bids_label(session.participant)}_ses-{session.number}"
        self._folder = root.joinpath(*self._prefix.split("_"))
        self._run_count = 0
        self._used_run_numbers: dict[tuple[str, str], list[int]] = defaultdict(list)
        self._devices_by_datatype: dict[str, set[str]] = defaultdict(set)
        self._scans: list[dict[str, Any]] = []
        self.notes: list[str] = []
        self.corrections: list[str] = []

    def write(self) -> None:
        attempts: dict[str, list[Attempt]] = defaultdict(list)
        for attempt in self._session.attempts():
            attempts[attempt.run].append(attempt)
        runs = [(run, list(run.recordings())) for run in self._session.runs() if run.name in attempts]
        self._run_count = len(runs)
        for _, recordings in runs:
            for recording in recordings:
                for datatype in _columns_by_datatype(recording):
                    self._devices_by_datatype[datatype].add(recording.device)
        for number, (run, recordings) in enumerate(runs, 1):
            self._write_run(run, number, attempts[run.name], recordings)
        if self._scans:
            write_tsv(self._folder / f"{self._prefix}_scans.tsv", self._scans)

    def _write_run(self, run: Run, number: int, attempts: list[Attempt], recordings: list[Recording]) -> None:
        events = EventWriter(self._session, attempts, self._disclosure.typed_answers, self._disclosure.dates)
        if not events.spans:
            return
        is_imported = attempts[0].trial.imported
        start = min(0.0, *(onset for onset, _ in events.spans)) if is_imported else run.entries("event")[0]["time"]
        stem = self._folder / "beh" / f"{self._prefix}_task-{self._task}_run-{number}"
        events.write(stem, lambda time: time - start, float("inf"), [])
        write_ratings(stem, attempts, start)
        exported, corrections = _ExportedRun(run, number, events, stem, start), _corrections(run)
        for recording in recordings:
            sidecar = {}
            if correction := corrections.get((recording.device, recording.name)):
                self.corrections.append(f"{self._prefix}_run-{number}, {recording.device}: {correction}.")
                sidecar["ChannelCorrections"] = f"Corrected after recording: {correction}."
            for datatype, columns in _columns_by_datatype(recording).items():
                for grid in grids(recording, columns):
                    if any(grid.overlaps(*span) for span in events.spans):
                        self._write_grid(exported, recording.device, datatype, grid, sidecar)
        for kind in self._disclosure.recordings:
            self._copy_recordings(kind, run, number)
        if VOICE in self._disclosure.recordings:
            self._list_sounds(exported, recordings)

    def _write_grid(
        self, exported: _ExportedRun, device: str, datatype: str, grid: RegularSamples, sidecar: dict[str, Any]
    ) -> None:
        """Writes one data file with its metadata and events."""
        run, label = exported.run, bids_label(device) or datatype
        used = self._used_run_numbers[datatype, label]
        # A run's first file takes the run's number, so that it matches that run's other files.
        number = max(self._run_count, *used) + 1 if exported.number in used else exported.number
        used.append(number)
        if datatype == "beh":
            name = f"{label}{len(used)}" if len(used) > 1 else label
            write_other_signals(exported.beh_stem, name, grid, exported.start, sidecar)
            self._note_misplaced(device, grid.channels)
            return
        acquisition = f"_acq-{label}" if len(self._devices_by_datatype[datatype]) > 1 else ""
        stem = self._folder / datatype / f"{self._prefix}_task-{self._task}{acquisition}_run-{number}"
        stem.parent.mkdir(parents=True, exist_ok=True)
        if datatype == "nirs":
            path, appended = write_nirs(stem, grid, {"TaskName": self._task} | sidecar), 0
        else:
            sidecar = {"TaskName": self._task, "PowerLineFrequency": run.info.rig.mains_hz} | sidecar
            write = write_eeg if datatype == "eeg" else write_emg
            path, appended = write(stem, grid, sidecar, self._reference(run, device))
        padding = [*grid.padding, (len(grid.rows), appended)] if appended else grid.padding
        padded_seconds = [(first / grid.rate, count / grid.rate) for first, count in padding]
        exported.events.write(stem, grid.file_time, len(grid.rows) / grid.rate, padded_seconds)
        self._scans.append({"filename": path.relative_to(self._folder).as_posix(), "acq_time": self._date(run, grid)})

    def _note_misplaced(self, device: str, channels: list[Channel]) -> None:
        """Tells the user of channels that went under beh/ although their kind has a folder of its own."""
        for kind in {channel.kind for channel in channels} & {"eeg", "emg", "emg-envelope", "fnirs"}:
            lacking = "names such as 'S1_D1 760', or a unit" if kind == "fnirs" else "a known unit"
            self.notes.append(f"The {kind} of {device} lacks {lacking}, so it is a plain table under beh/.")

    def _reference(self, run: Run, device: str) -> str | None:
        """The reference electrode that the device's settings name."""
        imported = {item.info.reading.name: item.info.reading.device for item in imports_in(self._session.folder)}
        settings = (run.info.rig.devices | imported).get(device)
        return settings.reference if settings else None

    def _date(self, run: Run, grid: RegularSamples) -> str | None:
        """The date and time of the first sample, if they are known and may be disclosed."""
        if not (self._disclosure.dates and run.info.anchor_utc):
            return None
        began = datetime.fromisoformat(run.info.anchor_utc) + timedelta(seconds=grid.times[0] - run.info.anchor_clock)
        return began.strftime("%Y-%m-%dT%H:%M:%S.%fZ")

    def _copy_recordings(self, kind: Identifying, run: Run, number: int) -> None:
        for path, target in self._source_files(kind, run, number).items():
            target.parent.mkdir(parents=True, exist_ok=True)
            if kind is VIDEO and path.parent != run.folder and VOICE not in self._disclosure.recordings:
                copy_without_sound(path, target)
            else:
                shutil.copyfile(path, target)

    def _source_files(self, kind: Identifying, run: Run, number: int) -> dict[Path, Path]:
        """Where each video or sound goes. Imported ones are renamed, since a name may identify a person."""
        imports = [i for i in imports_in(self._session.folder) if any(piece.run == run.name for piece in i.info.pieces)]
        imported = filter(kind.includes, (item.folder / "files" / item.info.file for item in imports))
        names = {path: f"{kind.name}{index}{path.suffix.lower()}" for index, path in enumerate(imported, 1)}
        names |= {path: path.name for path in filter(kind.includes, run.files("*.*"))}
        folder = self._root / "sourcedata" / self._folder.relative_to(self._root)
        return {path: folder / f"{self._prefix}_run-{number}_{name}" for path, name in names.items()}

    def _list_sounds(self, exported: _ExportedRun, recordings: list[Recording]) -> None:
        """Writes when each sound file began, on the clock of the files under beh/."""
        targets = self._source_files(VOICE, exported.run, exported.number)
        rows = [
            {"filename": targets[path].name, "onset": r.times[row] - r.channel("sound_time")[row] - exported.start}
            for r in recordings
            for path, row in r.sounds
        ]
        if rows:
            write_tsv(next(iter(targets.values())).with_name(f"{self._prefix}_run-{exported.number}_voice.tsv"), rows)
