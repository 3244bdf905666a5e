"""fNIRS as SNIRF, with its optodes."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from affectrig.data.channels import Channel
from affectrig_analysis.bids.files import MISSING, write_json, write_tsv
from affectrig_analysis.bids.grid import Grid

_NAME = re.compile(r"S(\d+)_D(\d+) (\d{3,4}|hbo|hbr|ambient)")
_NOMINAL_NM = (760.0, 850.0)
UNKNOWN_SPACING_MM = 30.0


@dataclass(frozen=True)
class _Measurement:
    column: int
    channel: Channel
    source: int
    detector: int
    what: str


def is_exportable(channel: Channel) -> bool:
    """SNIRF must be told each channel's source, detector and wavelength."""
    return bool(_NAME.fullmatch(channel.name)) and channel.has_fitting_unit


def write_nirs(
    stem: Path, grid: Grid, channels: list[Channel], facts: dict[str, Any], reference: str | None
) -> tuple[Path, int]:
    matches = [(column, channel, _NAME.fullmatch(channel.name)) for column, channel in enumerate(channels)]
    found = [_Measurement(column, channel, int(m[1]), int(m[2]), m[3]) for column, channel, m in matches if m]
    light, ambient = [m for m in found if m.what != "ambient"], [m for m in found if m.what == "ambient"]
    wavelengths = sorted({float(m.what) for m in light if m.what.isdigit()}) or list(_NOMINAL_NM)
    measured = all(m.channel.optodes_mm for m in light)
    sources, detectors = _positions(light, measured)
    path = Path(f"{stem}_nirs.snirf")
    with h5py.File(path, "w") as file:
        file["formatVersion"] = "1.1"
        tags = {"SubjectID": stem.name.split("_")[0].removeprefix("sub-"), "MeasurementDate": "unknown"}
        for name, text in (
            tags | {"MeasurementTime": "unknown", "LengthUnit": "mm", "TimeUnit": "s", "FrequencyUnit": "Hz"}
        ).items():
            file[f"nirs/metaDataTags/{name}"] = text
        file["nirs/probe/wavelengths"] = wavelengths
        for role, letter, places in (("source", "S", sources), ("detector", "D", detectors)):
            file[f"nirs/probe/{role}Pos3D"] = np.array(list(places.values()))
            file[f"nirs/probe/{role}Labels"] = np.array([f"{letter}{n}" for n in places], dtype=h5py.string_dtype())
        times = np.arange(len(grid.values)) / grid.rate
        file["nirs/data1/time"] = times
        scale = [_factor(m.channel) for m in light]
        file["nirs/data1/dataTimeSeries"] = grid.values[:, [m.column for m in light]] * scale
        for number, m in enumerate(light, 1):
            fields = {
                "sourceIndex": list(sources).index(m.source) + 1,
                "detectorIndex": list(detectors).index(m.detector) + 1,
            }
            for name, value in (fields | _data_type(m, wavelengths)).items():
                file[f"nirs/data1/measurementList{number}/{name}"] = (
                    np.int32(value) if isinstance(value, int) else value
                )
        for number, m in enumerate(ambient, 1):
            for name, series in {
                "name": m.channel.name,
                "time": times,
                "dataTimeSeries": grid.values[:, [m.column]],
            }.items():
                file[f"nirs/aux{number}/{name}"] = series
    counts = {
        "NIRSChannelCount": len(light),
        "NIRSSourceOptodeCount": len(sources),
        "NIRSDetectorOptodeCount": len(detectors),
    }
    write_json(Path(f"{stem}_nirs.json"), {"TaskName": facts["TaskName"], "SamplingFrequency": grid.rate} | counts)
    write_tsv(Path(f"{stem}_channels.tsv"), [_channel_row(m) for m in light])
    _write_optodes(stem, sources, detectors, measured)
    return path, 0


def _factor(channel: Channel) -> float:
    """To moles a litre, or to the natural logarithm that SNIRF's readers take optical density for."""
    if channel.micromolar:
        return channel.micromolar * 1e-6
    return float(np.log(10)) if channel.unit == "od10" else 1.0


def _data_type(measurement: _Measurement, wavelengths: list[float]) -> dict[str, int | str]:
    what, unit = measurement.what, measurement.channel.unit
    fields: dict[str, int | str] = {
        "wavelengthIndex": wavelengths.index(float(what)) + 1 if what.isdigit() else 1,
        "dataTypeIndex": 1,
    }
    if unit == "intensity":
        return fields | {"dataType": 1}
    if measurement.channel.micromolar:
        fields["dataUnit"] = "M"
    return fields | {"dataType": 99999, "dataTypeLabel": {"hbo": "HbO", "hbr": "HbR"}.get(what, "dOD")}


def _channel_row(m: _Measurement) -> dict[str, Any]:
    unit = m.channel.unit.removesuffix("10")
    kind = {"intensity": "NIRSCWAMPLITUDE", "od": "NIRSCWOPTICALDENSITY"}.get(unit, f"NIRSCW{m.what.upper()}")
    return {"name": m.channel.name, "type": kind, "source": f"S{m.source}", "detector": f"D{m.detector}"} | {
        "wavelength_nominal": m.what if m.what.isdigit() else MISSING,
        "units": {"intensity": "arbitrary", "od": "unitless"}.get(unit, "M"),
    }


Places = dict[int, tuple[float, ...]]


def _positions(light: list[_Measurement], measured: bool) -> tuple[Places, Places]:
    """Without measured places, a schematic: each source with its detectors in a ring at their distance."""
    sources: Places = {}
    detectors: Places = {}
    count = len({m.detector for m in light})
    for m in sorted(light, key=lambda m: (m.source, m.detector)):
        if measured and m.channel.optodes_mm:
            sources[m.source], detectors[m.detector] = m.channel.optodes_mm[:3], m.channel.optodes_mm[3:]
            continue
        x, y, z = sources.setdefault(m.source, (100.0 * len(sources), 0.0, 1.0))
        angle, radius = 2 * np.pi * len(detectors) / count, m.channel.spacing_mm or UNKNOWN_SPACING_MM
        detectors.setdefault(m.detector, (x + radius * float(np.cos(angle)), y + radius * float(np.sin(angle)), z))
    return sources, dict(sorted(detectors.items()))


def _write_optodes(stem: Path, sources: Places, detectors: Places, measured: bool) -> None:
    """One for each session and device, not for each run."""
    shared = stem.with_name("_".join(part for part in stem.name.split("_") if not part.startswith(("task-", "run-"))))
    rows = []
    for role, letter, places in (("source", "S", sources), ("detector", "D", detectors)):
        for number, place in places.items():
            at = dict(zip("xyz", (float(value) for value in place), strict=True))
            schematic = dict.fromkeys("xyz") | {f"template_{axis}": value for axis, value in at.items()}
            rows.append({"name": f"{letter}{number}", "type": role} | (at if measured else schematic))
    write_tsv(Path(f"{shared}_optodes.tsv"), rows)
    description = (
        "The probe's own coordinates, as its recording gave them."
        if measured
        else "A schematic. It says nothing of where on the head an optode was, or on which side. Distances from source "
        f"to detector are the device's, or {UNKNOWN_SPACING_MM:g} mm where those are unknown."
    )
    system = {
        "NIRSCoordinateSystem": "Other",
        "NIRSCoordinateUnits": "mm",
        "NIRSCoordinateSystemDescription": description,
    }
    write_json(Path(f"{shared}_coordsystem.json"), system)
