"""Groups fNIRS channels into optodes, and judges each one's light."""

import re
from dataclasses import dataclass, field

import numpy as np

from affectrig.quality import AT_RAIL
from affectrig.recording import Recording, Samples

_NAME = re.compile(r"(.+?)[ _-]+(\d{3}|hbo|hbr|ambient)\s*(?:nm)?", re.IGNORECASE)
MICROMOLAR = {"M": 1e6, "mM": 1e3, "uM": 1.0}
DARK_SHARE = 0.2
NOISY = 0.02
"""The median change from sample to sample, as a share of the light."""


@dataclass
class Optode:
    name: str
    unit: str
    spacing_mm: float | None
    signals: dict[str, int] = field(default_factory=dict)
    """The columns, by wavelength or as hbo and hbr."""
    ambient: int | None = None

    def values(self, recording: Recording, part: slice = slice(None)) -> Samples:
        """Samples × signals, less ambient light. NaN where no light is left, or the detector is saturated."""
        values = recording.samples[part, list(self.signals.values())].astype(float)
        if self.unit == "intensity":
            values[values >= self.ceiling(recording)] = np.nan
            values -= 0 if self.ambient is None else recording.samples[part, self.ambient, None]
            values[values <= 0] = np.nan
        return np.where(np.isfinite(values), values, np.nan)

    def ceiling(self, recording: Recording) -> float:
        limits = recording.channels[next(iter(self.signals.values()))].limits
        return limits[1] if limits else np.inf


def optodes_of(recording: Recording) -> tuple[list[Optode], list[str]]:
    """Also the names of the fNIRS channels that say nothing of their optode and wavelength."""
    optodes: dict[tuple[str, bool], Optode] = {}
    unknown = []
    for column, channel in enumerate(recording.channels):
        if channel.kind == "fnirs" and (match := _NAME.fullmatch(channel.name)):
            what = match[2].lower()
            optode = optodes.setdefault((match[1], what.startswith("hb")), Optode(match[1], "", channel.spacing_mm))
            if what == "ambient":
                optode.ambient = column
            else:
                optode.signals, optode.unit = dict(sorted((optode.signals | {what: column}).items())), channel.unit
        elif channel.kind == "fnirs":
            unknown.append(channel.name)
    # Of a file with both, the light is used.
    return [o for (name, is_hb), o in optodes.items() if not is_hb or (name, False) not in optodes], unknown


def optode_fault(optode: Optode, recording: Recording) -> str:
    is_hb = "hbo" in optode.signals or "hbr" in optode.signals
    if len(optode.signals) < 2:
        return "it needs two wavelengths, or both HbO and HbR"
    if optode.unit not in (MICROMOLAR if is_hb else ("intensity", "od")):
        return f"its unit is '{optode.unit}', and must be {'uM, mM or M' if is_hb else 'intensity or od'}"
    if not is_hb and not all(650 <= int(nm) <= 950 for nm in optode.signals):
        return "its wavelengths are not within 650–950 nm"
    raw, values = recording.samples[:, list(optode.signals.values())], optode.values(recording)
    if np.mean(raw >= optode.ceiling(recording), axis=0).max() > AT_RAIL:
        return "it is saturated"
    if (
        np.isnan(values).mean(axis=0).max() > DARK_SHARE
        or (np.nanmax(values, axis=0) == np.nanmin(values, axis=0)).any()
    ):
        return "it is dead"
    if optode.unit == "intensity":
        whole = values[np.isfinite(values).all(axis=1)]
        if (
            len(whole) < 2
            or (np.median(np.abs(np.diff(whole, axis=0)), axis=0) > NOISY * np.median(whole, axis=0)).any()
        ):
            return "it gets too little light"
    return ""
