"""Describes the simulated device that stands in for each of a rig's own."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from affectrig.data.channels import Kind, bookkeeping_kind

if TYPE_CHECKING:
    from affectrig.config.rig_file import Device

HEADSET = ("AF3", "F7", "F3", "FC5", "T7", "P7", "O1", "O2", "P8", "T8", "FC6", "F4", "F8", "AF4")
CAP = ("Fp1", "Fp2", "F3", "Fz", "F4", "C3", "Cz", "C4", "CPz", "P3", "Pz", "P4", "O1", "O2", "TP9", "TP10")
OPTODES = tuple(f"S1_D{optode} {light}" for optode in range(1, 5) for light in ("730", "ambient", "850"))
MUSCLES = ("corrugator", "zygomaticus")
SIMULATED_KINDS = ("eeg", "fnirs", "emg", "eda", "ecg", "face")
"""The kinds that are simulated without a list of channels."""
WITHOUT_A_RIG: dict[str, Kind] = {"eeg": "eeg", "fnirs": "fnirs", "emg": "emg", "camera": "face"}
"""The devices, with their kinds, of a study that describes no rig."""


def stand_in_for(device: "Device", measured: Collection[str]) -> dict[str, Any] | None:
    """The settings of a simulated device with the same kinds and channel names, or None if the rig names no kind.

    `measured` holds the channels that the study's measures name, in lower case.
    """
    if device.is_camera or device.kind == "face":
        return {"kind": "face", "simulated": True}
    needs_cap = device.simulated == "cap" or any(name.lower() in measured for name in CAP if name not in HEADSET)
    channels = _listed_channels(device)
    if not channels and device.kind in SIMULATED_KINDS:
        return {"kind": device.kind, "simulated": "cap" if needs_cap and device.kind == "eeg" else True}
    if device.kind and device.kind not in channels.values():
        usual = {"eeg": CAP if needs_cap else HEADSET, "fnirs": OPTODES, "emg": MUSCLES, "emg-envelope": MUSCLES}
        names = usual.get(device.kind, (device.kind,))
        channels = dict.fromkeys(names, device.kind) | channels
    elif device.kind == "eeg" and not device.brainflow:
        # A stream or a file may have labelled electrodes that the map leaves out.
        lacking = set(measured) - {name.lower() for name in channels}
        channels |= {name: "eeg" for name in (*CAP, *HEADSET) if name.lower() in lacking}
    listed = {number: {"name": name, "kind": kind} for number, (name, kind) in enumerate(channels.items(), 1)}
    return {"kind": device.kind, "simulated": "listed", "channels": listed} if listed else None


def _listed_channels(device: "Device") -> dict[str, str]:
    """The kind of each channel in the device's map, by the name that it would be recorded under."""
    sensors = {key.lower() for key in (device.photodiode, device.microphone) if key}
    channels: dict[str, str] = {}
    for key, settings in device.channels.items():
        name = settings.name or (f"ch{key}" if key.isdigit() else key)
        kind = settings.kind or bookkeeping_kind(key) or device.kind
        if kind:
            channels[name] = "other" if sensors & {key.lower(), name.lower()} else kind
    return channels
