"""Tells cameras apart. OpenCV knows them only by numbers, which move up when one is unplugged."""

import sys
from pathlib import Path

import cv2

from affectrig_hardware.messages import CameraIdentity

UNIDENTIFIED = CameraIdentity("", "")
"""Stands for a camera that gives pictures although the system does not list it."""
LINUX_CAMERAS = Path("/sys/class/video4linux")


def backend() -> int:
    """OpenCV's back end for this system. Each one numbers the cameras in its own way."""
    # Windows's default back end can take many seconds to open a camera.
    return {"win32": cv2.CAP_DSHOW, "darwin": cv2.CAP_AVFOUNDATION}.get(sys.platform, cv2.CAP_V4L2)


def attached_cameras() -> dict[int, CameraIdentity]:
    """The cameras by their present numbers. On macOS only the main thread sees a change."""
    try:
        from cv2_enumerate_cameras import enumerate_cameras

        listed = enumerate_cameras(backend())
    except (ImportError, OSError, RuntimeError, ValueError):
        return {}  # a camera can still be recorded, but it is not taken again after a loss
    return {
        camera.index: CameraIdentity(camera.name or "", f"{camera.vid}:{camera.pid} {_address(camera.path or '')}")
        for camera in listed
    }


def _address(path: str) -> str:
    """Windows and macOS give a lasting address. On Linux the path is only the number, so the USB socket is used."""
    if not path.startswith("/dev/video"):
        return path
    entry = LINUX_CAMERAS / Path(path).name
    try:
        # One camera may have several sensors, such as a second one for infrared light.
        return f"{(entry / 'device').resolve(strict=True)} {(entry / 'index').read_text().strip()}"
    except OSError:
        return path  # a virtual camera


def present_number(camera: CameraIdentity, usual_number: int) -> int | None:
    """The number that this camera has now, or None if it is not attached."""
    numbers = [number for number, attached in attached_cameras().items() if attached == camera]
    return usual_number if usual_number in numbers else next(iter(numbers), None)
