"""Gathers a run's files into Recordings on the run's clock."""

from dataclasses import replace
from typing import TYPE_CHECKING

from affectrig.formats.video import read_cameras
from affectrig.formats.xdf import read_xdf
from affectrig.imports import Import, imported_recordings
from affectrig.recording import Contents, Event

if TYPE_CHECKING:
    from affectrig.session import Run


def read_run(run: "Run", imports: list[Import]) -> Contents:
    contents = read_xdf(run.files("streams*.xdf"))
    devices = run.info.rig.devices
    # The video files say which frames were really saved; the XDF only says which were taken.
    streams = [s for s in contents if s.device in devices and not devices[s.device].is_camera] + read_cameras(
        run.files("*.mkv")
    )
    events = [Event(item["time"], item["value"]) for item in run.entries("event")]
    delays = {name: delay.ms / 1000 for name, delay in run.info.delays.items()}
    streams = [replace(s.shifted(-delays.get(s.device, 0.0)), events=events) for s in streams]
    imported, notes = imported_recordings(imports, run.name)
    streams += [replace(stream, events=events) for stream in imported]
    return Contents(streams, events, run.journal_notes + contents.notes + notes)
