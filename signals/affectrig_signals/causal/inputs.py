"""Describes the streams that a model takes, and finds them among those that are recorded."""

from collections.abc import Sequence
from pkgutil import resolve_name
from typing import Annotated, Any, Self, cast

from pydantic import BaseModel, ConfigDict, Field, field_validator

from affectrig.data.channels import KINDS, Channel, Kind
from affectrig.data.face_points import POINT_CHANNELS
from affectrig.phrases import first_few
from affectrig_signals.causal.transform import Transform
from affectrig_signals.emg.muscles import facial_muscles

TRANSFORMS = {
    "emg": "emg:EmgTransform",
    "eeg": "eeg:EegTransform",
    "fnirs": "fnirs:FnirsTransform",
    "eda": "eda:EdaTransform",
    "ecg": "ecg:HeartTransform",
    "face": "face:FaceTransform",
}
"""Each is imported on first use, so that a live estimate loads only the libraries of its own signals."""
_KINDS: dict[str, tuple[Kind, ...]] = {"emg": ("emg", "emg-envelope"), "ecg": ("ecg", "ppg")}
RATE_TOLERANCE = 0.02


def _nominal(rate: float) -> float:
    """Round away a clock's drift. The filters are designed for the result, so 1024 Hz must stay 1024 Hz."""
    return round(rate) if rate >= 100 else float(f"{rate:.3g}")


class ModelInput(BaseModel):
    """One stream that a model takes."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    modality: str
    kind: Kind
    channels: tuple[str, ...]
    rate: Annotated[float, Field(ge=0, le=100_000)]
    """The sampling rate in Hz, or 0 for the face, whose frames may come at any rate."""

    @field_validator("modality")
    @classmethod
    def _check_modality(cls, name: str) -> str:
        if name not in TRANSFORMS:
            raise ValueError(f"there is no signal '{name}'")
        return name

    @classmethod
    def of(cls, modality: str, channels: Sequence[Channel], rate: float, muscles: Sequence[str] = ()) -> Self | None:
        """Describe what a stream has of a modality, or return None if it has nothing. `muscles` chooses among EMG."""
        for kind in _KINDS.get(modality, (cast(Kind, modality),)):
            if names := [channel.name for channel in channels if channel.kind == kind]:
                if modality == "emg":
                    names = (
                        [name for name in names if name.casefold() in map(str.casefold, muscles)]
                        if muscles
                        else facial_muscles(names)
                    )
                chosen = POINT_CHANNELS if kind == "face" else names[:1] if modality == "ecg" else names
                nominal = 0 if kind == "face" else _nominal(rate)
                return cls(modality=modality, kind=kind, channels=tuple(chosen), rate=nominal) if chosen else None
        return None

    def __str__(self) -> str:
        if self.kind == "face":
            return "the face"
        return f"{KINDS[self.kind].title} of {first_few(self.channels, 6)} at {self.rate:g} Hz"

    def columns(self, channels: Sequence[Channel]) -> list[int] | None:
        """Return the columns of its channels in a stream, or None if the stream lacks any."""
        found = {channel.name.casefold(): n for n, channel in enumerate(channels) if channel.kind == self.kind}
        wanted = [name.casefold() for name in self.channels]
        return [found[name] for name in wanted] if found.keys() >= set(wanted) else None

    def misfit(self, streams: Sequence[tuple[Sequence[Channel], float]]) -> str | None:
        """Say why none of these streams fits, or return None if one does. Each is its channels, and its rate or 0."""
        if rates := [rate for channels, rate in streams if self.columns(channels) is not None]:
            if any(not (rate and self.rate) or abs(rate / self.rate - 1) <= RATE_TOLERANCE for rate in rates):
                return None
            return f"the model needs {self}, and it is sampled at {rates[0]:.4g} Hz"
        present = [channel.name for channels, _ in streams for channel in channels if channel.kind == self.kind]
        lacking = [name for name in self.channels if name.casefold() not in map(str.casefold, present)]
        if present and self.kind != "face":
            cause = (
                f"{first_few(lacking, 6)} is not among {first_few(present, 8)}"
                if lacking
                else "they are on several devices"
            )
            return f"the model needs {self}, and {cause}"
        return f"the model needs {self}, which is not recorded"

    @property
    def transform_class(self) -> Any:
        return resolve_name(f"{__package__}.{TRANSFORMS[self.modality]}")

    def transform(self, channels: Sequence[Channel], rate: float, mains_hz: float) -> Transform:
        """Return a new transform, which takes the `columns` of a stream with these channels.

        It is designed for the stream's own `rate` if that is known, as a notch that is 1% off lets the mains through.
        """
        chosen = [channels[column] for column in self.columns(channels) or ()]
        return cast(Transform, self.transform_class(chosen, _nominal(rate) or self.rate, mains_hz))


class InputDevices:
    """Gives each of a model's inputs to the first device that fits it, live and in a replay alike."""

    def __init__(self, inputs: Sequence[ModelInput]):
        self._inputs = inputs
        self._devices: dict[int, str] = {}

    def uses(self, device: str) -> bool:
        return device in self._devices.values()

    def connect(self, device: str, channels: Sequence[Channel], rate: float) -> dict[int, list[int]]:
        """Return the columns that each input takes from this stream, by the input's index."""
        return {
            index: wanted.columns(channels) or []
            for index, wanted in enumerate(self._inputs)
            if not wanted.misfit([(channels, rate)]) and self._devices.setdefault(index, device) == device
        }
