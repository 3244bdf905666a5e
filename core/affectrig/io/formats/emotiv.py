"""Reads EmotivPRO's CSV export, and identifies the channels of Emotiv's EDF files."""

import json
import re
from pathlib import Path

import numpy as np

from affectrig.data.channels import Channel
from affectrig.data.recording import Contents, Event, Samples, Times
from affectrig.errors import UserError
from affectrig.io.formats.assembly import named, stamped
from affectrig.io.formats.text import TextFile, split

_SENSOR = re.compile(r"(?:EEG\.)?((?:Fp|AF|F|FT|FC|T|C|TP|CP|P|PO|O)(?:z|\d{1,2}))", re.IGNORECASE)


def is_emotiv_montage(names: list[str]) -> bool:
    lowered = {name.lower().removeprefix("eeg.") for name in names}
    return {"counter", "interpolated"} <= lowered


def emotiv_channel(name: str) -> Channel:
    """Describe a channel by its name. Only the sensors are EEG: the rest are counters, contact quality and motion."""
    if sensor := _SENSOR.fullmatch(name):
        return Channel(sensor[1], "eeg", "uV")
    return Channel(name.removeprefix("EEG."), auxiliary=True)


def is_emotiv_csv(file: TextFile) -> bool:
    return any(is_emotiv_montage(re.split(r"\s*[,;\t]\s*", line)) for _, line in file.lines(0, 3))


def read_emotiv_csv(file: TextFile, rate: float | None = None) -> Contents:
    lines = file.lines(0, 4)
    at = next(index for index, (_, line) in enumerate(lines) if is_emotiv_montage(re.split(r"\s*[,;\t]\s*", line)))
    separator = next(mark for mark in "\t;," if mark in lines[at][1])
    names = split(lines[at][1], separator)
    stated = re.search(r"sampling(?: rate)?:\s*(?:eeg_)?(\d{2,4})", lines[0][1])
    if "Timestamp" not in names or len(lines) <= at + 1:
        raise UserError("it has no Timestamp column, or no samples.", "Export it from EmotivPRO again.", file=file.path)
    # Band powers and performance metrics are derived, and come at rates of their own.
    wanted = [i for i, name in enumerate(names) if name == "Timestamp" or name.startswith(("EEG.", "Marker", "CQ."))]
    notes: list[str] = []
    table = file.numbers(lines[at + 1][0], separator, wanted, notes)
    columns = {names[index]: table[:, place] for place, index in enumerate(wanted)}
    signal = [name for name in columns if name.startswith(("EEG.", "CQ."))]
    sensors = [name for name in signal if _SENSOR.fullmatch(name)]
    rows = np.isfinite(columns["Timestamp"]) & np.isfinite(columns[sensors[0]] if sensors else np.nan)
    stamps = columns["Timestamp"][rows]
    if len(stamps) < 2 or not 0 < stamps[-1] - stamps[0] < 1e7:
        raise UserError("it holds no EEG samples with rising times.", "Export it with its EEG.", file=file.path)
    values = np.column_stack([columns[name][rows] for name in signal])
    channels = named([emotiv_channel(name) for name in signal])
    nominal = (float(stated[1]) if stated else rate) or (len(stamps) - 1) / (stamps[-1] - stamps[0])
    recording = stamped(file.path.stem, stamps - stamps[0], values, channels, nominal, notes)
    times = recording.times if len(recording.times) == len(stamps) else stamps - stamps[0]
    sidecar = _marker_file(file.path)
    marks = {name: column[rows] for name, column in columns.items() if name.startswith("Marker")}
    events = _markers(times, marks, _marker_values(sidecar, notes))
    if "EEG.MarkerHardware" in columns and np.nan_to_num(columns["EEG.MarkerHardware"]).any():
        notes.append("Emotiv gives the Extender's hardware trigger a delay of 60 ms. It is not corrected here.")
    return Contents([recording], events, notes, [file.path, *filter(None, [sidecar])])


def _marker_file(path: Path) -> Path | None:
    """Find the JSON file that holds the markers' labels."""

    def stem(file: Path) -> str:
        return re.sub(r"([._](md|mc|pm|fe|bp|markers?))*$", "", file.stem)

    found = [other for other in path.parent.iterdir() if other.suffix.lower() == ".json"]
    return next((other for other in sorted(found) if stem(other) == stem(path)), None)


def _marker_values(path: Path | None, notes: list[str]) -> dict[int, str]:
    try:
        listed = json.loads(path.read_bytes())["Markers"] if path else []
        return {int(marker["index"]): str(marker["value"]) for marker in listed}
    except (ValueError, KeyError, TypeError, RecursionError):
        notes.append(f"{path and path.name} cannot be read, so markers have only their numbers.")
        return {}


def _markers(times: Times, columns: dict[str, Samples], values: dict[int, str]) -> list[Event]:
    index = columns.get("MarkerIndex", np.zeros(0))
    numbers = columns.get("MarkerValueInt", index)
    # A negative index ends an interval.
    rows = np.flatnonzero((index > 0) & np.isfinite(index))
    return [Event(float(times[row]), values.get(int(index[row]), f"{numbers[row]:g}")) for row in rows]
