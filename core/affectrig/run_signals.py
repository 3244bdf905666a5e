"""Gathers a run's files into Recordings on the run's clock."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from affectrig import timeline
from affectrig.channels import Channel
from affectrig.formats.video_times import frame_times
from affectrig.formats.xdf import read_xdf
from affectrig.imports import Import, imported_recordings
from affectrig.recording import Contents, Event, Recording, Times

if TYPE_CHECKING:
    from affectrig.session import Run


def read_run(run: "Run", imports: list[Import]) -> Contents:
    contents = read_xdf(run.files("streams*.xdf"))
    devices = run.info.rig.devices
    # The video files say which frames were really saved; the XDF only says which were taken.
    streams = [s for s in contents if s.device in devices and not devices[s.device].is_camera] + _cameras(run)
    events = [Event(item["time"], item["value"]) for item in run.entries("event")]
    delays = {name: delay.ms / 1000 for name, delay in run.info.delays.items()}
    streams = [replace(s.shifted(-delays.get(s.device, 0.0)), events=events) for s in streams]
    imported, notes = imported_recordings(imports, run.name)
    streams += [replace(stream, events=events) for stream in imported]
    return Contents(streams, events, run.journal_notes + contents.notes + notes)


def _cameras(run: "Run") -> list[Recording]:
    files: dict[str, list[Times]] = {}
    for path in run.files("*.mkv"):
        device, times = frame_times(path)
        if len(times):
            files.setdefault(device, []).append(times)
    cameras = []
    for device, parts in files.items():
        times = np.concatenate(parts)
        frames = np.concatenate([np.arange(len(part)) for part in parts])[:, None]
        segments = timeline.irregular_segments(times)
        rate = timeline.measured_rate(times, segments)
        cameras.append(Recording(device, times, frames, [Channel("frame", "face")], rate, segments, device=device))
    return cameras
