"""Channels, and the table of the kinds of signal that a channel can hold."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Kind = Literal[
    "eeg",
    "fnirs",
    "emg",
    "emg-envelope",
    "face",
    "eda",
    "ecg",
    "ppg",
    "eog",
    "resp",
    "temperature",
    "pupil",
    "voice",
    "trigger",
    "other",
]

MICROVOLTS = {"nv": 1e-3, "uv": 1.0, "mv": 1e3, "v": 1e6, "microv": 1.0, "mvolt": 1e3}
MICROVOLTS |= {"nanovolt": 1e-3, "microvolt": 1.0, "millivolt": 1e3, "volt": 1e6}
MICROSIEMENS = dict.fromkeys(("us", "microsiemens", "microsiemen", "usiemens", "umho", "micromho"), 1.0)
MICROSIEMENS |= {"ns": 1e-3, "ms": 1e3, "s": 1e6, "siemens": 1e6}
MICROMOLAR = {"m": 1e6, "mm": 1e3, "um": 1.0, "nm": 1e-3, "molar": 1e6, "millimolar": 1e3, "micromolar": 1.0}
MILLIMETRES = {"um": 1e-3, "mm": 1.0, "cm": 10.0, "m": 1e3, "millimeter": 1.0, "millimetre": 1.0, "meter": 1e3}


class Unit(NamedTuple):
    """The unit in which a kind of signal is scored."""

    symbol: str
    factors: Mapping[str, float]
    """For each unit that a device may state, in lower case, the factor that converts it to this one."""
    in_si: float
    """Its size in the SI unit, which MNE uses."""


VOLTAGE = Unit("µV", MICROVOLTS, 1e-6)
CONDUCTANCE = Unit("µS", MICROSIEMENS, 1e-6)
CONCENTRATION = Unit("µM", MICROMOLAR, 1e-6)
LENGTH = Unit("mm", MILLIMETRES, 1e-3)


class PlausibleRange(NamedTuple):
    """A recording outside this range points to a wrong unit or a wrong kind."""

    low: float
    high: float
    statistic: Literal["change", "magnitude", "level", "spread", "breathing rate", "pulse rate"]
    """What is compared with the range. The module `plausibility` defines each."""


@dataclass(frozen=True)
class KindProperties:
    """All that reading, monitoring and exporting need to know of a kind of channel."""

    title: str
    unit: Unit | None = None
    """None if any unit will do."""
    plausible: PlausibleRange | None = None
    mne_type: str = "misc"
    bids_folder: str = "beh"
    """Empty if it is not exported as a signal."""
    bids_type: str = "MISC"
    lowest_rate: float = field(default=0, kw_only=True)
    """The lowest sampling rate, in Hz, at which it can be scored."""
    is_monitored: bool = field(default=True, kw_only=True)
    """Whether a faulty signal raises an alarm."""
    always_varies: bool = field(default=False, kw_only=True)
    """Whether half a second of one constant value means that the sensor is off."""
    oscillates: bool = field(default=False, kw_only=True)
    """Whether many samples at the extreme values mean clipping."""
    has_blinks: bool = field(default=False, kw_only=True)
    """Whether it is missing, or not above zero, while the eyes are closed."""
    allows_any_unit: bool = field(default=False, kw_only=True)
    """Whether it can also be scored in a unit that cannot be converted, such as pixels."""
    consent: Literal["face", "voice"] | None = field(default=None, kw_only=True)
    """The consent without which it is neither recorded nor imported."""


def _biopotential(title: str, mne_type: str, bids_folder: str, highest: float, lowest_rate: float) -> KindProperties:
    plausible = PlausibleRange(0.1, highest, "change")
    types = (mne_type, bids_folder, mne_type.upper())
    return KindProperties(
        title, VOLTAGE, plausible, *types, lowest_rate=lowest_rate, always_varies=True, oscillates=True
    )


# A measured rate may lie a little under the nominal 100 Hz of an ECG, or 1 Hz of fNIRS.
KINDS: dict[Kind, KindProperties] = {
    "eeg": _biopotential("EEG", "eeg", "eeg", highest=500, lowest_rate=30),
    "fnirs": KindProperties(
        "fNIRS",
        CONCENTRATION,
        PlausibleRange(0.001, 200, "spread"),
        bids_folder="nirs",
        lowest_rate=0.9,
        always_varies=True,
    ),
    "emg": _biopotential("EMG", "emg", "emg", highest=1000, lowest_rate=60),
    "emg-envelope": KindProperties(
        "EMG envelope", VOLTAGE, PlausibleRange(0.01, 1000, "magnitude"), "emg", "emg", "EMG", always_varies=True
    ),
    "face": KindProperties("face", bids_folder="", is_monitored=False, consent="face"),
    "eda": KindProperties("skin conductance", CONDUCTANCE, PlausibleRange(0.005, 100, "magnitude")),
    "ecg": _biopotential("ECG", "ecg", "beh", highest=5000, lowest_rate=99),
    "ppg": KindProperties("pulse", plausible=PlausibleRange(20, 300, "pulse rate"), lowest_rate=20),
    "eog": _biopotential("EOG", "eog", "eeg", highest=2000, lowest_rate=0),
    "resp": KindProperties("respiration", plausible=PlausibleRange(2, 120, "breathing rate")),
    "temperature": KindProperties("temperature", plausible=PlausibleRange(10, 45, "level")),
    "pupil": KindProperties("pupil", LENGTH, PlausibleRange(1, 10, "level"), has_blinks=True, allows_any_unit=True),
    "voice": KindProperties("voice", bids_folder="", is_monitored=False, consent="voice"),
    "trigger": KindProperties("trigger", mne_type="stim", bids_folder="", is_monitored=False),
    "other": KindProperties("other", bids_folder="", is_monitored=False),
}
VOLTAGES: tuple[Kind, ...] = tuple(kind for kind, properties in KINDS.items() if properties.unit is VOLTAGE)
LIGHT_UNITS = ("intensity", "od", "od10")
"""Optical density is a natural logarithm in od, and one to base 10 in od10."""
FNIRS_UNITS = (*LIGHT_UNITS, "M", "mM", "uM")

_BOOKKEEPING: dict[str, Kind] = {
    r"timestamp|counter|interpolated?": "other",
    r"hardwaremarker|markerhardware|status|(markers?|triggers?|trig)[ _]?\d{0,2}": "trigger",
    r"(.*_)?event[ _]?marker(_cal)?": "trigger",
}


def bookkeeping_kind(name: str) -> Kind | None:
    """Return the kind of a column that is no signal, such as Emotiv's Counter or muse-lsl's Marker0, or else None."""
    return next((kind for pattern, kind in _BOOKKEEPING.items() if re.fullmatch(pattern, name, re.IGNORECASE)), None)


@dataclass(frozen=True)
class Channel:
    """One column of a recording.

    Attributes
    ----------
    name : str
        The name from the rig's channel map, or else from the device. Electrodes have their 10–10 names.
    kind : str
        The kind of signal, such as ``"eeg"`` or ``"eda"``.
    unit : str
        The unit of its samples, or an empty string if that is unknown.
    """

    name: str
    kind: Kind = "other"
    unit: str = ""
    limits: tuple[float, float] | None = None
    """The values at which the amplifier saturates, if known."""
    is_counter: bool = False
    """Whether it is the device's packet counter."""
    auxiliary: bool = False
    """The source says that it is no signal. Otherwise the kind 'other' only means that nobody has said."""
    spacing_mm: float | None = None
    optodes_mm: tuple[float, ...] | None = None
    """For fNIRS: x, y and z of the source, and then of the detector."""
    label: str = ""
    """What the source calls it, where reading has given it a standard name."""
    marked_bad: bool = False
    """Whether its file lists it as a bad channel."""
    unreferenced: bool = False
    """Whether it was recorded with no reference electrode, as with BioSemi's amplifiers."""
    minus: int | None = None
    """For a bipolar channel whose electrodes are recorded apart: the column that is still to be subtracted."""

    @property
    def is_signal(self) -> bool:
        return self.kind not in ("other", "trigger")

    @property
    def properties(self) -> KindProperties:
        return KINDS[self.kind]

    @property
    def _plain_unit(self) -> str:
        """The unit in lower case and singular, with u for µ, and with M for mol/L."""
        unit = self.unit.strip().lower().replace("µ", "u").replace("μ", "u")
        return re.sub(r"(?<=m)ol(/l)?$|(?<=volt)s$|(?<=meter)s$|(?<=metre)s$", "", unit)

    @property
    def scale(self) -> float | None:
        """The factor from its unit to that in which its kind is scored, or None if there is no such factor."""
        unit = self.properties.unit
        return unit.factors.get(self._plain_unit) if unit else None

    @property
    def microsiemens(self) -> float | None:
        """Microsiemens in one unit, or None if the unit is no conductance."""
        return MICROSIEMENS.get(self._plain_unit)

    @property
    def is_resistance(self) -> bool:
        return bool(re.search("ohm|ω", self._plain_unit))

    @property
    def microvolts(self) -> float | None:
        """Microvolts in one unit, or None if the unit is unknown or no voltage."""
        return MICROVOLTS.get(self._plain_unit)

    @property
    def micromolar(self) -> float | None:
        """Micromoles a litre in one unit, or None if the unit is no concentration."""
        return MICROMOLAR.get(self._plain_unit)

    @property
    def has_fitting_unit(self) -> bool:
        """Whether its unit is one that its kind can be measured in. Kinds such as respiration can have any."""
        is_light = self.kind == "fnirs" and self.unit in LIGHT_UNITS
        properties = self.properties
        return is_light or self.scale is not None or properties.unit is None or properties.allows_any_unit
