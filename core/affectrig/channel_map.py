"""Joins what a source says of its channels with what rig.yaml says."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from affectrig.channels import BOOKKEEPING, VOLTAGES, Channel, Kind
from affectrig.errors import UserError, suggest
from affectrig.settings.rig_file import ChannelSettings, Device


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


def map_channels(device: Device, declared: Sequence[Channel], from_file: bool = False) -> list[Channel]:
    """The channels as they are scored. A file's own kinds stand unless the device's leaves no room for them."""
    names = [channel.name for channel in declared]
    listed = {column_index(key, names): settings for key, settings in device.channels.items()}
    stated = {channel.kind for channel in declared if not channel.auxiliary}
    overrules = not from_file or bool(device.kind and not listed and len(stated) == 1)
    channels = []
    for index, channel in enumerate(declared):
        label = channel.name.lower()
        settings = listed.get(index, ChannelSettings())
        # Where a map names a few muscles, the amplifier's other inputs are taken to be unconnected.
        labelled = bool(label) and not from_file and device.kind in ("eeg", "fnirs")
        kind: Kind = "other"
        if label in BOOKKEEPING:
            kind = BOOKKEEPING[label]
        elif index in listed:
            kind = device.kind or channel.kind
        elif channel.auxiliary or (channel.kind != "other" and not overrules):
            kind = channel.kind
        elif not listed or labelled:
            kind = device.kind or "other"
        kind = settings.kind or kind
        # The device's unit and limits are those of its own kind, or of all its voltages if it has none.
        own = kind == device.kind or (not device.kind and kind in VOLTAGES)
        channels.append(
            replace(
                channel,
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
        if count > 1 and (not from_file or name not in names):
            raise UserError(f"{count} of its channels are called '{name}'.", "Name them apart under 'channels'.")
    return channels
