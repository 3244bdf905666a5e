"""Joins what a source says of its channels with what rig.yaml says."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from affectrig.channels import Channel, Kind
from affectrig.errors import UserError, suggest
from affectrig.settings.rig_file import ChannelSettings, Device

# Columns that ride along in a signal stream, such as the five of Emotiv's.
_BOOKKEEPING: dict[str, Kind] = {
    "timestamp": "other",
    "counter": "other",
    "interpolate": "other",
    "hardwaremarker": "trigger",
    "markerhardware": "trigger",
    "markers": "trigger",
    "marker": "trigger",
    "trigger": "trigger",
    "status": "trigger",
}


def column_index(key: str, names: Sequence[str]) -> int:
    """The column meant by a name, or by a number from 1."""
    lowered = [name.lower() for name in names]
    if key.isascii() and key.isdigit() and 1 <= int(key) <= len(names):
        return int(key) - 1
    if key.lower() in lowered:
        return lowered.index(key.lower())
    raise UserError(
        f"it has no channel '{key}'.",
        f"It has {len(names)}, numbered from 1. {suggest(key, filter(None, names))}",
    )


def map_channels(device: Device, declared: Sequence[Channel], signals: int | None = None) -> list[Channel]:
    """The channels as they are scored. Only the first `signals` can take the device's kind unasked."""
    names = [channel.name for channel in declared]
    listed = {column_index(key, names): settings for key, settings in device.channels.items()}
    channels = []
    for index, channel in enumerate(declared):
        label = channel.name.lower()
        settings = listed.get(index, ChannelSettings())
        # Where a map names a few muscles, the amplifier's other inputs are taken to be unconnected.
        in_use = not listed or (bool(label) and device.kind in ("eeg", "fnirs"))
        kind: Kind = device.kind or "other"
        if label in _BOOKKEEPING:
            kind = _BOOKKEEPING[label]
        elif index not in listed and not (in_use and index < (signals or len(declared))):
            kind = "other"
        kind = settings.kind or kind
        own = kind == device.kind or index in listed
        channels.append(
            Channel(
                name=settings.name or channel.name or f"ch{index + 1}",
                kind=kind,
                unit=settings.unit or (device.unit if own else None) or channel.unit,
                limits=(device.limits if own else None) or channel.limits,
                is_counter=label == "counter",
            )
        )
    for key in filter(None, (device.photodiode, device.microphone)):
        index = column_index(key, [channel.name for channel in channels])
        channels[index] = replace(channels[index], kind="other")
    scored = Counter(channel.name for channel in channels if channel.kind not in ("other", "trigger"))
    for name, count in scored.items():
        if count > 1:
            raise UserError(f"{count} of its channels are called '{name}'.", "Name them apart under 'channels'.")
    return channels
