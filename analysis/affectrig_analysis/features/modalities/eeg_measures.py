"""Cleans the EEG for a named measure: ocular correction, interpolation, re-referencing and its own filter."""

import numpy as np

from affectrig.config.measure_channels import UnmeasurableError
from affectrig.config.measures import AS_RECORDED
from affectrig.data.recording import Contents, Recording, Samples
from affectrig_analysis.features.measures.sources import Cut, SignalPipeline, Source
from affectrig_analysis.features.modalities.eeg_cleaning import EEG_PRESETS, cleaned_eeg
from affectrig_analysis.features.modalities.eeg_methods import describe_reference
from affectrig_signals.eeg.bad_channels import good_scalp_columns
from affectrig_signals.eeg.blinks import EyeActivity, blink_columns, eye_activity
from affectrig_signals.eeg.filtering import ChannelSteps
from affectrig_signals.eeg.ocular import MIN_ICA_CHANNELS, OcularCorrection
from affectrig_signals.eeg.spatial import cleaning_weights, filter_sums, interpolation_weights
from affectrig_signals.filtering import Filter, describe_filter
from affectrig_signals.windows import Window, samples_in_window

LOWEST_ERP_RATE, HIGHEST_DOWNSAMPLED_HZ, SHORTEST_DOWNSAMPLED_BIN = 250, 50, 0.02
"""A fast recording is downsampled by a whole factor to no less than this rate, if the band and the bins allow it."""
BLINK_SEARCH_RATE = 100
LEAST_WEIGHT = 0.02
"""A channel with this weight in the correction or interpolation of another must be free of faults in a trial."""


def ocular_correction(source: Source) -> OcularCorrection | None:
    """The correction that applies to this measure. Without one, trials with a blink are rejected."""

    run, raw, preset = source.run, source.recording, EEG_PRESETS["default"].cleaning

    def fit() -> list[OcularCorrection]:
        try:
            cleaned = cleaned_eeg(run, raw, preset)
        except UnmeasurableError:  # the band power reports a study's reference that cannot be used
            cleaned = cleaned_eeg(run, raw, preset, source.reference or (AS_RECORDED,))
        return [cleaned.ocular_correction] if cleaned.ocular_correction else []

    def find() -> OcularCorrection | None:
        # It is cached by itself, so that the trial viewer need not load the whole cleaned montage.
        settings = ("ocular", run.scoring.reference, run.scoring.baseline, source.reference)
        return next(iter(run.cached(raw, settings, list[OcularCorrection], fit)), None)

    has_eog = any(channel.kind == "eog" for channel in source.recording.channels)
    is_possible = has_eog or len(good_scalp_columns(source.recording)) >= MIN_ICA_CHANNELS
    return source.once("ocular", find) if source.measure.corrects_blinks and is_possible else None


def interpolated(source: Source) -> dict[int, Samples]:
    """The measure's bad channels that are interpolated, each with its weights."""
    return source.once("interpolated", lambda: interpolation_weights(source.recording, source.columns))


def eye_activities(sources: list[Source], contents: Contents) -> list[EyeActivity]:
    """Looks for blinks that are left at the frontal electrodes and at the measure's own, and in any uncorrected EOG."""
    activities = list(map(_eye_activity, sources))
    references = {source.recording: source.reference_columns for source in sources}
    for recording in contents if not all(map(ocular_correction, sources)) else []:
        for column, channel in enumerate(recording.channels):
            if channel.kind == "eog" and not channel.marked_bad and channel.microvolts and len(recording.times) > 1:
                reference = references.get(recording, []) if channel.unreferenced else []
                activities.append(eye_activity(recording, [column], reference))
    return activities


def _downsampled_rate(rate: float, lowest: float) -> float | None:
    return round(rate) / (round(rate) // lowest) if round(rate) >= 2 * LOWEST_ERP_RATE else None


def _steps(source: Source) -> ChannelSteps:
    band, bin_seconds = source.filter or Filter(), source.measure.bin or np.inf
    is_slow = band.high and band.high <= HIGHEST_DOWNSAMPLED_HZ and bin_seconds >= SHORTEST_DOWNSAMPLED_BIN
    rate = _downsampled_rate(source.recording.rate, LOWEST_ERP_RATE) if is_slow else None
    return ChannelSteps(resample_hz=rate, filter=band)


def _weights(source: Source, columns: list[int]) -> tuple[Samples, list[str]]:
    """The weights that clean these columns, and their names."""
    recording, correction = source.recording, ocular_correction(source)
    weights = cleaning_weights(recording, columns, source.reference_columns, interpolated(source), correction)
    return weights, [recording.channels[column].name for column in columns]


def _needed_columns(source: Source) -> list[int]:
    """Without the channel that shows it, a blink is not corrected, or is even added to the others."""

    def find() -> list[int]:
        own = [column for column in source.columns if column not in interpolated(source)]
        weights = np.abs(_weights(source, source.columns)[0]).max(axis=0)
        return [*own, *source.reference_columns, *np.flatnonzero(weights >= LEAST_WEIGHT).tolist()]

    return source.once("needed", find)


def _eye_activity(source: Source) -> EyeActivity:
    raw = source.recording
    columns = list(dict.fromkeys([*blink_columns(raw, good_scalp_columns(raw)), *source.columns]))
    sums = (*_weights(source, columns), ChannelSteps(resample_hz=_downsampled_rate(raw.rate, BLINK_SEARCH_RATE)))

    def find() -> EyeActivity:
        return eye_activity(filter_sums(raw, *sums), range(len(columns)), is_corrected=bool(ocular_correction(source)))

    return source.run.cached(raw, sums, EyeActivity, find)


def _cleaned(source: Source) -> Recording:
    raw, sums = source.recording, (*_weights(source, source.columns), _steps(source))
    return source.run.cached(raw, sums, Recording, lambda: filter_sums(raw, *sums))


def _clean(source: Source, window: Window) -> Cut:
    for column in set(source.columns) - interpolated(source).keys():
        if (channel := source.recording.channels[column]).marked_bad:
            raise UnmeasurableError(f"its file marks {channel.name} as bad, and too few good electrodes surround it")
    cleaned = source.once("cleaned", lambda: _cleaned(source))
    segment = source.recording.segment_over(*window)
    part = samples_in_window(cleaned, cleaned.segments[source.recording.segments.index(segment or slice(0))], window)
    return cleaned.times[part], cleaned.samples[part].astype(float)


def _describe(source: Source) -> str:
    steps = [f"downsampled to {rate:.4g} Hz"] if (rate := _steps(source).resample_hz) else []
    steps += [describe_filter(source.filter)] if source.filter else []
    reference = describe_reference(source.recording, source.reference)
    return f"{', '.join(steps)} and {reference}" if steps else reference


def describe_correction(source: Source) -> list[str]:
    """The Methods sentences on what was done about blinks and bad channels, before any trial was rejected."""
    sentences = []
    if not (correction := ocular_correction(source)):
        if source.measure.corrects_blinks:
            sentences.append("Blinks could be corrected neither by ICA nor by regression on an EOG.")
        elif source.measure.ocular == "none":
            sentences.append("Blinks were neither corrected nor rejected.")
        else:
            sentences.append("No ICA was applied.")
    elif correction.method == "ica":
        sentences.append(
            "Blinks and eye movements were corrected by ICA (Picard), which was fitted on a copy that was high-pass "
            "filtered at 1 Hz. Its eye components were removed from the measure's own band."
        )
    else:
        sentences.append(
            "Blinks and eye movements were corrected by regression on the EOG, which was fitted during the blinks on a "
            "copy that was high-pass filtered at 1 Hz."
        )
    if interpolated(source):
        sentences.append("Bad channels among those of the measure were interpolated by spherical splines.")
    return sentences


MEASURE_PIPELINE = SignalPipeline("the EEG", "µV", _clean, _describe, needed_columns=_needed_columns)
