"""Loads a rig file, and refuses the keys that would have no effect where they stand.

The Rig model cannot check this itself, because the rig that is stored with each run lists every key.
"""

from collections.abc import Iterator
from pathlib import Path

from affectrig.config.base import Settings
from affectrig.config.rig_file import Board, Device, Rig, Trigger
from affectrig.config.yaml_file import YamlFile
from affectrig.data.channels import VOLTAGES
from affectrig.errors import FaultList

_SIGNAL_KEYS = ("channels", "unit", "limits", "reference", "photodiode", "microphone")
_BOARD_KEYS = ("serial_port", "mac_address", "ip_address", "ip_port", "serial_number", "other_info")
# The keys that BrainFlow's driver reads, by a part of the board's name. The first match counts.
_READ_BY_BOARD = {
    "SYNTHETIC": (),
    "_WIFI_": ("ip_address", "ip_port"),
    "CYTON": ("serial_port",),
    "GANGLION_NATIVE": ("mac_address", "serial_number", "other_info"),
    "GANGLION": ("serial_port", "mac_address", "other_info"),
    "_BLED_": ("serial_port", "mac_address", "serial_number", "other_info"),
    "MUSE": ("mac_address", "serial_number", "other_info"),
    "CALLIBRI": ("serial_number", "other_info"),
    **dict.fromkeys(("EMOTIBIT", "GALEA"), ("ip_address", "serial_number")),
    **dict.fromkeys(("FREEEEG", "IRONBCI", "NEUROPAWN", "PIEEG", "SHIMMER"), ("serial_port",)),
    **dict.fromkeys(("ANT_NEURO", "BRAINBIT", "UNICORN"), ("serial_number",)),
    **dict.fromkeys(("CROWN", "NOTION"), ("ip_port", "serial_number")),
    **dict.fromkeys(("AAVAA", "BRAINALIVE"), ("mac_address", "serial_number")),
    **dict.fromkeys(("ENOPHONE", "EXPLORE"), ("mac_address", "ip_port")),
    "BIOLISTENER": ("ip_address", "ip_port"),
}


def load_rig(path: Path) -> Rig:
    """Read a rig file. Raises UserError with every key that is wrong, or that would be ignored."""
    file, faults = YamlFile(path), FaultList()
    rig = file.load(Rig)

    def refuse(place: tuple[str | int, ...], settings: Settings, reasons: dict[str, str]) -> None:
        for key, reason in reasons.items():
            if key in settings.model_fields_set and getattr(settings, key) not in ("", (), {}):
                faults.add(file.error((*place, key), f"'{key}' has no effect here, because {reason}.", "Remove it."))

    for name, device in rig.devices.items():
        refuse(("devices", name), device, _unused_by_device(device))
        if device.brainflow:
            refuse(("devices", name, "brainflow"), device.brainflow, _unused_by_board(device.brainflow))
        for key, cause, remedy in _contradictions(device):
            faults.add(file.error(("devices", name, key), cause, remedy))
    for number, trigger in enumerate(rig.triggers):
        refuse(("triggers", number), trigger, _unused_by_trigger(trigger))
    faults.raise_any()
    return rig


def _unused_by_device(device: Device) -> dict[str, str]:
    """Return the keys that this device would ignore, each with the reason."""
    reasons = {}
    kinds = {device.kind, *(channel.kind for channel in device.channels.values())}
    if not device.lsl:
        reasons["clock"] = "only a device with the source 'lsl' has a choice of clocks"
    if device.file:
        reasons |= dict.fromkeys(("photodiode", "microphone"), "'rig test' cannot see another program's file")
    # A file may state kinds that the rig does not.
    if not device.file or device.kind:
        if kinds.isdisjoint(("eeg", "emg", "emg-envelope")):
            reasons["reference"] = "it is exported only for EEG and EMG"
        if not device.kind and kinds.isdisjoint(VOLTAGES):
            reasons |= dict.fromkeys(("unit", "limits"), "a device without a 'kind' gives it to its voltages only")
    if device.is_camera:
        reasons |= dict.fromkeys(_SIGNAL_KEYS, "a camera has no channels")
    else:
        reasons |= dict.fromkeys(("size", "fps"), "this device is not a camera")
    if device.is_microphone:
        reasons |= dict.fromkeys(_SIGNAL_KEYS, "a microphone has no channels")
    else:
        reasons["record"] = "this device is not a microphone"
    if isinstance(device.webcam, str):
        reasons |= dict.fromkeys(("size", "fps"), "a video file plays at its own size and rate")
    return reasons


def _contradictions(device: Device) -> Iterator[tuple[str, str, str]]:
    """Yield a key, a cause and a remedy for each setting that contradicts another."""
    if device.is_camera and device.kind not in (None, "face"):
        yield "kind", f"a camera cannot record {device.kind}.", "Write 'kind: face'."
    if device.is_microphone and device.kind not in (None, "voice"):
        yield "kind", f"a microphone cannot record {device.kind}.", "Write 'kind: voice'."
    if "voice" in (device.kind, *(c.kind for c in device.channels.values())) and not (
        device.is_microphone or device.file
    ):
        yield "kind", "a voice is recorded only from a sound device.", "Give 'audio_input: default' as its source."
    if device.simulated == "cap" and device.kind != "eeg":
        yield "simulated", "only EEG can be simulated as a cap.", "Write 'simulated: true'."
    if device.limits and device.limits[0] >= device.limits[1]:
        yield "limits", "the limits must run from low to high.", "Give the lower one first."


def _unused_by_board(board: Board) -> dict[str, str]:
    read = next((keys for part, keys in _READ_BY_BOARD.items() if part in board.board), _BOARD_KEYS)
    reason = f"BrainFlow's {board.board} takes {'only ' + ', '.join(read) if read else 'no address'}"
    return {key: reason for key in _BOARD_KEYS if key not in read}


def _unused_by_trigger(trigger: Trigger) -> dict[str, str]:
    if not trigger.lsl:
        return {}
    reasons = dict.fromkeys(("box", "baud", "reset", "pulse_ms"), "this trigger is an LSL stream, not a serial port")
    if trigger.lsl == "events":
        reasons["mask"] = "this stream carries the events' names, not their codes"
    return reasons
