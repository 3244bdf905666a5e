"""The channels that a measure names in one recording, cleaned by their kind's pipeline and cut to any window."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from affectrig.config.measure_channels import UnmeasurableError, absence, measure_columns
from affectrig.config.measures import Measure
from affectrig.data.channels import Channel, Kind
from affectrig.data.recording import Contents, Recording, Samples, Times
from affectrig_analysis.features.modalities import BY_KIND
from affectrig_analysis.features.results import RunTrials
from affectrig_signals.eeg.bad_channels import columns_of_reference
from affectrig_signals.faults import GAP, channel_faults
from affectrig_signals.filtering import Filter, describe_filter, interpolate_missing
from affectrig_signals.windows import Window, samples_in_window, window_slice

FAULT_MARGIN_SECONDS = 0.3
"""A fault can be detected only in half a second of signal, so this much is also checked on either side of a window."""


Cut = tuple[Times, Samples]
"""The times, and the samples × channels, in one window."""
Value = TypeVar("Value")


@dataclass(frozen=True)
class Measurement:
    """A measure's value in one trial, with its time course if the measure has bins."""

    value: float
    baseline: float = math.nan
    """The baseline's mean over all channels, if the measure has a baseline."""
    bin_times: Times = field(default_factory=lambda: np.empty(0))
    """The middle of each bin, relative to the onset."""
    bin_values: Samples = field(default_factory=lambda: np.empty(0))
    further: Mapping[str, float] = field(default_factory=dict)
    """The values of its further columns, by their suffixes."""
    waveform: Cut | None = None
    """The baseline-corrected signal in the window, if the statistic has to be taken from the average over trials."""
    peak_time: float = math.nan
    """When its peak or its latency was detected, on the run's clock."""


def response_columns(magnitude: float, latency: float) -> dict[str, float]:
    """The further columns of a response that may fail to occur. Its magnitude is then 0, and it has no amplitude."""
    return {"amplitude": magnitude or math.nan, "latency": latency, "probability": float(magnitude > 0)}


class TrialTimes(NamedTuple):
    """Where a measure lies in one trial, on the run's clock."""

    onset: float
    window: Window
    baseline: Window | None


@dataclass(frozen=True)
class SignalPipeline:
    """How one kind of channel becomes the quantity that is measured."""

    quantity: str
    """What the Methods call it, such as "the skin conductance"."""
    unit: str | Callable[[Channel], str]
    """The unit of the result, or a function that tells it from the channel."""
    clean: Callable[["Source", Window], Cut]
    """Returns the source's columns in a window without a gap, with NaN where there is no value."""
    describe: Callable[["Source"], str | None]
    """Completes "the signal was …", or returns None if nothing was done to it."""
    missing_reason: str = "a fault lies just beside it"
    """Why a window that holds NaN has no value."""
    statistics: Mapping[str, Callable[["Source", TrialTimes], Measurement]] = field(default_factory=dict)
    """The statistics that only this kind has, such as a skin conductance response."""
    needed_columns: Callable[["Source"], Collection[int]] = lambda source: source.columns
    """The columns that the cleaned signal is made from. A fault in any of them leaves a trial without a value."""


@dataclass(frozen=True)
class Source:
    """A measure's channels in one recording, with the pipeline that cleans them."""

    recording: Recording
    columns: list[int]
    pipeline: SignalPipeline
    measure: Measure
    run: RunTrials
    reference: tuple[str, ...] = ()
    reference_columns: list[int] = field(default_factory=list)
    _computed: dict[object, Any] = field(default_factory=dict)

    @property
    def channel(self) -> Channel:
        """The first channel. All are of its kind."""
        return self.recording.channels[self.columns[0]]

    @property
    def unit(self) -> str:
        unit = self.pipeline.unit
        return unit(self.channel) if callable(unit) else unit

    @property
    def filter(self) -> Filter | None:
        """The measure's own filter, or else that of its statistic, if there is one."""
        measure, usual = self.measure, self.measure.definition.band
        if measure.band and measure.statistic != "power":
            return Filter(*measure.band, method=measure.filter or ("butterworth" if usual else "fir"))
        if usual and self.channel.kind != "emg-envelope":
            return Filter(*usual, method="butterworth").limited_to(self.recording.rate)
        return None

    def once(self, key: object, compute: Callable[[], Value]) -> Value:
        """Returns what `compute` gave when it was first called under this key."""
        if key not in self._computed:
            self._computed[key] = compute()
        return cast(Value, self._computed[key])

    def require_faultless(self, window: Window) -> slice:
        """Returns the segment that holds the window. Raises UnmeasurableError if there is a gap or a fault."""
        recording, columns = self.recording, self.pipeline.needed_columns(self)
        if not (segment := recording.segment_over(*window)):
            raise UnmeasurableError(GAP)
        first = max(window[0] - FAULT_MARGIN_SECONDS, recording.times[segment.start])
        last = min(window[1] + FAULT_MARGIN_SECONDS, recording.times[segment.stop - 1])
        for column, fault in channel_faults(recording, columns, first, last).items():
            if fault:
                raise UnmeasurableError(f"in {recording.channels[column].name}, {fault}")
        return segment

    def cut(self, window: Window) -> Cut:
        """The cleaned signal in the window. Raises UnmeasurableError if it has a fault."""
        segment = self.require_faultless(window)
        part = samples_in_window(self.recording, segment, window)
        if part.start == part.stop or not len((cut := self.pipeline.clean(self, window))[0]):
            raise UnmeasurableError("the window is shorter than a sample")
        if np.isnan(cut[1]).any():
            raise UnmeasurableError(self.pipeline.missing_reason)
        return cut


def by_segment(clean_segment: Callable[[Source, slice], Samples]) -> Callable[[Source, Window], Cut]:
    """Makes a pipeline's `clean` from a function that cleans a whole unbroken segment, which it calls only once."""

    def clean(source: Source, window: Window) -> Cut:
        segment = source.recording.segment_over(*window)
        assert segment
        cleaned, times = (
            source.once(segment.start, lambda: clean_segment(source, segment)),
            source.recording.times[segment],
        )
        return times[part := window_slice(times, window)], cleaned[part]

    return clean


def by_channel(clean_channel: Callable[[Samples, Source], Samples]) -> Callable[[Source, Window], Cut]:
    """Like `by_segment`, from a function of one channel's samples in a segment, in its kind's unit if known."""

    def clean_segment(source: Source, segment: slice) -> Samples:
        samples, channels = source.recording.samples[segment], source.recording.channels
        return np.column_stack(
            [clean_channel(samples[:, n].astype(float) * (channels[n].scale or 1), source) for n in source.columns]
        )

    return by_segment(clean_segment)


def covering(sources: list[Source], window: Window) -> Source:
    """The source whose recording holds the window without a gap, or else the first, which then reports the gap."""
    return next((source for source in sources if source.recording.segment_over(*window)), sources[0])


def filtered_on_request(quantity: str, unit: str | Callable[[Channel], str]) -> SignalPipeline:
    """Makes the pipeline of a signal that is filtered only if the measure gives a band."""

    def clean(values: Samples, source: Source) -> Samples:
        return (source.filter or Filter()).apply(interpolate_missing(values), source.recording.rate)

    return SignalPipeline(quantity, unit, by_channel(clean), describe_custom_filter)


def describe_custom_filter(source: Source) -> str | None:
    return describe_filter(source.filter) if source.filter else None


def pipeline_of(kind: Kind) -> SignalPipeline:
    """Returns the pipeline that the kind's modality defines. Any other kind keeps its unit."""
    if kind not in BY_KIND:
        return filtered_on_request("the signal", lambda channel: channel.unit)
    pipeline: SignalPipeline = BY_KIND[kind].adapter.PIPELINES[kind]
    return pipeline


def sources_of(contents: Contents, measure: Measure, run: RunTrials) -> list[Source]:
    """The measure's channels in each recording that has them. There are several if a device reconnected.

    Raises UnmeasurableError if no recording has the channels, or they cannot be used.
    """
    sources = []
    for recording in contents:
        if len(recording.times) > 1 and (
            found := measure_columns(measure, recording.channels, recording.rate, run.scoring.reference)
        ):
            pipeline = pipeline_of(recording.channels[found.measured[0]].kind)
            references = columns_of_reference(recording, found.reference)
            sources.append(Source(recording, found.measured, pipeline, measure, run, found.reference, references))
    if len({source.recording.device for source in sources}) > 1:
        raise UnmeasurableError("two devices have channels of these names")
    if len(units := {source.unit for source in sources}) > 1:
        raise UnmeasurableError(f"its recordings are in {' and '.join(sorted(units))}")
    if not sources:
        raise UnmeasurableError(absence(measure, [recording.channels for recording in contents]))
    return sources
