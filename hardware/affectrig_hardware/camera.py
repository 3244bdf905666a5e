"""The camera process. Each time the camera comes back, it begins a new file."""

import threading
from contextlib import suppress
from pathlib import Path
from queue import Empty, Full, Queue
from typing import Any

import cv2
import numpy as np

from affectrig.channels import Channel
from affectrig.files import unused_path
from affectrig.formats.xdf_layout import StreamHeader
from affectrig.settings.rig_file import Device
from affectrig_hardware.messages import Begin, Chunk, Report, Snapshot
from affectrig_hardware.processes import Link
from affectrig_hardware.sources.frames import frames
from affectrig_hardware.video_writer import VideoWriter

FIRST_FRAME_SECONDS = 10.0
GONE_SECONDS = 2.0
SNAPSHOT_SECONDS, SNAPSHOT_PIXELS = 0.3, 320
LIMIT_UNSAVED_BYTES = 500_000_000

Captured = Queue[tuple[float, Any] | None]


def serve(link: Link, name: str, device: Device, rig_folder: Path, path: Path, session_uuid: str) -> None:
    if not link.wait_for(Begin):
        return
    while not link.stopping.is_set():
        captured: Captured = Queue(maxsize=60)
        done = threading.Event()
        # Its own thread, so that a slow encoder never delays a frame's timestamp.
        threading.Thread(target=_capture, args=(device, rig_folder, captured, done), daemon=True).start()
        if first := _next(captured, FIRST_FRAME_SECONDS):
            height, width = first[1].shape[:2]
            file = unused_path(path)
            writer = VideoWriter(file, (width, height), device.fps, first[0], name, session_uuid)
            try:
                _record(link, name, writer, first, captured)
            finally:
                writer.close()
        done.set()
        if not link.stopping.is_set():
            link.send(
                Report({name: "the camera gives no picture. Check its cable, and close other programs that use it"})
            )
            link.stopping.wait(0.5)


def _capture(device: Device, folder: Path, captured: Captured, done: threading.Event) -> None:
    for stamped in frames(device, folder):
        if done.is_set():
            return
        with suppress(Full):  # the missing frame shows as a gap in the times
            captured.put_nowait(stamped)
    captured.put(None)


def _next(captured: Captured, seconds: float) -> tuple[float, Any] | None:
    try:
        return captured.get(timeout=seconds)
    except Empty:
        return None


def _record(link: Link, name: str, writer: VideoWriter, first: tuple[float, Any], captured: Captured) -> None:
    file = writer.file
    header = StreamHeader(name, "VideoFrames", 0, "int32", (Channel("frame", "face"),), file.path.name, name)
    stamped: tuple[float, Any] | None = first
    times: list[float] = []
    count, shown_at = 0, 0.0
    while stamped:
        if file.waiting_bytes < LIMIT_UNSAVED_BYTES:
            writer.add(*stamped)
            times.append(stamped[0])
            count += 1
        stamped = None if link.stopping.is_set() and captured.empty() else _next(captured, GONE_SECONDS)
        if times and (not stamped or stamped[0] - times[0] > 0.15):
            link.send(Chunk(header, np.array(times), np.arange(count - len(times), count)[:, None]))
            sights = [_snapshot(name, *stamped)] if stamped and stamped[0] - shown_at > SNAPSHOT_SECONDS else []
            link.send(Report({"disk": file.error} if file.error else {}, file.waiting_bytes, sights=[*sights]))
            times, shown_at = [], sights[0].time if sights else shown_at


def _snapshot(name: str, time: float, bgr: Any) -> Snapshot:
    step = max(bgr.shape[1] // SNAPSHOT_PIXELS, 1)
    return Snapshot(name, time, cv2.imencode(".jpg", bgr[::step, ::step], [cv2.IMWRITE_JPEG_QUALITY, 70])[1].tobytes())
