"""`scoring.measures`: chosen channels in a window around a step."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from affectrig.config.base import AnyCase, Call, Name, Settings, Text, as_list, rising

MOST_BINS = 2000


_Moment = Annotated[float, Field(ge=-7200, le=7200)]
Window = Annotated[tuple[_Moment, _Moment], AfterValidator(rising)]
Band = Annotated[tuple[Annotated[float, Field(ge=0)], float], AfterValidator(rising)]
Names = Annotated[tuple[Text, ...], Field(max_length=256), BeforeValidator(as_list)]
AVERAGE, AS_RECORDED = "average", "recorded"
DEFAULT_REJECT_MICROVOLTS = 150.0


def _reference(names: tuple[str, ...]) -> tuple[str, ...]:
    words = [name.lower() for name in names if name.lower() in (AVERAGE, AS_RECORDED)]
    if words and len(names) > 1:
        raise ValueError(f"give either {words[0]} or a list of electrodes")
    return tuple(words) or names


Reference = Annotated[Names, AfterValidator(_reference)]
"""Electrodes, or one of the words AVERAGE and AS_RECORDED."""


class Baseline(Settings):
    short_for = "window"

    window: Window
    at: Name | None = None


class Reject(Settings):
    short_for = "over"

    over: Annotated[float, Field(gt=0)]
    """The largest peak-to-peak amplitude that a trial may have, in the measure's unit."""
    window: Window | None = None
    """By default the baseline and the measure's window."""
    channels: Names = ()
    """By default the measure's."""


class Measure(Settings):
    channels: Annotated[Names, Field(min_length=1)]
    minus: Names = ()
    reference: Reference = ()
    band: Band | None = None
    filter: Annotated[Literal["fir", "butterworth"], AnyCase] | None = None
    """By default FIR, and Butterworth for raw EMG."""
    at: Name = "stimulus"
    window: Window | None = None
    """By default the whole step."""
    baseline: Baseline | None = None
    bin: Annotated[float, Field(gt=0)] | None = None
    statistic: Annotated[Literal["mean", "peak", "power"], AnyCase] = "mean"
    log_ratio: bool = False
    reject: Reject | None = None
    """EEG has a default."""
    ocular: Annotated[Literal["reject", "none"], AnyCase] | None = None
    """What is done about blinks in EEG. By default their trials are rejected."""
    blocks: Names = ()
    python: Call | None = None

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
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
            if not 1 <= round(bins) <= MOST_BINS or abs(bins - round(bins)) > 1e-6:
                raise ValueError(f"bin needs a window that it divides evenly, into {MOST_BINS} parts at most")
        return self

    @property
    def for_rejection(self) -> "Measure":
        """The same processing, of the channels whose amplitude `reject` judges."""
        watched = self.reject.channels if self.reject else ()
        return self.model_copy(update={"channels": watched, "minus": ()}) if watched else self

    def applies_to(self, block: str) -> bool:
        return not self.blocks or block.casefold() in map(str.casefold, self.blocks)
