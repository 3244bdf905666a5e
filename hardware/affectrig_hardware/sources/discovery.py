"""Lists the devices that are attached to this machine, in the form that rig.yaml uses."""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from affectrig.config.rig_file import Network
from affectrig_hardware import lsl
from affectrig_hardware.processes import use_true_pixels

CAMERAS_TRIED = 6


def attached_screens() -> list[Any]:
    """Return the screens in PsychoPy's order: by X screen where there are several, and otherwise by monitor."""
    import pyglet

    displays = [pyglet.canvas.get_display()]
    if sys.platform == "linux":
        from pyglet.canvas.xlib import NoSuchDisplayException

        with suppress(NoSuchDisplayException):
            while True:
                displays.append(pyglet.canvas.Display(x_screen=len(displays)))
    return list(displays[0].get_screens() if len(displays) == 1 else (display.get_screens()[0] for display in displays))


def _screens() -> list[str]:
    screens = attached_screens()
    return [f"index: {i}   {s.width} × {s.height} at ({s.x}, {s.y})" for i, s in enumerate(screens)]


def _sound_devices(key: str, direction: str) -> list[str]:
    import sounddevice

    apis, default = sounddevice.query_hostapis(), sounddevice.default.device[direction]
    return [
        f'{key}: "{device["name"]}, {apis[device["hostapi"]]["name"]}"'
        + ("   (default)" if device["index"] == default else "")
        for device in sounddevice.query_devices()
        if device[f"max_{direction}_channels"]
    ]


def _streams() -> list[str]:
    return sorted(
        f'lsl: {{name: "{s.name()}", source_id: "{s.source_id()}"}}   {s.type()}, {s.channel_count()} channels, '
        f"{s.nominal_srate():g} Hz, on {s.hostname()}"
        for s in lsl.find_streams()
    )


def _ports() -> list[str]:
    from serial.tools.list_ports import comports

    return [f"serial: {port.device}   {port.description}" for port in sorted(comports())]


def _cameras() -> list[str]:
    from affectrig_hardware.sources.webcams import attached_cameras, open_webcam

    found, attached = [], attached_cameras()
    for index in sorted({*attached, *range(CAMERAS_TRIED)}):
        capture = open_webcam(index)
        works, frame = capture.read()
        capture.release()
        if works or index in attached:
            name = attached[index].name if index in attached else "unnamed"
            picture = f"{frame.shape[1]} × {frame.shape[0]}" if works else "no picture: is another program using it?"
            found.append(f"webcam: {index}   {name}, {picture}")
    return found


def discover(network: Network) -> dict[str, list[str]]:
    """Return the lines that `affectrig rig list` prints under each heading."""
    lsl.configure(network)
    use_true_pixels()
    finders: dict[str, Callable[[], list[str]]] = {
        "Screens": _screens,
        "Sound devices": lambda: _sound_devices("audio", "output"),
        "Microphones": lambda: _sound_devices("audio_input", "input"),
        "LSL streams": _streams,
        "Serial ports": _ports,
        "Cameras": _cameras,
    }
    found = {}
    for title, find in finders.items():
        try:
            found[title] = find() or ["none found"]
        except Exception as error:  # each library has its own exceptions, and a failure must not hide the other lists
            found[title] = [f"cannot be listed: {error}"]
    return found
