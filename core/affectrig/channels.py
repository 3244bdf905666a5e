"""What a channel measures, and in which unit."""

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
LIGHT_UNITS = ("intensity", "od", "M", "mM", "uM")

# Columns that ride along in a signal stream, such as the five of Emotiv's.
BOOKKEEPING: dict[str, Kind] = dict.fromkeys(("timestamp", "counter", "interpolate", "interpolated"), "other")
BOOKKEEPING |= dict.fromkeys(("hardwaremarker", "markerhardware", "markers", "marker", "trigger", "status"), "trigger")

_MICROSIEMENS = dict.fromkeys(("us", "microsiemens", "microsiemen", "umho", "micromho"), 1.0)
_MICROSIEMENS |= {"ns": 1e-3, "ms": 1e3, "s": 1e6, "siemens": 1e6}
_MICROVOLTS = {"nv": 1e-3, "uv": 1.0, "mv": 1e3, "v": 1e6}
_MICROVOLTS |= {"nanovolt": 1e-3, "microvolt": 1.0, "millivolt": 1e3, "volt": 1e6, "microv": 1.0}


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
    def microvolts(self) -> float | None:
        """Microvolts in one unit, or None if the unit is unknown or no voltage."""
        unit = self._plain_unit
        return _MICROVOLTS.get(unit.removesuffix("s") if "volt" in unit else unit)
