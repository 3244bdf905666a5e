"""Applies the channel map of rig.yaml or `import --channels` to the channels that a device or a file declares."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from affectrig.config.rig_file import ChannelSettings, Device
from affectrig.data.channels import KINDS, LIGHT_UNITS, VOLTAGES, Channel, Kind, bookkeeping_kind
from affectrig.data.electrodes import is_same_electrode, is_site, other_sensor, with_standard_names
from affectrig.data.optodes import has_optode_name, is_haemoglobin
from affectrig.errors import UserError, suggest


def parse_kind(text: str) -> Kind:
    for kind in KINDS:
        if kind == text.lower():
            return kind
    raise UserError(f"there is no kind '{text}'.", suggest(text, KINDS))


def parse_channel_map(text: str) -> dict[str, ChannelSettings]:
    """Parse the text of --channels, such as '4=corrugator,1=palm:eda:uS'."""
    channels = {}
    for item in filter(str.strip, text.replace(";", ",").split(",")):
        column, equals, meaning = (part.strip() for part in item.rpartition("="))
        name, kind, unit, *rest = [*map(str.strip, meaning.split(":")), "", ""]
        if not (equals and column) or any(rest) or column in channels:
            raise UserError(f"--channels cannot take '{item}'.", "Write 4=corrugator, or 1=palm:eda:uS, once for each.")
        channels[column] = ChannelSettings(
            name=name or None, kind=parse_kind(kind) if kind else None, unit=unit or None
        )
    return channels


def column_index(key: str, names: Sequence[str]) -> int:
    """Return the index of the column that a name, or a number from 1, refers to."""
    if (column := _find_column(key, [Channel(name) for name in names])) is None:
        raise _no_such_channel(key, names)
    return column


def _find_column(key: str, channels: Sequence[Channel]) -> int | None:
    if key.isascii() and key.isdigit() and 1 <= int(key) <= len(channels):
        return int(key) - 1
    for matches in (
        (channel.name.lower() == key.lower() for channel in channels),
        (channel.label.lower() == key.lower() or is_same_electrode(channel.name, key) for channel in channels),
    ):
        if key and (columns := [column for column, is_match in enumerate(matches) if is_match]):
            return columns[0]
    return None


def _no_such_channel(key: str, names: Sequence[str]) -> UserError:
    return UserError(
        f"it has no channel '{key}'.", f"It has {len(names)}, numbered from 1. {suggest(key, filter(None, names))}"
    )


def _electrodes(key: str, channels: Sequence[Channel]) -> tuple[int, int | None]:
    """Return the column that a key of the map names and, for a bipolar key such as EXG1-EXG2, the one to subtract."""
    if (column := _find_column(key, channels)) is not None:
        return column, None
    for place in (place for place, character in enumerate(key) if character == "-"):
        first, second = (_find_column(part.strip(), channels) for part in (key[:place], key[place + 1 :]))
        if first is not None and second is not None and first != second:
            return first, second
    raise _no_such_channel(key, [channel.name for channel in channels])


def map_channels(device: Device, declared: Sequence[Channel], from_file: bool = False) -> list[Channel]:
    """Return the channels as they are scored. What a file states of a channel holds unless the map overrides it."""
    listed: dict[int, ChannelSettings] = {}
    subtracted: dict[int, int] = {}
    for key, settings in device.channels.items():
        column, second = _electrodes(key, declared)
        if column in listed and (second is not None or column in subtracted):
            raise UserError(f"'{key}' begins with an electrode that is listed already.", "Swap its two electrodes.")
        listed[column] = settings
        if second is not None:
            subtracted[column] = second
    kinds = _kinds(device, declared, listed, from_file)
    for second in set(subtracted.values()) - listed.keys():
        kinds[second] = kinds[second] if kinds[second] == "eeg" and is_site(declared[second].name) else "other"
    channels = [
        replace(
            channel,
            name=listed.get(column, ChannelSettings()).name or channel.name or f"ch{column + 1}",
            kind=kinds[column],
            is_counter=channel.name.lower() == "counter",
        )
        for column, channel in enumerate(declared)
    ]
    channels = _with_device_units(device, channels, from_file)
    for column, settings in listed.items():
        channels[column] = replace(channels[column], unit=settings.unit or channels[column].unit)
    for column, second in subtracted.items():
        channels[column] = _bipolar(channels[column], declared[column], declared[second], second)
    for key in filter(None, (device.photodiode, device.microphone)):
        column = column_index(key, [channel.name for channel in channels])
        channels[column] = replace(channels[column], kind="other")
    _require_distinct_names(channels, {channel.name for channel in declared} if from_file else set())
    if not from_file and device.kind not in (None, "other", "trigger", *(channel.kind for channel in channels)):
        raise UserError(f"none of its channels is {device.kind}.", "Check its kind, or name one under 'channels'.")
    return with_standard_names(channels)


def _bipolar(channel: Channel, first: Channel, second: Channel, minus: int) -> Channel:
    if (first.microvolts or first.unit) != (second.microvolts or second.unit):
        raise UserError(f"the two electrodes of {channel.name} are in different units.", "Check their numbers.")
    return replace(channel, minus=minus, unreferenced=False, marked_bad=first.marked_bad or second.marked_bad)


def _require_distinct_names(channels: Sequence[Channel], allowed_twice: set[str]) -> None:
    for name, count in Counter(channel.name for channel in channels if channel.is_signal).items():
        if count > 1 and name not in allowed_twice:
            raise UserError(f"{count} of its channels are called '{name}'.", "Name them apart under 'channels'.")


def _kinds(
    device: Device, declared: Sequence[Channel], listed: dict[int, ChannelSettings], from_file: bool
) -> list[Kind]:
    """Decide each channel's kind."""
    # Some programs declare every channel as EEG. Declared kinds are believed only if the device's own is among them.
    tells_kinds = any(channel.kind == device.kind for channel in declared) and (not from_file or device.kind == "eda")
    kinds = []
    for column, channel in enumerate(declared):
        kind = _kind(device, channel, listed.get(column), bool(listed), from_file)
        kinds.append(channel.kind if tells_kinds and kind == device.kind and column not in listed else kind)
    # A map selects among the optode pairs that the vendor labelled. With no map, the unit selects light or haemoglobin.
    labelled = [n for n, channel in enumerate(declared) if channel.label and kinds[n] == "fnirs" and n not in listed]
    if any(kinds[column] == "fnirs" for column in listed):
        unused = labelled
    else:
        wants_haemoglobin = bool(Channel("", unit=device.unit or "").micromolar)
        unused = [column for column in labelled if is_haemoglobin(declared[column]) != wants_haemoglobin]
        unused = unused if len(unused) < len(labelled) else []
    for column in unused:
        kinds[column] = "other"
    return kinds


def _kind(device: Device, channel: Channel, settings: ChannelSettings | None, has_map: bool, from_file: bool) -> Kind:
    if settings and settings.kind:
        return settings.kind
    if kind := bookkeeping_kind(channel.name):
        return kind
    if settings:
        return device.kind or channel.kind
    if channel.auxiliary or (from_file and channel.kind != "other"):
        return channel.kind
    if device.kind == "eeg" and channel.kind in ("eeg", "other") and (kind := other_sensor(channel.name)):
        return kind
    if from_file and device.kind in VOLTAGES and channel.unit and not channel.microvolts:
        return "other"
    # Where a map names a few muscles, the amplifier's other inputs are taken to be unconnected.
    labelled = bool(channel.name) and not from_file and device.kind in ("eeg", "fnirs")
    return (device.kind or "other") if labelled or not has_map else "other"


def can_be_in(channel: Channel, unit: str) -> bool:
    """Whether this unit could be the channel's. Light never becomes haemoglobin by a change of unit, or the reverse."""
    given = replace(channel, unit=unit)
    if channel.kind == "fnirs" and has_optode_name(channel):
        return bool(given.micromolar) if is_haemoglobin(channel) else unit in LIGHT_UNITS
    return channel.properties.unit is not None and given.has_fitting_unit


def _with_device_units(device: Device, channels: list[Channel], from_file: bool) -> list[Channel]:
    """Give the device's unit and limits to the channels of its kind, or if it has no kind, to all that they fit."""
    unit = device.unit or ""

    def is_meant(channel: Channel) -> bool:
        if device.kind:
            return channel.kind == device.kind
        return can_be_in(channel, unit) if unit else channel.kind in VOLTAGES

    stated = {c.microvolts or c.micromolar or c.unit for c in channels if is_meant(c) and c.unit}
    # One unit for the whole device cannot correct a file that states several.
    may_correct = not from_file or len(stated) == 1

    def takes_unit(channel: Channel) -> bool:
        if channel.kind == "fnirs" and channel.has_fitting_unit:
            is_kept = channel.unit in LIGHT_UNITS and (from_file or bool(channel.label))
            return is_meant(channel) and can_be_in(channel, unit) and not is_kept
        if is_meant(channel):  # a resistance falls where a conductance rises, so no other unit can correct it
            return (may_correct and not channel.is_resistance) or not channel.unit
        return not channel.unit and channel.kind in VOLTAGES and can_be_in(channel, unit)

    return [
        replace(
            channel,
            unit=unit if unit and takes_unit(channel) else channel.unit,
            limits=(device.limits if is_meant(channel) else None) or channel.limits,
        )
        for channel in channels
    ]


def unit_is_used(unit: str, channels: Sequence[Channel]) -> bool:
    """Whether some signal is in this unit. Optical density may be given as od where the source tells its base."""
    return any(
        channel.unit in (unit, f"{unit}10") or (channel.scale and channel.scale == replace(channel, unit=unit).scale)
        for channel in channels
        if channel.is_signal
    )
