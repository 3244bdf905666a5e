"""The channels that a measure names in one recording, cleaned by their kind's pipeline and cut to any window."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from affectrig.config.measure_channels import UnmeasurableError, absence, measure_columns
from affectrig.config.measures import Measure
from affectrig.data.channels import Channel, Kind
from affectrig.data.recording import Contents, Recording, Samples, Times
from affectrig_analysis.features.modalities import BY_KIND
from affectrig_signals.eeg.bad_channels import columns_of_reference
from affectrig_signals.faults import GAP, channel_faults
from affectrig_signals.filtering import Filter, describe_filter, interpolate_missing
from affectrig_signals.windows import Window, samples_in_window, window_slice

FAULT_MARGIN_SECONDS = 0.3
"""A fault can be detected only in half a second of signal, so this much is also checked on either side of a window."""


@dataclass(frozen=True)
class SignalPipeline:
    """How one kind of channel becomes the quantity that is measured."""

    quantity: str
    """What the Methods call it, such as "the skin conductance"."""
    unit: str | Callable[[Channel], str]
    """The unit of the result, or a function that tells it from the channel."""
    clean: Callable[["Source", Window], Samples]
    """Returns samples × the source's columns in a window without a gap, with NaN where there is no value."""
    describe: Callable[["Source"], str | None]
    """Completes "the signal was …", or returns None if nothing was done to it."""
    missing_reason: str = "a fault lies just beside it"
    """Why a window that holds NaN has no value."""


@dataclass(frozen=True)
class Source:
    """Some channels of one recording, with the pipeline and the parameters that clean them."""

    recording: Recording
    columns: list[int]
    pipeline: SignalPipeline
    filter: Filter | None
    """The measure's own filter, if it has one."""
    reference: tuple[str, ...]
    reference_columns: list[int]
    mains_hz: float
    cleaned_segments: dict[int, Samples] = field(default_factory=dict)
    """Those that were cleaned so far, by their first row."""

    @property
    def channel(self) -> Channel:
        """The first channel. All are of its kind."""
        return self.recording.channels[self.columns[0]]

    @property
    def unit(self) -> str:
        unit = self.pipeline.unit
        return unit(self.channel) if callable(unit) else unit

    def cut(self, window: Window) -> tuple[Times, Samples]:
        """The times, and the cleaned samples × columns, in the window. Raises UnmeasurableError if it has a fault."""
        recording = self.recording
        if not (segment := recording.segment_over(*window)):
            raise UnmeasurableError(GAP)
        first = max(window[0] - FAULT_MARGIN_SECONDS, recording.times[segment.start])
        last = min(window[1] + FAULT_MARGIN_SECONDS, recording.times[segment.stop - 1])
        for column, fault in channel_faults(recording, [*self.columns, *self.reference_columns], first, last).items():
            if fault:
                raise UnmeasurableError(f"in {recording.channels[column].name}, {fault}")
        part = samples_in_window(recording, segment, window)
        if part.start == part.stop:
            raise UnmeasurableError("the window is shorter than a sample")
        values = self.pipeline.clean(self, window)
        if np.isnan(values).any():
            raise UnmeasurableError(self.pipeline.missing_reason)
        return recording.times[part], values


def by_segment(clean_segment: Callable[[Source, slice], Samples]) -> Callable[[Source, Window], Samples]:
    """Makes a pipeline's `clean` from a function that cleans a whole unbroken segment, which it calls only once."""

    def clean(source: Source, window: Window) -> Samples:
        segment = source.recording.segment_over(*window)
        assert segment
        if segment.start not in source.cleaned_segments:
            source.cleaned_segments[segment.start] = clean_segment(source, segment)
        return source.cleaned_segments[segment.start][window_slice(source.recording.times[segment], window)]

    return clean


def by_channel(clean_channel: Callable[[Samples, Source], Samples]) -> Callable[[Source, Window], Samples]:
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


def sources_of(contents: Contents, measure: Measure, mains_hz: float, reference: tuple[str, ...] = ()) -> list[Source]:
    """The measure's channels in each recording that has them. There are several if a device reconnected.

    `reference` is the study's. Raises UnmeasurableError if no recording has the channels, or they cannot be used.
    """
    custom_filter, sources = None, []
    if measure.band and measure.statistic != "power":
        custom_filter = Filter(*measure.band, method=measure.filter or "fir")
    for recording in contents:
        if len(recording.times) > 1 and (
            found := measure_columns(measure, recording.channels, recording.rate, reference)
        ):
            pipeline = pipeline_of(recording.channels[found.measured[0]].kind)
            references = columns_of_reference(recording, found.reference)
            sources.append(
                Source(recording, found.measured, pipeline, custom_filter, found.reference, references, mains_hz)
            )
    if len({source.recording.device for source in sources}) > 1:
        raise UnmeasurableError("two devices have channels of these names")
    if not sources:
        raise UnmeasurableError(absence(measure, [recording.channels for recording in contents]))
    return sources
