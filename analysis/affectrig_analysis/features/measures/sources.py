"""The channels that a measure names, in one recording: filtered, referenced, and cut to a window."""

from dataclasses import dataclass, field

import numpy as np

from affectrig.config.measures import AVERAGE, Measure
from affectrig.data.channels import Channel
from affectrig.data.measure_channels import UnmeasurableError, absence, measure_columns
from affectrig.data.recording import Contents, Recording, Samples, Times
from affectrig_analysis.features.eeg.bad_channels import bad_channels
from affectrig_analysis.features.eeg.reference import columns_of_reference
from affectrig_analysis.features.measures.conditioning import Band, conditioned
from affectrig_analysis.features.usability import channel_faults


@dataclass(frozen=True)
class Source:
    recording: Recording
    columns: list[int]
    reference: tuple[str, ...]
    reference_columns: list[int]
    band: Band
    is_butterworth: bool
    mains_hz: float
    _ready: dict[int, Samples] = field(default_factory=dict)

    @property
    def channel(self) -> Channel:
        return self.recording.channels[self.columns[0]]

    @property
    def not_averaged(self) -> dict[str, str]:
        """The channels that an average reference goes without, and why."""
        bad = bad_channels(self.recording) if self.reference == (AVERAGE,) else {}
        return {self.recording.channels[column].name: cause for column, cause in bad.items()}

    def cut(self, start: float, end: float) -> tuple[Times, Samples]:
        """Samples × columns."""
        recording = self.recording
        if not (segment := recording.segment_over(start, end)):
            raise UnmeasurableError("the recording has a gap")
        # A fault shows only in half a second or more.
        around = max(start - 0.3, recording.times[segment.start]), min(end + 0.3, recording.times[segment.stop - 1])
        for column, fault in channel_faults(recording, [*self.columns, *self.reference_columns], *around).items():
            if fault:
                raise UnmeasurableError(f"in {recording.channels[column].name}, {fault}")
        part = recording.between(start, end, segment)
        if part.start == part.stop:
            raise UnmeasurableError("the window is shorter than a sample")
        values = self._whole(segment)[part.start - segment.start : part.stop - segment.start]
        if np.isnan(values).any():
            is_ecg = self.channel.kind == "ecg"
            raise UnmeasurableError("the heartbeats cannot all be found" if is_ecg else "a fault lies just beside it")
        return recording.times[part], values

    def _whole(self, segment: slice) -> Samples:
        def ready(column: int) -> Samples:
            raw, channel = self.recording.samples[segment, column], self.recording.channels[column]
            return conditioned(raw, channel, self.recording.rate, self.band, self.mains_hz, self.is_butterworth)

        if segment.start not in self._ready:
            reference = sum(map(ready, self.reference_columns)) / max(len(self.reference_columns), 1)
            self._ready[segment.start] = np.column_stack([ready(column) - reference for column in self.columns])
        return self._ready[segment.start]


def sources_of(contents: Contents, measure: Measure, mains_hz: float, reference: tuple[str, ...] = ()) -> list[Source]:
    """Several if a device came back during the run. `reference` is the study's."""
    found = []
    for recording in (recording for recording in contents if len(recording.times) > 1):
        if columns := measure_columns(measure, recording.channels, recording.rate, reference):
            band = None if measure.statistic == "power" else measure.band
            is_butterworth = measure.filter == "butterworth"
            references = columns_of_reference(recording, columns.reference)
            found.append(
                Source(recording, columns.measured, columns.reference, references, band, is_butterworth, mains_hz)
            )
    if len({source.recording.device for source in found}) > 1:
        raise UnmeasurableError("two devices have channels of these names")
    if not found:
        raise UnmeasurableError(absence(measure, [recording.channels for recording in contents]))
    return found


def covering(sources: list[Source], start: float, end: float) -> Source:
    return next((source for source in sources if source.recording.segment_over(start, end)), sources[0])
