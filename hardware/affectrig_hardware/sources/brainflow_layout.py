"""Describes the streams of a BrainFlow board: one for each of its presets, with the rig's channel map applied."""

import uuid
import warnings
from collections import Counter
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from brainflow.board_shim import BoardIds, BoardShim, BrainFlowError, BrainFlowPresets

from affectrig.config.channel_map import column_index, map_channels
from affectrig.config.rig_file import Board, Device
from affectrig.data.channels import VOLTAGES, Channel, Kind
from affectrig.errors import UserError, suggest
from affectrig.io.formats.xdf_layout import StreamHeader

# BrainFlow locates its libraries through pkg_resources, and an operator can do nothing about the warning.
warnings.filterwarnings("ignore", "pkg_resources is deprecated")

ELECTRODES = ("eeg", "emg", "ecg", "eog")
SENSORS: dict[Kind, str] = {"eda": "uS", "temperature": "degC"}
"""The channel kinds other than electrodes that BrainFlow labels, with their units."""
FREELY_WIRED = ("CYTON", "NTL_WIFI", "PIEEG", "SYNTHETIC")
"""BrainFlow gives these boards' inputs 10–20 names, whatever is actually wired to them."""
SHARED_COUNTER = ("EMOTIBIT", "MUSE_S_ATHENA")
"""These boards use one packet counter for all their sensors, so a skipped number does not mean a lost sample."""

PresetLayout = dict[str, Any]
"""BrainFlow's description of one preset, as `BoardShim.get_board_descr` returns it."""


@dataclass(frozen=True)
class BoardStream:
    """One of a board's presets, as the stream that it is recorded as."""

    preset: int
    header: StreamHeader
    rows: list[int]
    """For each of the header's channels, its row in BrainFlow's data array."""
    time_row: int


def board_id(board: Board) -> int:
    if board.board not in BoardIds.__members__:
        raise UserError(f"BrainFlow has no board '{board.board}'.", suggest(board.board, BoardIds.__members__))
    return int(BoardIds[board.board])


def board_streams(name: str, device: Device) -> list[BoardStream]:
    """Return the board's streams. The main stream comes first and has the device's name.

    The channel numbers in rig.yaml continue from one stream to the next.
    """
    assert device.brainflow
    layouts, used = _layouts(device.brainflow), Counter[str]()
    declared = [
        _channels(device, layout, used, is_main=not position) for position, layout in enumerate(layouts.values())
    ]
    mapped = iter(_apply_channel_map(device, [channel for channels in declared for channel in channels.values()]))
    streams: list[BoardStream] = []
    for (preset, layout), by_row in zip(layouts.items(), declared, strict=True):
        channels = tuple(islice(mapped, len(by_row)))
        if any(c.minus is not None and (streams or c.minus >= len(channels)) for c in channels):
            raise UserError("only a board's electrode inputs can be subtracted.", "Check the pair under 'channels'.")
        title = f"{name} {_preset_name(preset)}" if streams else name
        kind = device.kind if not streams or any(channel.kind == device.kind for channel in channels) else None
        header = StreamHeader(
            title, (kind or "other").upper(), layout["sampling_rate"], "double64", channels, str(uuid.uuid4()), name
        )
        streams.append(BoardStream(preset, header, list(by_row), layout["timestamp_channel"]))
    return streams


def _layouts(board: Board) -> dict[int, PresetLayout]:
    """Return the description of each preset. The first is the one with electrodes, or else with skin conductance."""
    BoardShim.disable_board_logger()
    number = board_id(board)
    try:
        layouts = {preset: BoardShim.get_board_descr(number, preset) for preset in BoardShim.get_board_presets(number)}
    except BrainFlowError:
        layouts = {}
    if not layouts or not all("sampling_rate" in layout for layout in layouts.values()):
        raise UserError(f"'{board.board}' is not a physical board.", "Name the real board.")
    main = min(layouts, key=lambda n: (not _electrode_rows(layouts[n]), "eda_channels" not in layouts[n], n))
    return {preset: layouts[preset] for preset in (main, *sorted(layouts.keys() - {main}, key=_preset_name))}


def _preset_name(preset: int) -> str:
    return str(BrainFlowPresets(preset).name).removesuffix("_PRESET").lower()


def _electrode_rows(layout: PresetLayout) -> list[int]:
    return sorted({row for kind in ELECTRODES for row in layout.get(f"{kind}_channels", [])})


def _channels(device: Device, layout: PresetLayout, used: Counter[str], is_main: bool) -> dict[int, Channel]:
    """Return one preset's channels by row. `used` counts the sensors of each type across presets, to number them."""
    assert device.brainflow
    board, names = device.brainflow.board, _electrode_names(device, layout)
    # Some boards have separate inputs for each kind. An input of another kind is used only if the map lists it.
    fitting = layout.get(f"{device.kind}_channels", _electrode_rows(layout) if device.kind in VOLTAGES else [])
    # Electrodes come first, so that their numbers in rig.yaml are those printed on the board.
    channels = {
        row: Channel(names.get(row, ""), unit="uV", auxiliary=row not in fitting) for row in _electrode_rows(layout)
    }
    sensors: dict[int, Channel] = {}
    # A Muse lists its pulse sensors twice, the second time as 'optical'.
    for key in sorted((key for key in layout if key.endswith("_channels")), key=lambda key: key == "optical_channels"):
        for row in layout[key]:
            if row not in channels and row not in sensors:
                sensor = key.removesuffix("_channels")
                used[sensor] += 1
                sensors[row] = _sensor(board, sensor, used[sensor])
    if not channels:
        channels = {row: sensor for row, sensor in sensors.items() if sensor.is_signal}
    if is_main:
        channels[layout["marker_channel"]] = Channel("marker")
    if "package_num_channel" in layout:
        counter = "packet" if board.startswith(SHARED_COUNTER) else "counter"
        channels[layout["package_num_channel"]] = Channel(counter, auxiliary=True)
    return channels | sensors


def _sensor(board: str, sensor: str, number: int) -> Channel:
    name = f"{sensor}{number}"
    if board.startswith("GALEA") and name == "eda1":  # the sensor's voltage; eda2 is its conductance
        return Channel(name, unit="V", auxiliary=True)
    kind = next((kind for kind in SENSORS if kind == sensor), None)
    return Channel(name, kind, SENSORS[kind], auxiliary=True) if kind else Channel(name, auxiliary=True)


def _electrode_names(device: Device, layout: PresetLayout) -> dict[int, str]:
    """Return the 10–20 names that BrainFlow gives the EEG inputs, by row, where they can be trusted."""
    assert device.brainflow
    sites = layout.get("eeg_names", "").split(",") if device.kind == "eeg" else []
    names: dict[int, str] = dict(zip(layout.get("eeg_channels", []), sites, strict=False))
    if not (device.channels and device.brainflow.board.startswith(FREELY_WIRED)):
        return names
    # The channel map says what is wired, so BrainFlow's name is kept only where the map uses it.
    used_in_map = {part.strip().lower() for key in device.channels for part in key.split("-")}
    return {row: name for row, name in names.items() if name.lower() in used_in_map}


def _apply_channel_map(device: Device, declared: list[Channel]) -> list[Channel]:
    """Apply the rig's channel map.

    A sensor keeps its own kind. It is scored if the map lists it, or if there is no map and the device itself has the
    kind of a sensor.
    """
    names, settings, listed = [channel.name for channel in declared], dict(device.channels), set()
    for key, written in device.channels.items():
        if "-" not in key and declared[column := column_index(key, names)].is_signal:
            settings[key] = written.model_copy(update={"kind": written.kind or declared[column].kind})
            listed.add(column)
    scores_all = device.kind in SENSORS and not device.channels
    offered = [
        channel if scores_all or column in listed else replace(channel, kind="other")
        for column, channel in enumerate(declared)
    ]
    return map_channels(device.model_copy(update={"channels": settings}), offered)
