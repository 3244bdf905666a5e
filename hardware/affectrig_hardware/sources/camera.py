"""The process that records one camera. It starts a new video file each time the camera is reconnected."""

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
from affectrig_hardware.messages import Begin, Chunk, DeviceIdentity, Frame, Report, SignalPreview, Snapshot
from affectrig_hardware.processes import Link
from affectrig_hardware.sources.video_writer import VideoWriter
from affectrig_hardware.sources.webcams import (
    DISCONNECTED_SECONDS,
    FIRST_FRAME_SECONDS,
    UNIDENTIFIED,
    attached_cameras,
    current_number,
    frames,
)

RELEASE_SECONDS = 0.5
TRACKED_SECONDS = 0.09
SNAPSHOT_SECONDS, SNAPSHOT_PIXELS = 0.3, 320
LIMIT_UNSAVED_BYTES = 500_000_000

FrameQueue = Queue[tuple[float, Any] | None]
"""A queue of (time, image) pairs. None marks the end."""


def serve(
    link: Link, name: str, device: Device, rig_folder: Path, path: Path, session_uuid: str, is_tracked: bool = False
) -> None:
    """Record the camera until told to stop. After a disconnection, wait for the same camera to return.

    If it `is_tracked`, some frames also go to the live estimate.
    """
    if not (begin := link.wait_for(Begin)):
        return
    camera = begin.device
    while not link.stopping.is_set():
        if source := _source(device, camera):
            with _capturing(source, rig_folder) as captured:
                first = _next_frame(captured, FIRST_FRAME_SECONDS)
                # Identify it after opening, because the cameras may have been renumbered in the meantime.
                opened = _identity(source) if first else None
                if opened and not camera:
                    camera = opened
                    link.send(camera)
                if first and opened == camera:
                    height, width = first[1].shape[:2]
                    writer = VideoWriter(unused_path(path), (width, height), device.fps, first[0], name, session_uuid)
                    with closing(writer):
                        _record(link, name, writer, first, captured, is_tracked)
        if not link.stopping.is_set():
            link.send(Report({name: _problem(camera, is_attached=source is not None)}))
            link.stopping.wait(0.5)


def _source(device: Device, camera: DeviceIdentity | None) -> Device | None:
    """Return the device with its camera's current number, or None if that camera is not attached."""
    if camera is None or not isinstance(device.webcam, int):
        return device
    number = current_number(camera, device.webcam)
    return None if number is None else device.model_copy(update={"webcam": number})


def _identity(source: Device) -> DeviceIdentity | None:
    """Identify the camera at the device's number. A video file or a simulated camera has no identity."""
    return attached_cameras().get(source.webcam, UNIDENTIFIED) if isinstance(source.webcam, int) else None


def _problem(camera: DeviceIdentity | None, is_attached: bool) -> str:
    """Return the alarm text for a camera that delivers no frames."""
    if camera == UNIDENTIFIED:
        return "the camera was lost, and the system cannot tell it from other cameras. Quit, plug it in, and resume"
    if camera and not is_attached:
        return (
            f"the camera '{camera.name}' gives no picture, and no other is taken in its place. "
            "Plug it into the same socket again, or quit and resume"
        )
    return "the camera gives no picture. Check its cable, and close other programs that use it"


@contextmanager
def _capturing(device: Device, folder: Path) -> Iterator[FrameQueue]:
    captured: FrameQueue = Queue(maxsize=60)
    done = threading.Event()
    # Frames are captured in a separate thread, so that a slow encoder never delays their timestamps.
    thread = threading.Thread(target=_capture, args=(device, folder, captured, done), daemon=True)
    thread.start()
    try:
        yield captured
    finally:
        done.set()
        thread.join(RELEASE_SECONDS)  # a camera cannot be opened again until it is released


def _capture(device: Device, folder: Path, captured: FrameQueue, done: threading.Event) -> None:
    for frame in frames(device, folder):
        if done.is_set():
            return
        with suppress(Full):  # the missing frame shows as a gap in the times
            captured.put_nowait(frame)
    captured.put(None)


def _next_frame(captured: FrameQueue, seconds: float) -> tuple[float, Any] | None:
    try:
        return captured.get(timeout=seconds)
    except Empty:
        return None


def _record(
    link: Link, name: str, writer: VideoWriter, first: tuple[float, Any], captured: FrameQueue, is_tracked: bool
) -> None:
    """Encode frames until they stop. Send their times to the recorder, and snapshots to the console."""
    file = writer.file
    header = StreamHeader(name, "VideoFrames", 0, "int32", (Channel("frame", "face"),), file.path.name, name)
    frame: tuple[float, Any] | None = first
    times: list[float] = []
    count, snapshot_at, tracked_at = 0, 0.0, 0.0
    while frame:
        if is_tracked and frame[0] - tracked_at >= TRACKED_SECONDS and link.waiting < 5:
            link.send(Frame(*frame))
            tracked_at = frame[0]
        if file.waiting_bytes < LIMIT_UNSAVED_BYTES:
            writer.add(*frame)
            times.append(frame[0])
            count += 1
        frame = None if link.stopping.is_set() and captured.empty() else _next_frame(captured, DISCONNECTED_SECONDS)
        if times and (not frame or frame[0] - times[0] > 0.15):
            link.send(Chunk(header, np.array(times), np.arange(count - len(times), count)[:, None]))
            previews: list[SignalPreview | Snapshot] = []
            if frame and frame[0] - snapshot_at > SNAPSHOT_SECONDS:
                previews, snapshot_at = [_snapshot(name, *frame)], frame[0]
            link.send(Report({"disk": file.error} if file.error else {}, file.waiting_bytes, previews=previews))
            times = []


def _snapshot(name: str, time: float, bgr: Any) -> Snapshot:
    step = max(bgr.shape[1] // SNAPSHOT_PIXELS, 1)
    return Snapshot(name, time, cv2.imencode(".jpg", bgr[::step, ::step], [cv2.IMWRITE_JPEG_QUALITY, 70])[1].tobytes())
