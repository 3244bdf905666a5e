"""Cleans a run's whole EEG montage once, for band power and for the ocular correction of named measures."""

from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

from affectrig.config.measure_channels import reference_for
from affectrig.data.recording import Recording
from affectrig_analysis.features.results import RunTrials
from affectrig_signals.eeg.bad_channels import columns_of_reference, scalp_columns
from affectrig_signals.eeg.filtering import BROADBAND
from affectrig_signals.eeg.pipeline import CleanedEeg, EegParameters, preprocess
from affectrig_signals.filtering import Filter


@dataclass(frozen=True)
class BandPowerParameters:
    """How the EEG is cleaned, and how each trial's band power is taken from it."""

    cleaning: EegParameters
    reject_blinks: bool
    """Whether seconds are rejected if they still hold a blink after cleaning."""
    subtract_baseline: bool


_LOW_PASS = Filter(high=30, transition_hz=4)
EEG_PRESETS = {
    "default": BandPowerParameters(
        EegParameters(BROADBAND, drop_bad_channels=True, ica="partial", final_filter=_LOW_PASS),
        reject_blinks=True,
        subtract_baseline=True,
    ),
    # Sun et al. (2020)
    "paper": BandPowerParameters(
        EegParameters(replace(BROADBAND, filter=_LOW_PASS), drop_bad_channels=True, ica="whole"),
        reject_blinks=False,
        subtract_baseline=False,
    ),
}


ICA_MARGIN_SECONDS = 10
"""ICA is also fitted on this much before and after each trial, where people blink more."""


_cleaned: WeakKeyDictionary[Recording, dict[EegParameters, CleanedEeg]] = WeakKeyDictionary()


def cleaned_eeg(run: RunTrials, raw: Recording, preset: EegParameters, asked: tuple[str, ...] = ()) -> CleanedEeg:
    """Cleans the scalp electrodes with the preset, adapted to this recording's rate and reference.

    The reference is the study's, unless another is `asked` for. Raises UnmeasurableError if it cannot be used.
    """
    reference = reference_for(raw.channels, asked or run.scoring.reference)
    parameters = replace(preset, channel_steps=preset.channel_steps.limited_to(raw.rate), reference=reference)
    # A single reference electrode is zero against itself.
    reference_columns = columns_of_reference(raw, reference)
    columns = [column for column in scalp_columns(raw) if [column] != reference_columns]
    spans = [
        (attempt.baseline(run.scoring.baseline) or attempt.span, attempt.span)
        for attempt in run.with_excluded or run.attempts
    ]
    around = [(first[0] - ICA_MARGIN_SECONDS, last[1] + ICA_MARGIN_SECONDS) for first, last in spans if first and last]

    def clean() -> CleanedEeg:
        return preprocess(raw, columns, parameters, ica_windows=around)

    known = _cleaned.setdefault(raw, {})
    if parameters not in known:
        known[parameters] = run.cached(raw, (parameters, around), CleanedEeg, clean)
    return known[parameters]
