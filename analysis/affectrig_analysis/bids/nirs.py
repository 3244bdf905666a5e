"""Writes fNIRS as SNIRF, with BIDS's tables of channels and optodes.

MNE-NIRS's `write_raw_snirf` is not used. It needs a measurement date, which the export withholds, and it cannot store
ambient light, the unit of haemoglobin, or light and haemoglobin in one file.
"""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from affectrig.data.channels import Channel
from affectrig.data.optodes import ASSUMED_SPACING_MM
from affectrig.data.recording import Samples
from affectrig_analysis.bids.files import MISSING, write_json, write_tsv
from affectrig_analysis.bids.recordings import RegularSamples

_NAME = re.compile(r"S(\d+)_D(\d+) (\d{3,4}|hbo|hbr|ambient)")
_NOMINAL_WAVELENGTHS = (760.0, 850.0)
"""SNIRF needs wavelengths even if a file holds only haemoglobin."""
Positions = dict[str, Samples]
"""Each optode's x, y and z in mm, by its label, such as S1 or D2."""


@dataclass(frozen=True)
class _Measurement:
    """A channel, with what its name says about it."""

    column: int
    channel: Channel
    source: str
    detector: str
    signal: str
    """A wavelength, hbo, hbr or ambient."""


def fits_snirf(channel: Channel) -> bool:
    """Whether the channel has a known unit, and a name that gives its source, detector and wavelength."""
    return bool(_NAME.fullmatch(channel.name)) and channel.has_fitting_unit


def write_nirs(stem: Path, grid: RegularSamples, sidecar: dict[str, Any]) -> Path:
    """Writes the SNIRF file and its metadata, and returns the SNIRF file's path."""
    channels = [
        _Measurement(column, channel, f"S{int(match[1])}", f"D{int(match[2])}", match[3])
        for column, channel in enumerate(grid.channels)
        if (match := _NAME.fullmatch(channel.name))
    ]
    measurements, ambient = (
        [m for m in channels if m.signal != "ambient"],
        [m for m in channels if m.signal == "ambient"],
    )
    wavelengths = sorted({float(m.signal) for m in measurements if m.signal.isdigit()}) or list(_NOMINAL_WAVELENGTHS)
    is_digitized = all(m.channel.optodes_mm for m in measurements)
    positions = _digitized_positions(measurements) if is_digitized else _schematic_positions(measurements)
    sources, detectors = _consecutive_labels(positions, "S"), _consecutive_labels(positions, "D")
    with h5py.File(path := Path(f"{stem}_nirs.snirf"), "w") as file:
        file["formatVersion"] = "1.1"
        tags = {"SubjectID": stem.name.split("_")[0].removeprefix("sub-"), "MeasurementDate": "unknown"}
        tags |= {"MeasurementTime": "unknown", "LengthUnit": "mm", "TimeUnit": "s", "FrequencyUnit": "Hz"}
        _write_group(file, "metaDataTags", tags)
        _write_group(file, "probe", {"wavelengths": wavelengths})
        for role, optodes in (("source", sources), ("detector", detectors)):
            file[f"nirs/probe/{role}Pos3D"] = [positions.get(label, np.full(3, np.nan)) for label in optodes]
            file[f"nirs/probe/{role}Labels"] = np.array(optodes, dtype=h5py.string_dtype())
        times, recorded = np.arange(len(grid.rows)) / grid.rate, grid.values()
        values = recorded[:, [m.column for m in measurements]] * [_unit_factor(m.channel) for m in measurements]
        _write_group(file, "data1", {"time": times, "dataTimeSeries": values})
        for number, m in enumerate(measurements, 1):
            indices = {"sourceIndex": sources.index(m.source) + 1, "detectorIndex": detectors.index(m.detector) + 1}
            _write_group(file, f"data1/measurementList{number}", indices | _data_type(m, wavelengths))
        for number, m in enumerate(ambient, 1):
            series = {"name": m.channel.name, "time": times, "dataTimeSeries": recorded[:, [m.column]]}
            _write_group(file, f"aux{number}", series)
    counts = {
        "NIRSChannelCount": len(measurements),
        "NIRSSourceOptodeCount": len({m.source for m in measurements}),
        "NIRSDetectorOptodeCount": len({m.detector for m in measurements}),
    }
    write_json(Path(f"{stem}_nirs.json"), sidecar | {"SamplingFrequency": grid.rate} | counts)
    write_tsv(Path(f"{stem}_channels.tsv"), [_channel_row(m) for m in measurements])
    _write_optodes(stem, {label: positions[label] for label in sources + detectors if label in positions}, is_digitized)
    return path


def _consecutive_labels(positions: Positions, letter: str) -> list[str]:
    """The labels of the sources or detectors, including unused numbers, since MNE names an optode by its index."""
    numbers = [int(label[1:]) for label in positions if label[0] == letter]
    return [f"{letter}{number}" for number in range(min([1, *numbers]), max(numbers, default=0) + 1)]


def _write_group(file: h5py.File, group: str, fields: dict[str, Any]) -> None:
    for name, value in fields.items():
        file[f"nirs/{group}/{name}"] = np.int32(value) if isinstance(value, int) else value


def _unit_factor(channel: Channel) -> float:
    """Converts haemoglobin to mol/L, and optical density to the natural logarithm that SNIRF's readers assume."""
    if channel.micromolar:
        return channel.micromolar * 1e-6
    return float(np.log(10)) if channel.unit == "od10" else 1.0


def _data_type(measurement: _Measurement, wavelengths: list[float]) -> dict[str, int | str]:
    """SNIRF's fields for what a channel holds. Type 1 is continuous-wave intensity, and 99999 is processed data."""
    signal = measurement.signal
    index = wavelengths.index(float(signal)) + 1 if signal.isdigit() else 1
    fields: dict[str, int | str] = {"wavelengthIndex": index, "dataTypeIndex": 1}
    if measurement.channel.unit == "intensity":
        return fields | {"dataType": 1}
    if measurement.channel.micromolar:
        fields["dataUnit"] = "M"
    return fields | {"dataType": 99999, "dataTypeLabel": {"hbo": "HbO", "hbr": "HbR"}.get(signal, "dOD")}


def _channel_row(m: _Measurement) -> dict[str, Any]:
    unit = m.channel.unit.removesuffix("10")
    bids_type = {"intensity": "NIRSCWAMPLITUDE", "od": "NIRSCWOPTICALDENSITY"}.get(unit, f"NIRSCW{m.signal.upper()}")
    return {"name": m.channel.name, "type": bids_type, "source": m.source, "detector": m.detector} | {
        "wavelength_nominal": m.signal if m.signal.isdigit() else MISSING,
        "units": {"intensity": "arbitrary", "od": "unitless"}.get(unit, "M"),
    }


def _digitized_positions(measurements: list[_Measurement]) -> Positions:
    positions = {}
    for m in measurements:
        positions[m.source], positions[m.detector] = np.array(m.channel.optodes_mm, float).reshape(2, 3)
    return positions


def _schematic_positions(measurements: list[_Measurement]) -> Positions:
    """Invents positions that give each pair its source–detector distance, which readers need for the Beer–Lambert law.

    The sources lie in a row, each with its detectors around it. If sources share a detector, all positions are then
    adjusted by least squares.
    """
    distances = {(m.source, m.detector): m.channel.spacing_mm or ASSUMED_SPACING_MM for m in measurements}
    sources: Positions = {}
    detectors: Positions = {}
    count = len({m.detector for m in measurements})
    for source, detector in sorted(distances, key=lambda pair: (int(pair[0][1:]), int(pair[1][1:]))):
        centre = sources.setdefault(source, np.array([100.0 * len(sources), 0.0, 1.0]))
        angle = 2 * np.pi * len(detectors) / count
        detectors.setdefault(
            detector, centre + distances[source, detector] * np.array([np.cos(angle), np.sin(angle), 0])
        )
    positions = sources | detectors
    if len(distances) == count:
        return positions
    from scipy.optimize import least_squares

    labels = list(positions)
    ends = np.array([[labels.index(label) for label in pair] for pair in distances])

    def errors(flat: Samples) -> Samples:
        pairs = flat.reshape(-1, 3)[ends]
        return np.asarray(np.linalg.norm(pairs[:, 0] - pairs[:, 1], axis=1) - list(distances.values()))

    # A random start uses all three dimensions. From a flat one the fit could not leave the plane.
    start = np.random.default_rng(0).normal(0, ASSUMED_SPACING_MM, 3 * len(labels))
    return dict(zip(labels, least_squares(errors, start).x.reshape(-1, 3), strict=True))


def _write_optodes(stem: Path, positions: Positions, is_digitized: bool) -> None:
    """Writes the optode table and the coordinate system, which all runs of a session and device share."""
    shared = stem.with_name("_".join(part for part in stem.name.split("_") if not part.startswith(("task-", "run-"))))
    rows = []
    for label, position in positions.items():
        coordinates: dict[str, Any] = dict(zip("xyz", position.tolist(), strict=True))
        if not is_digitized:
            coordinates = dict.fromkeys("xyz") | {f"template_{axis}": value for axis, value in coordinates.items()}
        rows.append({"name": label, "type": "source" if label[0] == "S" else "detector"} | coordinates)
    write_tsv(Path(f"{shared}_optodes.tsv"), rows)
    description = (
        "The probe's coordinates, as the recording gave them."
        if is_digitized
        else "A schematic layout, which does not show where on the head, or on which side, an optode was. The "
        f"source–detector distances are the device's, or {ASSUMED_SPACING_MM:g} mm where those are unknown."
    )
    system = {"NIRSCoordinateSystem": "Other", "NIRSCoordinateUnits": "mm"}
    write_json(Path(f"{shared}_coordsystem.json"), system | {"NIRSCoordinateSystemDescription": description})
