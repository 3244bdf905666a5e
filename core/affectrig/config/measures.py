"""The settings under `scoring.measures`. A measure is a statistic of some channels in a window around a step."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from affectrig.config.base import AnyCase, Call, Name, Settings, Text, as_list, rising

_MAX_BINS = 2000


_Seconds = Annotated[float, Field(ge=-7200, le=7200)]
Window = Annotated[tuple[_Seconds, _Seconds], AfterValidator(rising)]
Band = Annotated[tuple[Annotated[float, Field(ge=0)], float], AfterValidator(rising)]
Names = Annotated[tuple[Text, ...], Field(max_length=256), BeforeValidator(as_list)]
AVERAGE, AS_RECORDED = "average", "recorded"
DEFAULT_REJECT_MICROVOLTS = 150.0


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
    at: Name | None = None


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
    """One named measure. docs/measures.md describes each key."""

    channels: Annotated[Names, Field(min_length=1)]
    minus: Names = ()
    reference: Reference = ()
    band: Band | None = None
    filter: Annotated[Literal["fir", "butterworth"], AnyCase] | None = None
    """The default is FIR, or Butterworth for raw EMG."""
    at: Name = "stimulus"
    window: Window | None = None
    """Start and end in seconds from the step's onset. The default is the whole step."""
    baseline: Baseline | None = None
    bin: Annotated[float, Field(gt=0)] | None = None
    statistic: Annotated[Literal["mean", "peak", "power"], AnyCase] = "mean"
    log_ratio: bool = False
    reject: Reject | None = None
    """Without it, only EEG is screened, at DEFAULT_REJECT_MICROVOLTS."""
    ocular: Annotated[Literal["reject", "none"], AnyCase] | None = None
    """How blinks in EEG are handled. By default, trials that contain one are rejected."""
    blocks: Names = ()
    python: Call | None = None

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if self.statistic == "power" and (not self.band or self.log_ratio):
            raise ValueError("power needs a band, as in [8, 13], and is a logarithm without log_ratio")
        if self.filter and (not self.band or self.statistic == "power"):
            raise ValueError("filter needs a band, and has no effect on power. Remove it")
        if self.statistic == "power" and self.reject and (self.reject.window or self.reject.channels):
            raise ValueError("power judges each of its own windows, so reject takes only a number")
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
    def for_rejection(self) -> "Measure":
        """This measure's processing, applied to the channels that `reject` screens."""
        watched = self.reject.channels if self.reject else ()
        return self.model_copy(update={"channels": watched, "minus": ()}) if watched else self

    def applies_to(self, block: str) -> bool:
        return not self.blocks or block.casefold() in map(str.casefold, self.blocks)
