"""The channels that a measure names in one recording, cleaned by their kind's pipeline and cut to any window."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from affectrig.data.channels import Channel
from affectrig.data.measure_channels import UnmeasurableError
from affectrig.data.recording import Recording, Samples, Times
from affectrig_signals.faults import GAP, channel_faults
from affectrig_signals.filtering import Filter
from affectrig_signals.windows import Window, samples_in_window, window_slice

FAULT_MARGIN_SECONDS = 0.3
"""A fault can be detected only in half a second of signal, so this much is also checked on either side of a window."""


@dataclass(frozen=True)
class Pipeline:
    """How one kind of channel becomes the quantity that is measured."""

    quantity: str
    """What the Methods call it, such as "the skin conductance"."""
    unit: str | None
    """The unit of the result. None if it is the channel's own."""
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
    pipeline: Pipeline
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
        return self.pipeline.unit or self.channel.unit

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


def by_channel(clean_channel: Callable[[Samples, Channel, Source], Samples]) -> Callable[[Source, Window], Samples]:
    """Like `by_segment`, from a function of one channel's raw samples in a segment, as floats in its own unit."""

    def clean_segment(source: Source, segment: slice) -> Samples:
        samples, channels = source.recording.samples[segment], source.recording.channels
        return np.column_stack(
            [clean_channel(samples[:, n].astype(float), channels[n], source) for n in source.columns]
        )

    return by_segment(clean_segment)


def covering(sources: list[Source], window: Window) -> Source:
    """The source whose recording holds the window without a gap, or else the first, which then reports the gap."""
    return next((source for source in sources if source.recording.segment_over(*window)), sources[0])
