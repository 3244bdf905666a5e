"""The table of each channel kind's pipeline, and the search for a measure's channels."""

import numpy as np

from affectrig.config.measures import Measure
from affectrig.data.channels import Channel, Kind
from affectrig.data.measure_channels import UnmeasurableError, absence, measure_columns
from affectrig.data.recording import Contents, Samples
from affectrig_analysis.features.eeg.bad_channels import columns_of_reference
from affectrig_analysis.features.emg.features import Muscle
from affectrig_analysis.features.measures.sources import Pipeline, Source, by_channel, by_segment
from affectrig_analysis.features.measures.words import (
    describe_custom_filter,
    describe_ecg,
    describe_eda,
    describe_eeg,
    describe_emg,
)
from affectrig_analysis.features.skin_contact import clean_eda
from affectrig_signals.ecg import heart_rate
from affectrig_signals.eeg.filtering import ChannelSteps
from affectrig_signals.eeg.pipeline import EegParameters, preprocess
from affectrig_signals.emg.filtering import emg_band
from affectrig_signals.filtering import Filter, interpolate_missing
from affectrig_signals.windows import Window


def _eeg(source: Source, segment: slice) -> Samples:
    parameters = EegParameters(ChannelSteps(filter=source.filter or Filter()), source.reference)
    return preprocess(source.recording, source.columns, parameters, [segment]).recording.samples


def _emg(source: Source, window: Window) -> Samples:
    """Only the window and its margins are filtered, so that saturation elsewhere cannot ring into it."""
    channels, band = [Muscle("", source.recording, column) for column in source.columns], emg_band(source.filter)
    return np.column_stack([m.amplitude(window, source.mains_hz, band) * (m.channel.microvolts or 1) for m in channels])


def _eda(raw: Samples, channel: Channel, source: Source) -> Samples:
    return clean_eda(raw * (channel.microsiemens or 1), source.recording.rate, source.filter)


def _ecg(raw: Samples, channel: Channel, source: Source) -> Samples:
    return heart_rate(raw, source.recording.rate, source.mains_hz)


def _voltage(raw: Samples, channel: Channel, source: Source) -> Samples:
    return _other(raw * (channel.microvolts or 1), channel, source)


def _other(raw: Samples, channel: Channel, source: Source) -> Samples:
    return (source.filter or Filter()).apply(interpolate_missing(raw), source.recording.rate)


PIPELINES: dict[Kind, Pipeline] = {
    "eeg": Pipeline("the EEG", "µV", by_segment(_eeg), describe_eeg),
    "eog": Pipeline("the EOG", "µV", by_channel(_voltage), describe_custom_filter),
    "emg": Pipeline("the rectified EMG", "µV", _emg, describe_emg),
    "emg-envelope": Pipeline("the rectified EMG", "µV", by_channel(_voltage), describe_custom_filter),
    "eda": Pipeline("the skin conductance", "µS", by_channel(_eda), describe_eda),
    "ecg": Pipeline("the heart rate", "bpm", by_channel(_ecg), describe_ecg, "the heartbeats cannot all be found"),
}
DEFAULT_PIPELINE = Pipeline("the signal", None, by_channel(_other), describe_custom_filter)
"""A kind that is not in the table keeps its unit, and is filtered only if the measure gives a band."""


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
            pipeline = PIPELINES.get(recording.channels[found.measured[0]].kind, DEFAULT_PIPELINE)
            references = columns_of_reference(recording, found.reference)
            sources.append(
                Source(recording, found.measured, pipeline, custom_filter, found.reference, references, mains_hz)
            )
    if len({source.recording.device for source in sources}) > 1:
        raise UnmeasurableError("two devices have channels of these names")
    if not sources:
        raise UnmeasurableError(absence(measure, [recording.channels for recording in contents]))
    return sources
