"""Groups fNIRS channels into source–detector pairs by their names, and gives vendors' labels such names."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from affectrig.data.channels import LIGHT_UNITS, Channel
from affectrig.parsing import is_yes, parse_number

SHORT_BELOW_MM = 15.0
"""A pair that is closer than this is a short-separation channel, which measures only the scalp."""
USUAL_SHORT_MM = 8.0
ASSUMED_SPACING_MM = 30
"""The source–detector distance where the recording states none."""
USUAL_PATH_FACTOR = 6
"""The differential pathlength factor of an adult's head."""
WAVELENGTHS_NM = (650, 950)

_NAME = re.compile(r"(.+?)[ _-]+(\d{3}|hbo|hbr|ambient)\s*(?:nm)?", re.IGNORECASE)
_NIRX_LABEL = re.compile(r"S?(\d+)\s*-\s*D?(\d+)(?::\d+)?")
_OXYSOFT_LABEL = re.compile(
    r"Rx(\d+)\s*-\s*(?:Tx|L)(\d+)\D*?(?:\[(\d{3})\s*nm\]|(O2Hb|HHb)\b)(?:\s*[(\[].*)?$", re.IGNORECASE
)
_HAEMOGLOBINS = {"nirs_hbo": "hbo", "nirs_hbr": "hbr", "o2hb": "hbo", "hhb": "hbr"}


@dataclass
class Optode:
    """A source–detector pair."""

    name: str
    channel: Channel
    """One of its channels, which has the unit, limits and spacing of all."""
    signals: dict[str, int] = field(default_factory=dict)
    """The columns, by wavelength or as hbo and hbr."""
    ambient: int | None = None

    @property
    def is_haemoglobin(self) -> bool:
        return any(signal.startswith("hb") for signal in self.signals)

    @property
    def description_fault(self) -> str | None:
        """Why its names and unit do not allow it to be scored, or None if they do."""
        if len(self.signals) < 2:
            return "it needs two wavelengths, or both HbO and HbR"
        stated = f"its unit is '{self.channel.unit}'" if self.channel.unit else "its unit is not stated"
        if self.is_haemoglobin:
            return None if self.channel.micromolar else f"{stated}, and must be uM, mM or M"
        if self.channel.unit not in LIGHT_UNITS:
            return f"{stated}, and must be intensity, od or od10"
        low, high = WAVELENGTHS_NM
        if not all(low <= int(wavelength) <= high for wavelength in self.signals):
            return f"its wavelengths are not within {low}–{high} nm"
        return None


def has_optode_name(channel: Channel) -> bool:
    return bool(_NAME.fullmatch(channel.name))


def is_haemoglobin(channel: Channel) -> bool:
    return channel.name.lower().endswith(("hbo", "hbr"))


def optodes_of(channels: Sequence[Channel]) -> list[Optode]:
    """Group the channels into pairs. Where a pair comes both as light and as haemoglobin, the light is used."""
    optodes: dict[tuple[str, bool], Optode] = {}
    for column, channel in enumerate(channels):
        if channel.kind == "fnirs" and (match := _NAME.fullmatch(channel.name)):
            optode = optodes.setdefault((match[1], is_haemoglobin(channel)), Optode(match[1], channel))
            if (signal := match[2].lower()) == "ambient":
                optode.ambient = column
            else:
                optode.signals, optode.channel = dict(sorted((optode.signals | {signal: column}).items())), channel
    return [optode for (name, derived), optode in optodes.items() if not derived or (name, False) not in optodes]


def short_separation(optodes: Sequence[Optode]) -> set[str]:
    """Return the short-separation pairs. A probe with only short distances, as for infants, has none."""
    short = {optode.name for optode in optodes if 0 < (optode.channel.spacing_mm or 0) < SHORT_BELOW_MM}
    return short if len(short) < len(optodes) else set()


def with_optode_names(channels: Sequence[Channel], fields: Sequence[Mapping[str, str]] = ()) -> list[Channel]:
    """Names NIRx's and OxySoft's channels like 'S1_D1 760'. The other columns of such a stream are no fNIRS.

    `fields` holds what an LSL stream's header says of each channel.
    """
    described = _from_oxysoft(channels)
    for column, (channel, stated) in enumerate(zip(channels, fields, strict=False)):
        if found := described.get(column) or _from_nirx(channel, stated):
            described[column] = replace(found, spacing_mm=_spacing(stated))
    if not described:
        return list(channels)
    return [
        described.get(column) or (replace(channel, kind="other", auxiliary=True) if _is_unknown(channel) else channel)
        for column, channel in enumerate(channels)
    ]


def _is_unknown(channel: Channel) -> bool:
    return channel.kind in ("fnirs", "other") and not has_optode_name(channel)


def _renamed(channel: Channel, source: int, detector: int, signal: str, light_unit: str) -> Channel:
    unit = light_unit if signal.isdigit() else channel.unit if channel.micromolar else ""
    return replace(channel, name=f"S{source}_D{detector} {signal}", kind="fnirs", unit=unit, label=channel.name)


def _from_nirx(channel: Channel, stated: Mapping[str, str]) -> Channel | None:
    """Columns are never paired by their position, since NIRx's programs differ in the order of wavelengths."""
    match, stream_type = _NIRX_LABEL.fullmatch(channel.name), stated.get("type", "").lower()
    wavelength = parse_number(stated.get("wavelength", ""))
    signal = f"{wavelength:.0f}" if stream_type == "nirs_raw" and wavelength else _HAEMOGLOBINS.get(stream_type)
    return _renamed(channel, int(match[1]), int(match[2]), signal, "intensity") if match and signal else None


def _from_oxysoft(channels: Sequence[Channel]) -> dict[int, Channel]:
    """OxySoft numbers each wavelength's emitter apart, so emitters 1 and 2 are source 1."""
    matches = {column: match for column, c in enumerate(channels) if (match := _OXYSOFT_LABEL.search(c.name))}
    wavelengths = defaultdict(set)
    for match in matches.values():
        if match[3]:
            wavelengths[match[1], match[2]].add(match[3])
    described = {}
    for column, match in matches.items():
        emitter = int(match[2])
        source = (emitter + 1) // 2 if match[3] and len(wavelengths[match[1], match[2]]) == 1 else emitter
        signal = match[3] or _HAEMOGLOBINS[match[4].lower()]
        described[column] = _renamed(channels[column], source, int(match[1]), signal, "od10")
    return described


def _spacing(stated: Mapping[str, str]) -> float | None:
    distance = parse_number(stated.get("distance", ""))
    if is_yes(stated.get("short_channel", "")) and not (distance and 0 < distance < SHORT_BELOW_MM):
        return USUAL_SHORT_MM
    return distance if distance and distance > 0 else None
