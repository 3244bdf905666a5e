"""Cleans a whole EEG montage: filtering, re-referencing, bad channels and ICA."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from affectrig.data.recording import Recording, Samples
from affectrig_signals.eeg.bad_channels import bad_channels, columns_of_reference
from affectrig_signals.eeg.blinks import EyeActivity, blink_columns, eye_activity
from affectrig_signals.eeg.filtering import ChannelSteps, filter_eeg, one_second_indices
from affectrig_signals.eeg.ica import ArtifactComponents, find_artifact_components, spread_evenly
from affectrig_signals.eeg.ocular import MIN_ICA_CHANNELS, OcularCorrection, blinking_samples, fit_correction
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
    ocular_correction: OcularCorrection | None
    """What event-related potentials can use. None if neither ICA nor a regression on the EOG found the eyes."""


def preprocess(
    raw: Recording,
    columns: Sequence[int],
    parameters: EegParameters,
    ica_windows: Sequence[Window] = ((-np.inf, np.inf),),
) -> CleanedEeg:
    """Cleans these EEG columns. No step reaches across a gap.

    ICA is fitted on the times in `ica_windows`. Raises UnmeasurableError if the reference cannot be used.
    """
    references = columns_of_reference(raw, parameters.reference)
    bad = bad_channels(raw) if parameters.drop_bad_channels else {}
    electrodes = [column for column, channel in enumerate(raw.channels) if channel.kind == "eeg"]
    order = list(dict.fromkeys([*columns, *electrodes, *_eog_columns(raw)]))
    filtered, spike_times = filter_eeg(raw, order, parameters.channel_steps)
    # An EOG channel is re-referenced only if the amplifier gave it no reference either.
    is_referenced = np.array([raw.channels[n].kind == "eeg" or raw.channels[n].unreferenced for n in order])
    weights = np.array([references.count(column) / max(len(references), 1) for column in order])
    values, rate = filtered.samples.T, filtered.rate
    reference = weights.astype(values.dtype) @ values
    for row in np.flatnonzero(is_referenced):
        values[row] -= reference
    good, components, correction = [row for row, column in enumerate(columns) if column not in bad], None, None
    if parameters.ica:
        eog = [row for row, column in enumerate(order) if raw.channels[column].kind == "eog"]
        usable = _usable_samples(filtered, good, ica_windows)
        components = _fit_ica(filtered, good, eog, usable, parameters.channel_steps.filter.high or rate / 2)
        if sources := _eye_sources(filtered, good, eog, usable, components):
            method, unmixing, samples = sources
            samples = samples[spread_evenly(len(samples))]
            unreferenced = values[:, samples] + np.outer(is_referenced, reference[samples])
            unmixing = unmixing - np.outer(unmixing @ is_referenced, weights)
            correction = fit_correction(method, unmixing, unreferenced, order, len(raw.channels))
    values = values[: len(columns)]
    for segment in filtered.segments:
        if components:
            components.remove_from(values[:, segment], good, rate, parameters.ica == "whole")
        for row in good if parameters.final_filter else []:
            assert parameters.final_filter
            values[row, segment] = parameters.final_filter.apply(values[row, segment].astype(float), rate)
    values[[column in bad for column in columns]] = np.nan
    cleaned = replace(filtered, samples=values.T, channels=filtered.channels[: len(columns)])
    bad_by_name = {raw.channels[column].name: cause for column, cause in bad.items()}
    return CleanedEeg(cleaned, parameters, list(columns), references, bad_by_name, spike_times, components, correction)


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


def _usable_samples(filtered: Recording, good: list[int], windows: Sequence[Window]) -> Samples:
    """The samples in these windows, without the seconds that hold an artifact far larger than a blink."""
    seconds = one_second_indices(filtered, windows)
    if not (good and len(seconds)):
        return np.zeros(0, int)
    amplitudes = np.array([np.ptp(filtered.samples[:, row][seconds], axis=1) for row in good])
    is_usable = (amplitudes <= ICA_REJECT_RATIO * np.median(amplitudes, axis=1, keepdims=True)).all(axis=0)
    return np.asarray(seconds[is_usable].ravel())


def _fit_ica(
    filtered: Recording, good: list[int], eog: list[int], samples: Samples, top_hz: float
) -> ArtifactComponents | None:
    if not len(samples):
        return None
    values, names = filtered.samples.T, [filtered.channels[row].name for row in good]
    eyes = np.array([values[row, samples] for row in eog if values[row, samples].std() > 0])
    return find_artifact_components(values[np.ix_(np.array(good), samples)], names, eyes, filtered.rate, top_hz)


def _eye_sources(
    filtered: Recording, good: list[int], eog: list[int], samples: Samples, components: ArtifactComponents | None
) -> tuple[Literal["ica", "regression"], Samples, Samples] | None:
    """The method, the weights that give the eyes' activity from the filtered channels, and the samples to fit on."""
    identity = np.eye(len(filtered.channels))
    if components and components.eye_count and len(good) >= MIN_ICA_CHANNELS:
        return "ica", components.unmixing[components.is_eye] @ identity[good], samples
    rows, is_blinking = blinking_samples(filtered, eog)
    return ("regression", identity[rows], samples[is_blinking[samples]]) if is_blinking[samples].any() else None
