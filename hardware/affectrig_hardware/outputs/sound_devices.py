"""Finds the sound device that rig.yaml names."""

from typing import Any, Literal


def find_sound_device(name: str, direction: Literal["input", "output"]) -> dict[str, Any]:
    """Return PortAudio's description of the device with this name or number, or of the system's `default`.

    Raises OSError if PortAudio is missing, and ValueError or `sounddevice.PortAudioError` if the device is.
    """
    import sounddevice

    chosen = None if name.lower() == "default" else int(name) if name.isdigit() else name
    return dict(sounddevice.query_devices(chosen, direction))
