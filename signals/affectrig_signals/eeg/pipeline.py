"""The one EEG preprocessing pipeline. Band power, named measures and epochs differ only in its parameters."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from affectrig.data.recording import Recording, Samples
from affectrig_signals.eeg.bad_channels import bad_channels, columns_of_reference
from affectrig_signals.eeg.blinks import EyeActivity, blink_columns, eye_activity
from affectrig_signals.eeg.filtering import ChannelSteps, filter_eeg, one_second_indices
from affectrig_signals.eeg.ica import ArtifactComponents, find_artifact_components
from affectrig_signals.filtering import Filter
from affectrig_signals.windows import Window

ICA_REJECT_RATIO = 25.0
"""ICA is not fitted on a second whose peak-to-peak amplitude exceeds this multiple of a channel's median."""


@dataclass(frozen=True)
class EegParameters:
    """The steps of the pipeline, in order. By default it only converts to µV and interpolates missing samples."""

    channel_steps: ChannelSteps = field(default_factory=ChannelSteps)
    reference: tuple[str, ...] = ()
    """The names of electrodes, or `("average",)`. If empty, the reference stays as recorded."""
    drop_bad_channels: bool = False
    ica: Literal["partial", "whole"] | None = None
    """Whether eye and muscle components are removed, and if so whether whole or only their artifactual part."""
    final_filter: Filter | None = None


@dataclass(frozen=True)
class CleanedEeg:
    """The pipeline's output, with a record of what it did."""

    recording: Recording
    """In µV where the unit is known. A dropped channel is NaN."""
    parameters: EegParameters
    columns: list[int]
    """Each channel's column in the raw recording."""
    reference_columns: list[int]
    bad_channels: dict[str, str]
    """The names of the bad channels, each with the reason. Empty unless they were to be dropped."""
    spike_times: list[float]
    components: ArtifactComponents | None
    """What ICA removed. None if it was not asked for, or had too few channels or samples."""


def preprocess(
    raw: Recording,
    columns: Sequence[int],
    parameters: EegParameters,
    segments: list[slice] | None = None,
    ica_windows: Sequence[Window] = ((-np.inf, np.inf),),
) -> CleanedEeg:
    """Cleans these EEG columns, in the given segments or by default in all. No step reaches across a gap.

    ICA is fitted on the times in `ica_windows`. Raises UnmeasurableError if the reference cannot be used.
    """
    references = columns_of_reference(raw, parameters.reference)
    bad = bad_channels(raw) if parameters.drop_bad_channels else {}
    eog = _eog_columns(raw) if parameters.ica else []
    wanted = replace(raw, segments=segments or raw.segments)
    filtered, spike_times = filter_eeg(wanted, [*columns, *eog], parameters.channel_steps, references)
    values, rate = filtered.samples.T[: len(columns)], filtered.rate
    good, components = [row for row, column in enumerate(columns) if column not in bad], None
    if parameters.ica:
        top_hz = parameters.channel_steps.filter.high or rate / 2
        components = _fit_ica(filtered, good, filtered.samples.T[len(columns) :], ica_windows, top_hz)
    for segment in filtered.segments:
        if components:
            values[good, segment] -= components.artifact_in(values[good, segment], rate, parameters.ica == "whole")
        if parameters.final_filter:
            values[:, segment] = parameters.final_filter.apply(values[:, segment], rate)
    values[[column in bad for column in columns]] = np.nan
    cleaned = replace(filtered, samples=values.T, channels=filtered.channels[: len(columns)])
    bad_by_name = {raw.channels[column].name: cause for column, cause in bad.items()}
    return CleanedEeg(cleaned, parameters, list(columns), references, bad_by_name, spike_times, components)


def residual_eye_activity(raw: Recording, cleaned: CleanedEeg) -> list[EyeActivity]:
    """The blinks that are still in the cleaned EEG, and those in the EOG unless ICA removed an eye component."""
    channels = cleaned.recording.channels
    if not (good := [row for row, channel in enumerate(channels) if channel.name not in cleaned.bad_channels]):
        return []
    activity = [eye_activity(cleaned.recording, blink_columns(cleaned.recording, good))]
    if (eog := _eog_columns(raw)) and not (cleaned.components and cleaned.components.eye_count):
        activity.append(eye_activity(raw, eog))
    return activity


def _eog_columns(raw: Recording) -> list[int]:
    return [column for column, channel in enumerate(raw.channels) if channel.kind == "eog" and not channel.marked_bad]


def _fit_ica(
    filtered: Recording, good: list[int], eog: Samples, windows: Sequence[Window], top_hz: float
) -> ArtifactComponents | None:
    """Fits ICA on the good channels, without the seconds that hold an artifact far larger than a blink."""
    values, seconds = filtered.samples.T[good], one_second_indices(filtered, windows)
    amplitudes = np.ptp(values[:, seconds], axis=2)
    if not amplitudes.size:
        return None
    kept = seconds[(amplitudes <= ICA_REJECT_RATIO * np.median(amplitudes, axis=1, keepdims=True)).all(axis=0)].ravel()
    values = values[:, kept]
    eog = np.array([channel[kept] for channel in eog if len(kept) and channel[kept].std() > 0])
    return find_artifact_components(values, [filtered.channels[row].name for row in good], eog, filtered.rate, top_hz)
