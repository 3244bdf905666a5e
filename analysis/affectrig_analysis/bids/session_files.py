"""Writes one session's folder of a BIDS data set."""

import shutil
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from affectrig.data.channels import Channel
from affectrig.data.recording import Recording
from affectrig.io.suffixes import CLIP_SUFFIXES
from affectrig.session import Run, Session
from affectrig.store.corrections import changed_channels, correction_of, corrections_in
from affectrig.store.imports import imports_in
from affectrig.store.run_signals import recorded_streams
from affectrig_analysis.bids.behaviour import write_physiology, write_ratings
from affectrig_analysis.bids.electrodes import write_eeg, write_emg
from affectrig_analysis.bids.events import EventWriter
from affectrig_analysis.bids.files import label, write_tsv
from affectrig_analysis.bids.grid import Grid, grids
from affectrig_analysis.bids.nirs import is_exportable, write_nirs

Writer = Callable[[Path, Grid, list[Channel], dict[str, Any], str | None], tuple[Path, int]]
_WRITERS: dict[str, Writer] = {"eeg": write_eeg, "emg": write_emg, "nirs": write_nirs}


@dataclass(frozen=True)
class Disclosure:
    """What an export holds only when it is asked to."""

    typed_answers: bool = False
    dates: bool = False
    video: bool = False
    stimuli: bool = False
    roster_columns: tuple[str, ...] = ()


def _datatypes(recording: Recording) -> list[str]:
    """The folder for each channel, or '' if it is not exported."""
    has_eeg = any(channel.kind == "eeg" for channel in recording.channels)
    return [_datatype(channel, has_eeg) for channel in recording.channels]


def _datatype(channel: Channel, has_eeg: bool) -> str:
    if channel.kind in ("other", "trigger", "face"):
        return ""
    if channel.kind == "fnirs":
        return "nirs" if is_exportable(channel) else "beh"
    own = {"eeg": "eeg", "emg": "emg", "emg-envelope": "emg"} | ({"eog": "eeg"} if has_eeg else {})
    return own.get(channel.kind, "beh") if channel.microvolts else "beh"


def _corrections(run: Run) -> dict[tuple[str, str], str]:
    """What `affectrig correct` changed, by device and stream."""
    changes = {}
    for stream in recorded_streams(run) if corrections_in(run.folder) else ():
        correction = correction_of(run.folder, stream)
        if correction and (changed := changed_channels(stream.channels, list(correction.channels))):
            changes[stream.device, stream.name] = "; ".join(changed)
    return changes


class SessionWriter:
    def __init__(self, root: Path, session: Session, task: str, disclosure: Disclosure):
        self._root = root
        self._session = session
        self._task = task
        self._disclosure = disclosure
        self._prefix = f"sub-{label(session.participant)}_ses-{session.number}"
        self._folder = root.joinpath(*self._prefix.split("_"))
        self._numbers: dict[tuple[str, str], list[int]] = defaultdict(list)
        self._devices: dict[str, set[str]] = {}
        self._scans: list[dict[str, Any]] = []
        self.notes: list[str] = []
        self.corrections: list[str] = []
        """A line for each corrected device of each run."""

    def write(self) -> None:
        attempts = self._session.attempts()
        runs = [(run, own) for run in self._session.runs() if (own := [a for a in attempts if a.run == run.name])]
        recordings = {run.name: run.recordings() for run, _ in runs}
        for recording in (recording for contents in recordings.values() for recording in contents):
            for datatype in _datatypes(recording):
                self._devices.setdefault(datatype, set()).add(recording.device)
        for number, (run, own) in enumerate(runs, 1):
            events = EventWriter(self._session, own, self._disclosure.typed_answers, self._disclosure.dates)
            if not events.spans:
                continue
            start = (
                min(0.0, *(s for s, _ in events.spans)) if own[0].trial.imported else run.entries("event")[0]["time"]
            )
            stem = self._folder / "beh" / f"{self._prefix}_task-{self._task}_run-{number}"
            events.write(stem, lambda time, start=start: time - start, float("inf"), [])  # type: ignore[misc]
            write_ratings(stem, own, start)
            corrections = _corrections(run)
            for recording in recordings[run.name]:
                correction = corrections.get((recording.device, recording.name), "")
                if correction:
                    self.corrections.append(f"{self._prefix}_run-{number}, {recording.device}: {correction}.")
                self._write_recording(run, recording, events, stem, start, (number, len(runs)), correction)
            if self._disclosure.video:
                self._copy_video(run, number)
        if self._scans:
            write_tsv(self._folder / f"{self._prefix}_scans.tsv", self._scans)

    def _write_recording(
        self,
        run: Run,
        recording: Recording,
        events: EventWriter,
        beh: Path,
        start: float,
        place: tuple[int, int],
        correction: str,
    ) -> None:
        """`place` is the run's number, and how many there are."""
        datatypes = _datatypes(recording)
        corrected = {"ChannelCorrections": f"Corrected after recording: {correction}."} if correction else {}
        for datatype in filter(None, dict.fromkeys(datatypes)):
            columns = [column for column, name in enumerate(datatypes) if name == datatype]
            channels = [recording.channels[column] for column in columns]
            for grid in grids(recording, columns):
                if not any(grid.covers(*span) for span in events.spans):
                    continue
                device = label(recording.device) or datatype
                taken = self._numbers[datatype, device]
                # A run's first piece has the run's own number, so that it joins that run's other files.
                number = place[0] if place[0] not in taken else max(place[1], *taken) + 1
                taken.append(number)
                if datatype == "beh":
                    write_physiology(beh, device + f"{len(taken)}" * (len(taken) > 1), grid, channels, start, corrected)
                    self._note_misplaced(recording, channels)
                    continue
                acquisition = f"_acq-{device}" * (len(self._devices[datatype]) > 1)
                stem = self._folder / datatype / f"{self._prefix}_task-{self._task}{acquisition}_run-{number}"
                stem.parent.mkdir(parents=True, exist_ok=True)
                facts = {"TaskName": self._task, "PowerLineFrequency": run.info.rig.mains_hz} | corrected
                path, added = _WRITERS[datatype](stem, grid, channels, facts, self._reference(run, recording.device))
                padding = [*grid.padding, *[(len(grid.values), added)] * bool(added)]
                events.write(
                    stem,
                    grid.seconds,
                    len(grid.values) / grid.rate,
                    [(a / grid.rate, n / grid.rate) for a, n in padding],
                )
                self._scans.append(
                    {"filename": path.relative_to(self._folder).as_posix(), "acq_time": self._date(run, grid)}
                )

    def _note_misplaced(self, recording: Recording, channels: list[Channel]) -> None:
        for kind in {channel.kind for channel in channels} & {"eeg", "emg", "emg-envelope", "fnirs"}:
            lacking = "names such as 'S1_D1 760', or a unit" if kind == "fnirs" else "a known unit"
            self.notes.append(f"The {kind} of {recording.device} lacks {lacking}, so it is a plain table under beh/.")

    def _reference(self, run: Run, device: str) -> str | None:
        imported = {item.info.reading.name: item.info.reading.device for item in imports_in(self._session.folder)}
        settings = (run.info.rig.devices | imported).get(device)
        return settings.reference if settings else None

    def _date(self, run: Run, grid: Grid) -> str | None:
        if not (self._disclosure.dates and run.info.anchor_utc):
            return None
        began = datetime.fromisoformat(run.info.anchor_utc) + timedelta(seconds=grid.times[0] - run.info.anchor_clock)
        return began.strftime("%Y-%m-%dT%H:%M:%S.%fZ")

    def _copy_video(self, run: Run, number: int) -> None:
        folder = self._root / "sourcedata" / self._folder.relative_to(self._root)
        imported = [
            i for i in imports_in(self._session.folder) if any(piece.run == run.name for piece in i.info.pieces)
        ]
        files = (item.folder / "files" / item.info.file for item in imported)
        for place, path in enumerate((path for path in files if path.suffix.lower() in CLIP_SUFFIXES), 1):
            folder.mkdir(parents=True, exist_ok=True)  # its own name may be the participant's
            shutil.copyfile(path, folder / f"{self._prefix}_run-{number}_video{place}{path.suffix.lower()}")
        for path in run.files("*.mkv"):
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, folder / f"{self._prefix}_run-{number}_{path.name}")
