"""The settings under `scoring.measures`. A measure is a statistic of some channels in a window around a step."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from affectrig.config.base import AnyCase, Call, Name, Settings, Text, as_list, rising
from affectrig.data.channels import Kind
from affectrig.errors import suggest

_MAX_BINS = 2000


_Seconds = Annotated[float, Field(ge=-7200, le=7200)]
Window = Annotated[tuple[_Seconds, _Seconds], AfterValidator(rising)]
Band = Annotated[tuple[Annotated[float, Field(ge=0)], float], AfterValidator(rising)]
Names = Annotated[tuple[Text, ...], Field(max_length=256), BeforeValidator(as_list)]
AVERAGE, AS_RECORDED = "average", "recorded"
DEFAULT_REJECT_MICROVOLTS = 150.0


@dataclass(frozen=True)
class Statistic:
    """What a value of `statistic` applies to, and the keys that it has by default."""

    kinds: tuple[Kind, ...] = ()
    """The kinds of channel. Empty means all."""
    defaults: Mapping[str, object] = field(default_factory=dict)
    keys: tuple[str, ...] = ()
    """Which of OPTIONAL_KEYS it takes."""
    band: tuple[float, float] | None = None
    """The Butterworth filter that is applied unless the measure has a `band`."""
    is_never_negative: bool = False
    seconds_after: float = 0
    """The signal is needed for this long beyond the window."""
    least_seconds: float = 0
    """The shortest window that it can be computed from."""


OPTIONAL_KEYS = ("baseline", "minus", "log_ratio", "bin", "threshold", "polarity")
_OF_A_WAVEFORM = Statistic(keys=("baseline", "minus", "log_ratio", "bin"))
_HEART: tuple[Kind, ...] = ("ecg", "ppg")
_SKIN_RESPONSES = Statistic(("eda",), {"threshold": 0.02}, ("threshold",), (0, 1))
STATISTICS = {
    "mean": _OF_A_WAVEFORM,
    "peak": _OF_A_WAVEFORM,
    "minimum": _OF_A_WAVEFORM,
    "latency": Statistic(keys=("baseline", "minus", "polarity")),
    "power": Statistic(("eeg",), keys=("baseline", "minus", "bin")),
    "scr": replace(
        _SKIN_RESPONSES, defaults={"threshold": 0.02, "window": (1, 4)}, is_never_negative=True, seconds_after=5
    ),
    "scr_rate": replace(_SKIN_RESPONSES, is_never_negative=True, least_seconds=10),
    "scl": replace(_SKIN_RESPONSES, is_never_negative=True),
    "phasic": Statistic(("eda",), {"window": (1, 4)}, band=(0, 1), is_never_negative=True, seconds_after=5),
    "deceleration": Statistic(_HEART, {"window": (0, 3), "baseline": (-1, 0), "bin": 0.5}, ("baseline", "bin")),
    "acceleration": Statistic(_HEART, {"window": (3, 6), "baseline": (-1, 0), "bin": 0.5}, ("baseline", "bin")),
    "rmssd": Statistic(_HEART, is_never_negative=True, least_seconds=10),
    "sdnn": Statistic(_HEART, is_never_negative=True, least_seconds=10),
    "hf_power": Statistic(_HEART, is_never_negative=True, least_seconds=60),
    "startle": Statistic(
        ("emg", "emg-envelope"),
        {"window": (0.02, 0.15), "baseline": (-0.05, 0)},
        ("baseline",),
        (28, 500),
        is_never_negative=True,
    ),
}
FURTHER_COLUMNS = {"scr": ("amplitude", "latency", "probability"), "startle": ("amplitude", "latency", "probability")}
"""A measure with one of these statistics also has a column `<name>_<suffix>` for each suffix."""


def _check_statistic(name: str) -> str:
    if name not in STATISTICS:
        raise ValueError(f"there is no statistic '{name}'. {suggest(name, STATISTICS)}")
    return name


def _check_reference(names: tuple[str, ...]) -> tuple[str, ...]:
    words = [name.lower() for name in names if name.lower() in (AVERAGE, AS_RECORDED)]
    if words and len(names) > 1:
        raise ValueError(f"give either {words[0]} or a list of electrodes")
    return tuple(words) or names


Reference = Annotated[Names, AfterValidator(_check_reference)]
"""A list of electrodes, or one of the words AVERAGE and AS_RECORDED."""


class Baseline(Settings):
    """The baseline window, in seconds from the onset of the step `at`. That is the measure's step by default."""

    short_for = "window"

    window: Window
    """Start and end in seconds."""
    at: Name | None = None
    """The step whose onset is time 0."""


class Reject(Settings):
    """The criterion for rejecting a trial as an artifact."""

    short_for = "over"

    over: Annotated[float, Field(gt=0)]
    """The largest peak-to-peak amplitude that a trial may have, in the measure's unit."""
    window: Window | None = None
    """The default covers the baseline and the measure's window."""
    channels: Names = ()
    """The default is the measure's channels."""


class Measure(Settings):
    """One named measure. See docs/measures.md."""

    channels: Annotated[Names, Field(min_length=1)]
    """The channels to average, of one kind and on one device. A kind, such as `ecg`, stands for its only channel."""
    minus: Names = ()
    """Channels whose value is subtracted, after filtering and rectifying."""
    reference: Reference = ()
    """EEG channels, `average` or `recorded`. The default is that of `scoring`."""
    band: Band | None = None
    """The filter's cutoffs in Hz. The default is none, or 20–400 for EMG, unless the statistic has its own."""
    filter: Annotated[Literal["fir", "butterworth"], AnyCase] | None = None
    """The default is FIR, or Butterworth for raw EMG and for a statistic that has a band of its own."""
    at: Name = "stimulus"
    """The step or timed event whose onset is time 0."""
    window: Window | None = None
    """Start and end in seconds from the step's onset. The default is the statistic's own, or the whole step."""
    baseline: Baseline | None = None
    """A window whose mean is subtracted. `startle`, `deceleration` and `acceleration` have one by default."""
    bin: Annotated[float, Field(gt=0)] | None = None
    """Also gives a value for each bin of so many seconds."""
    statistic: Annotated[str, AnyCase, AfterValidator(_check_statistic)] = "mean"
    """What is computed in the window. docs/measures.md lists the statistics."""
    threshold: Annotated[float, Field(gt=0, le=10)] | None = None
    """The smallest skin conductance response, in µS. The default is 0.02."""
    polarity: Annotated[Literal["positive", "negative"], AnyCase] | None = None
    """For `latency`, whether the 50% area is that above or below the baseline. The default is positive."""
    transform: Annotated[Literal["log1p", "sqrt", "z", "t"], AnyCase] | None = None
    """ln(1 + x), the square root, or z-scores or T-scores within each participant."""
    log_ratio: bool = False
    """Gives the logarithm of the ratio to the baseline, in place of the difference."""
    reject: Reject | None = None
    """A limit on the amplitude. Without it only EEG has one, of 150 µV. For EMG's own rules, see `emg_artifacts`."""
    ocular: Annotated[Literal["correct", "reject", "none"], AnyCase] | None = None
    """How blinks in EEG are handled. By default they are corrected, except for `power`."""
    epochs: Annotated[Literal["cleaned"], AnyCase] | None = None
    """Whether the EEG is taken from epochs that the lab has cleaned and imported."""
    blocks: Names = ()
    """The blocks to measure. The default is all that have the steps."""
    python: Call | None = None
    """Your own function, in place of the statistic."""

    @model_validator(mode="before")
    @classmethod
    def _add_defaults(cls, data: Any) -> Any:
        given = {str(key).lower(): value for key, value in data.items()} if isinstance(data, dict) else {}
        statistic = STATISTICS.get(str(given.get("statistic")).lower())
        missing = {k: v for k, v in statistic.defaults.items() if given.get(k) is None} if statistic else {}
        return {k: v for k, v in data.items() if str(k).lower() not in missing} | missing if missing else data

    @model_validator(mode="after")
    def _check_statistic_keys(self) -> Self:
        definition = self.definition
        for key in OPTIONAL_KEYS:
            if getattr(self, key) and key not in definition.keys:
                raise ValueError(f"{key} has no effect on the statistic {self.statistic}. Remove it")
        if self.window and self.window[1] - self.window[0] < definition.least_seconds:
            raise ValueError(f"{self.statistic} needs a window of {definition.least_seconds:g} s or more")
        if self.statistic == "latency" and not (self.baseline and self.window):
            raise ValueError("latency is the 50% area latency, which needs a baseline and a window. Give both")
        if self.transform in ("log1p", "sqrt") and not definition.is_never_negative:
            raise ValueError(f"{self.transform} needs a statistic that is never negative, such as scr. Use z or t")
        if self.transform and self.bin and not definition.defaults:
            raise ValueError("a transform applies to each trial's value, and not to bins. Use two measures")
        cleaning = [key for key in ("reference", "band", "ocular") if getattr(self, key)]
        if self.epochs and (cleaning or self.statistic == "power"):
            raise ValueError(f"cleaned epochs are measured as they are. Remove {(*cleaning, 'statistic: power')[0]}")
        return self

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if self.statistic == "power" and not self.band:
            raise ValueError("power needs a band, as in [8, 13]")
        if self.filter and (not self.band or self.statistic == "power"):
            raise ValueError("filter needs a band, and has no effect on power. Remove it")
        if self.statistic == "power" and self.reject and (self.reject.window or self.reject.channels):
            raise ValueError("power rejects each of Welch's windows separately, so reject takes only a number")
        if self.log_ratio and not self.baseline:
            raise ValueError("log_ratio compares with a baseline. Add one")
        if self.python and (self.minus or self.log_ratio or self.bin or self.statistic != "mean"):
            raise ValueError("your own function gives the value, so remove statistic, minus, log_ratio and bin")
        if self.bin:
            bins = (self.window[1] - self.window[0]) / self.bin if self.window else 0
            if not 1 <= round(bins) <= _MAX_BINS or abs(bins - round(bins)) > 1e-6:
                raise ValueError(f"bin needs a window that it divides evenly, into {_MAX_BINS} parts at most")
        return self

    @property
    def definition(self) -> Statistic:
        return STATISTICS[self.statistic]

    @property
    def corrects_blinks(self) -> bool:
        return self.ocular == "correct" or not (self.ocular or self.epochs or self.statistic == "power")

    @property
    def last_second(self) -> float | None:
        """How long after its step's onset it needs the signal. None if that is until the step ends."""
        rejection = self.reject.window[1] if self.reject and self.reject.window else 0
        return max(self.window[1] + self.definition.seconds_after, rejection) if self.window else None

    def suffixes(self) -> tuple[str, ...]:
        """Return the suffixes of its further columns, such as `latency` in `scr_latency`."""
        return (*FURTHER_COLUMNS.get(self.statistic, ()), *(["raw"] if self.transform else []))

    @property
    def for_rejection(self) -> "Measure":
        """This measure's processing, applied to the channels that `reject` screens."""
        watched = self.reject.channels if self.reject else ()
        return self.model_copy(update={"channels": watched, "minus": ()}) if watched else self

    def applies_to(self, block: str) -> bool:
        return not self.blocks or block.casefold() in map(str.casefold, self.blocks)
