"""Identifies the attached cameras, and reads timestamped frames from a camera, a video file or a simulated face.

OpenCV knows cameras only by their numbers, which change when one of them is unplugged.
"""

import sys
import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from affectrig.config.rig_file import Device
from affectrig.io.files import typed_path
from affectrig_hardware import lsl
from affectrig_hardware.messages import DeviceIdentity

UNIDENTIFIED = DeviceIdentity("", "")
"""The identity of a camera that delivers frames although the operating system does not list it."""
LINUX_CAMERAS = Path("/sys/class/video4linux")

Frames = Iterator[tuple[float, Any]]
FIRST_FRAME_SECONDS = 10.0
DISCONNECTED_SECONDS = 2.0


def backend() -> int:
    """Return OpenCV's capture back end for this operating system. Each back end numbers the cameras differently."""
    # Windows's default back end can take many seconds to open a camera.
    return {"win32": cv2.CAP_DSHOW, "darwin": cv2.CAP_AVFOUNDATION}.get(sys.platform, cv2.CAP_V4L2)


def attached_cameras() -> dict[int, DeviceIdentity]:
    """Return the attached cameras by their current numbers. On macOS, only the main thread sees changes."""
    try:
        from cv2_enumerate_cameras import enumerate_cameras

        listed = enumerate_cameras(backend())
    except (ImportError, OSError, RuntimeError, ValueError):
        return {}  # a camera can still be recorded, but is not reopened after a disconnection
    return {
        camera.index: DeviceIdentity(camera.name or "", f"{camera.vid}:{camera.pid} {_address(camera.path or '')}")
        for camera in listed
    }


def _address(path: str) -> str:
    """Return an address that does not change when the cameras are renumbered.

    Windows and macOS provide one. On Linux the device path holds only the number, so the USB socket is used.
    """
    if not path.startswith("/dev/video"):
        return path
    entry = LINUX_CAMERAS / Path(path).name
    try:
        # One camera may have several sensors, such as a second one for infrared light.
        return f"{(entry / 'device').resolve(strict=True)} {(entry / 'index').read_text().strip()}"
    except OSError:
        return path  # a virtual camera


def current_number(camera: DeviceIdentity, usual_number: int) -> int | None:
    """Return the number that this camera has now, or None if it is not attached."""
    numbers = [number for number, attached in attached_cameras().items() if attached == camera]
    return usual_number if usual_number in numbers else next(iter(numbers), None)


def open_webcam(index: int) -> Any:
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    return cv2.VideoCapture(index, backend())


def frames(device: Device, folder: Path) -> Frames:
    """Yield each frame's arrival time and BGR image, until the camera is disconnected."""
    cv2.setNumThreads(1)
    if isinstance(device.webcam, int):
        return _webcam(device.webcam, device)
    return _paced(_video_file(typed_path(folder, device.webcam)) if device.webcam else _drawing(device))


def _webcam(index: int, device: Device) -> Frames:
    capture = open_webcam(index)
    try:
        if not capture.isOpened():
            return
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, device.size[0])
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, device.size[1])
        capture.set(cv2.CAP_PROP_FPS, device.fps)
        # DirectShow waits for the frame in retrieve(). The others wait in grab(), and then take a while to decode it.
        waits_in_retrieve = capture.getBackendName() == "DSHOW"
        # DirectShow's grab() can go on succeeding when the camera has stopped.
        deadline = lsl.now() + FIRST_FRAME_SECONDS
        while capture.grab():
            grabbed = lsl.now()
            decoded, frame = capture.retrieve()
            retrieved = lsl.now()
            if decoded:
                deadline = retrieved + DISCONNECTED_SECONDS
                yield retrieved if waits_in_retrieve else grabbed, frame
            elif retrieved > deadline:
                return
    finally:
        capture.release()


def _paced(intervals_and_frames: Frames) -> Frames:
    """Play frames back in real time. Each frame comes with the interval until the next."""
    due = lsl.now()
    for interval, frame in intervals_and_frames:
        time.sleep(max(0.0, due - lsl.now()))
        yield lsl.now(), frame
        due = max(due + interval, lsl.now() - interval)


def _video_file(path: Path) -> Frames:
    """Loop a video file for as long as it exists."""
    while (
        path.is_file()
        and (capture := cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])).isOpened()
    ):
        interval = 1 / (capture.get(cv2.CAP_PROP_FPS) or 30)
        while (read := capture.read())[0]:
            yield interval, read[1]
        capture.release()


def _drawing(device: Device) -> Frames:
    """Draw a slowly swaying cartoon face, for a simulated camera."""
    width, height = device.size
    unit, ink = height // 12, (60, 50, 45)
    wall = np.full((height, width, 3), (120, 105, 95), np.uint8)
    cv2.putText(wall, "SIMULATED", (unit // 2, unit), cv2.FONT_HERSHEY_SIMPLEX, unit / 50, (255, 255, 255), 2)
    for number in count():
        frame = wall.copy()
        x, y = width // 2 + round(unit / 4 * np.sin(number / device.fps)), height // 2
        cv2.ellipse(frame, (x, y), (3 * unit, 4 * unit), 0, 0, 360, (170, 195, 225), -1)
        cv2.ellipse(frame, (x, y + unit), (unit, unit // 2), 0, 20, 160, ink, 3)
        for side in (-1, 1):
            cv2.circle(frame, (x + side * unit, y - unit), unit // 4, ink, -1)
        yield 1 / device.fps, frame
