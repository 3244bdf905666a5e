"""Gathers a run's files into Recordings on the run's clock."""

from dataclasses import replace
from typing import TYPE_CHECKING

from affectrig.data.recording import Contents, Event
from affectrig.io.formats.video import read_cameras
from affectrig.io.formats.xdf import read_xdf
from affectrig.store.corrections import as_scored
from affectrig.store.imports import Import, imported_recordings

if TYPE_CHECKING:
    from affectrig.session import Run


def recorded_streams(run: "Run") -> Contents:
    """The devices' signals in its XDF. That says which frames a camera took, but only the video which were saved."""
    contents, devices = read_xdf(run.files("streams*.xdf")), run.info.rig.devices
    return replace(contents, streams=[s for s in contents if s.device in devices and not devices[s.device].is_camera])


def read_run(run: "Run", imports: list[Import]) -> Contents:
    contents = recorded_streams(run)
    scored = [as_scored(run.folder, stream) for stream in contents]
    streams = [stream for stream, _ in scored] + read_cameras(run.files("*.mkv"))
    events = [Event(item["time"], item["value"]) for item in run.entries("event")]
    delays = {name: delay.ms / 1000 for name, delay in run.info.delays.items()}
    streams = [replace(s.shifted(-delays.get(s.device, 0.0)), events=events) for s in streams]
    imported, notes = imported_recordings(imports, run.name)
    streams += [replace(stream, events=events) for stream in imported]
    notes = [*run.journal_notes, *contents.notes, *(note for _, own in scored for note in own), *notes]
    return Contents(streams, events, notes)
