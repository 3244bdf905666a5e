"""The camera process. Each time the camera comes back, it begins a new file."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from queue import Empty, Full, Queue
from typing import Any

import cv2
import numpy as np

from affectrig.config.rig_file import Device
from affectrig.data.channels import Channel
from affectrig.io.files import unused_path
from affectrig.io.formats.xdf_layout import StreamHeader
from affectrig_hardware.messages import Begin, CameraIdentity, Chunk, Report, Snapshot
from affectrig_hardware.processes import Link
from affectrig_hardware.recording.video_writer import VideoWriter
from affectrig_hardware.sources.camera_identity import UNIDENTIFIED, attached_cameras, present_number
from affectrig_hardware.sources.frames import FIRST_FRAME_SECONDS, GONE_SECONDS, frames

RELEASE_SECONDS = 0.5
SNAPSHOT_SECONDS, SNAPSHOT_PIXELS = 0.3, 320
LIMIT_UNSAVED_BYTES = 500_000_000

Captured = Queue[tuple[float, Any] | None]


def serve(link: Link, name: str, device: Device, rig_folder: Path, path: Path, session_uuid: str) -> None:
    if not (begin := link.wait_for(Begin)):
        return
    camera = begin.camera
    while not link.stopping.is_set():
        if source := _source(device, camera):
            with _capturing(source, rig_folder) as captured:
                first = _next(captured, FIRST_FRAME_SECONDS)
                # Asked once it is open, because the numbers may have moved since it was looked for.
                opened = _identity(source) if first else None
                if opened and not camera:
                    camera = opened
                    link.send(camera)
                if first and opened == camera:
                    height, width = first[1].shape[:2]
                    writer = VideoWriter(unused_path(path), (width, height), device.fps, first[0], name, session_uuid)
                    with closing(writer):
                        _record(link, name, writer, first, captured)
        if not link.stopping.is_set():
            link.send(Report({name: _problem(camera, is_attached=source is not None)}))
            link.stopping.wait(0.5)


def _source(device: Device, camera: CameraIdentity | None) -> Device | None:
    """The device with the number that its camera has now, or None if that camera is not attached."""
    if camera is None or not isinstance(device.webcam, int):
        return device
    number = present_number(camera, device.webcam)
    return None if number is None else device.model_copy(update={"webcam": number})


def _identity(source: Device) -> CameraIdentity | None:
    """None for a video file or a drawing."""
    return attached_cameras().get(source.webcam, UNIDENTIFIED) if isinstance(source.webcam, int) else None


def _problem(camera: CameraIdentity | None, is_attached: bool) -> str:
    if camera == UNIDENTIFIED:
        return "the camera was lost, and the system cannot tell it from other cameras. Quit, plug it in, and resume"
    if camera and not is_attached:
        return (
            f"the camera '{camera.name}' gives no picture, and no other is taken in its place. "
            "Plug it into the same socket again, or quit and resume"
        )
    return "the camera gives no picture. Check its cable, and close other programs that use it"


@contextmanager
def _capturing(device: Device, folder: Path) -> Iterator[Captured]:
    captured: Captured = Queue(maxsize=60)
    done = threading.Event()
    # Its own thread, so that a slow encoder never delays a frame's timestamp.
    thread = threading.Thread(target=_capture, args=(device, folder, captured, done), daemon=True)
    thread.start()
    try:
        yield captured
    finally:
        done.set()
        thread.join(RELEASE_SECONDS)  # a camera cannot be opened again until it is released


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
