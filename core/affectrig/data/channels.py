"""What a channel measures, and in which unit."""

import re
from dataclasses import dataclass
from typing import Literal, get_args

Kind = Literal[
    "eeg",
    "fnirs",
    "emg",
    "emg-envelope",
    "face",
    "eda",
    "ecg",
    "eog",
    "resp",
    "temperature",
    "trigger",
    "other",
]
KINDS: tuple[Kind, ...] = get_args(Kind)
VOLTAGES: tuple[Kind, ...] = ("eeg", "emg", "emg-envelope", "ecg", "eog")
LIGHT_UNITS = ("intensity", "od", "od10")
"""Optical density is a natural logarithm in od, and one to base 10 in od10."""
FNIRS_UNITS = (*LIGHT_UNITS, "M", "mM", "uM")

_BOOKKEEPING: dict[str, Kind] = {
    r"timestamp|counter|interpolated?": "other",
    r"hardwaremarker|markerhardware|status|(markers?|triggers?|trig)[ _]?\d{0,2}": "trigger",
    r"(.*_)?event[ _]?marker(_cal)?": "trigger",
}

_MICROSIEMENS = dict.fromkeys(("us", "microsiemens", "microsiemen", "usiemens", "umho", "micromho"), 1.0)
_MICROSIEMENS |= {"ns": 1e-3, "ms": 1e3, "s": 1e6, "siemens": 1e6}
_MICROVOLTS = {"nv": 1e-3, "uv": 1.0, "mv": 1e3, "v": 1e6}
_MICROVOLTS |= {"nanovolt": 1e-3, "microvolt": 1.0, "millivolt": 1e3, "volt": 1e6, "microv": 1.0, "mvolt": 1e3}
_MICROMOLAR = {"m": 1e6, "mm": 1e3, "um": 1.0, "nm": 1e-3, "molar": 1e6, "millimolar": 1e3, "micromolar": 1.0}


def bookkeeping_kind(name: str) -> Kind | None:
    """The kind of a column that rides along in a signal's stream, such as Emotiv's Counter or muse-lsl's Marker0."""
    return next((kind for pattern, kind in _BOOKKEEPING.items() if re.fullmatch(pattern, name, re.IGNORECASE)), None)


@dataclass(frozen=True)
class Channel:
    name: str
    kind: Kind = "other"
    unit: str = ""
    limits: tuple[float, float] | None = None
    """The values at which the amplifier saturates, if known."""
    is_counter: bool = False
    """It numbers the device's packets."""
    auxiliary: bool = False
    """The source says that it is no signal. Otherwise the kind 'other' only means that nobody has said."""
    spacing_mm: float | None = None
    optodes_mm: tuple[float, ...] | None = None
    """For fNIRS: x, y and z of the source, and then of the detector."""
    label: str = ""
    """What the source calls it, where reading has given it a standard name."""
    marked_bad: bool = False
    """Its file lists it as a bad channel."""
    unreferenced: bool = False
    """The amplifier has no reference electrode of its own, as BioSemi's have none."""
    minus: int | None = None
    """For a bipolar channel whose electrodes are recorded apart: the column that is still to be subtracted."""

    @property
    def is_signal(self) -> bool:
        return self.kind not in ("other", "trigger")

    @property
    def _plain_unit(self) -> str:
        return self.unit.strip().lower().replace("µ", "u").replace("μ", "u")

    @property
    def microsiemens(self) -> float | None:
        return _MICROSIEMENS.get(self._plain_unit)

    @property
    def is_resistance(self) -> bool:
        return bool(re.search("ohm|ω", self._plain_unit))

    @property
    def microvolts(self) -> float | None:
        """Microvolts in one unit, or None if the unit is unknown or no voltage."""
        unit = self._plain_unit
        return _MICROVOLTS.get(unit.removesuffix("s") if "volt" in unit else unit)

    @property
    def micromolar(self) -> float | None:
        """Micromoles a litre in one unit, or None if the unit is no concentration."""
        return _MICROMOLAR.get(re.sub(r"ol(/l)?$", "", self._plain_unit))

    @property
    def has_fitting_unit(self) -> bool:
        """Whether its unit is one that its kind can be measured in. Kinds such as respiration can have any."""
        if self.kind in VOLTAGES:
            return bool(self.microvolts)
        if self.kind == "fnirs":
            return self.unit in LIGHT_UNITS or bool(self.micromolar)
        return bool(self.microsiemens) if self.kind == "eda" else True
