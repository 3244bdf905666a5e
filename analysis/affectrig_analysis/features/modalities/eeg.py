"""Scores a run's EEG: it is cleaned as a whole, and then each trial's features are taken from it."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from affectrig.config.measure_channels import UnmeasurableError
from affectrig.config.measures import AVERAGE
from affectrig.config.scoring import EEG_FEATURE_SETS, Scoring
from affectrig.data.channels import KINDS
from affectrig.data.electrodes import frontal_pairs
from affectrig.data.recording import Contents, Recording, Samples
from affectrig.data.scorability import band_power_fault
from affectrig.phrases import counted
from affectrig.store.attempts import Attempt
from affectrig_analysis.features.measures.sources import filtered_on_request
from affectrig_analysis.features.modalities import MainFeature
from affectrig_analysis.features.modalities.eeg_cleaning import EEG_PRESETS, BandPowerParameters, cleaned_eeg
from affectrig_analysis.features.modalities.eeg_courses import band_power_courses
from affectrig_analysis.features.modalities.eeg_measures import MEASURE_PIPELINE
from affectrig_analysis.features.modalities.eeg_methods import band_power_methods
from affectrig_analysis.features.results import FeatureResults, RunTrials
from affectrig_analysis.features.trials import Row
from affectrig_signals.eeg.bad_channels import bad_channels
from affectrig_signals.eeg.band_power import BANDS, SHORT_SECONDS
from affectrig_signals.eeg.blinks import EyeActivity
from affectrig_signals.eeg.feature_sets import extract_features
from affectrig_signals.eeg.pipeline import CleanedEeg, residual_eye_activity
from affectrig_signals.eeg.responses import TOO_SHORT, EegResponse, amplitude_limits, eeg_response, is_long_enough
from affectrig_signals.faults import channel_faults
from affectrig_signals.windows import Window

TrialWindows = tuple[Row, Window, Window]
"""A trial's keys, its baseline and its stimulus."""


def score(run: RunTrials, contents: Contents, results: FeatureResults) -> None:
    """Adds each trial's band power, and the feature sets that the study asks for, to the results."""
    has_eeg = any(channel.kind == "eeg" for recording in contents for channel in recording.channels)
    long_enough = [all(map(is_long_enough, windows)) for _, *windows in _trial_windows(run, run.attempts)]
    if has_eeg and long_enough and not any(long_enough):
        results.leave_out(run.session_keys, "EEG band power", TOO_SHORT)
        return
    preset = EEG_PRESETS[run.scoring.recipe]
    for raw, attempts in run.trials_by_recording(contents, "eeg", "EEG", results):
        fault = band_power_fault(raw.channels, raw.rate)
        if raw.rate < KINDS["eeg"].lowest_rate:
            fault = next(iter(bad_channels(raw).values()))
        if fault:
            results.leave_out(run.session_keys, "EEG band power", fault)
            continue
        results.settings_used.add("reference")
        trials = _trial_windows(run, attempts)
        try:
            cleaned = cleaned_eeg(run, raw, preset.cleaning)
        except UnmeasurableError as error:
            results.leave_out(run.session_keys, "EEG band power", str(error))
            results.warnings.append(f"Some sessions have no EEG band power: {str(error).removesuffix('.')}.")
            continue
        for name, cause in cleaned.bad_channels.items():
            results.leave_out(run.session_keys, f"EEG channel {name}", cause)
        limits = amplitude_limits(cleaned.recording)
        eyes = residual_eye_activity(raw, cleaned) if preset.reject_blinks else []
        responses = _score_trials(run, raw, cleaned, trials, preset, limits, eyes, results)
        results.courses += band_power_courses(run, attempts, raw, cleaned, limits, eyes)
        results.cleaning.setdefault("eeg", []).append(run.session_keys | _cleaning_row(cleaned, responses))
        if any(not response.rejection for response in responses):
            is_short = any(end - start < SHORT_SECONDS for _, *windows in trials for start, end in windows)
            baseline = run.baseline_in_words if preset.subtract_baseline else None
            for sentence in band_power_methods(raw, cleaned, preset.reject_blinks, baseline, is_short):
                results.add_method(sentence)


def _trial_windows(run: RunTrials, attempts: list[Attempt]) -> list[TrialWindows]:
    """The windows of the attempts that have both a baseline and a whole stimulus."""
    return [
        (run.keys(attempt), baseline, attempt.span)
        for attempt in attempts
        if (baseline := attempt.baseline(run.scoring.baseline)) and attempt.span
    ]


def _score_trials(
    run: RunTrials,
    raw: Recording,
    cleaned: CleanedEeg,
    trials: list[TrialWindows],
    preset: BandPowerParameters,
    limits: Samples,
    eyes: Sequence[EyeActivity],
    results: FeatureResults,
) -> list[EegResponse]:
    """Adds each trial's features or the reason that it has none. Returns the responses without their samples."""
    recording, responses = cleaned.recording, []
    names = [channel.name for channel in recording.channels]
    for keys, baseline, stimulus in trials:
        try:
            usable, faults = _usable_channels(raw, cleaned, (baseline[0], stimulus[1]))
        except UnmeasurableError as error:
            response, faults = EegResponse(str(error)), {}
        else:
            response = eeg_response(recording, baseline, stimulus, usable, limits, eyes, preset.subtract_baseline)
        if response.rejection:
            results.leave_out(keys, "EEG", response.rejection)
        else:
            results.add("eeg", keys, _band_columns(response.power, names))
            for feature_set in EEG_FEATURE_SETS:
                if feature_set in run.scoring.features:
                    results.add(f"eeg_{feature_set}", keys, _feature_columns(feature_set, response, recording))
            faults |= {names[row]: "it is mostly artifact" for row in np.flatnonzero(usable & ~response.kept)}
        for name, fault in faults.items():
            results.leave_out(keys, f"EEG channel {name}", fault)
        responses.append(EegResponse(response.rejection, response.seconds, response.seconds_rejected))
    return responses


def _usable_channels(raw: Recording, cleaned: CleanedEeg, window: Window) -> tuple[Samples, dict[str, str]]:
    """A mask of the channels that can be used in the window, and the faults of good channels that cannot.

    Raises UnmeasurableError if none can, or if a named reference electrode is faulty.
    """
    references = [] if cleaned.parameters.reference == (AVERAGE,) else cleaned.reference_columns
    by_column = channel_faults(raw, [*cleaned.columns, *references], *window)
    for column in references:
        if by_column[column]:
            raise UnmeasurableError(f"in the reference {raw.channels[column].name}, {by_column[column]}")
    names = [channel.name for channel in cleaned.recording.channels]
    faults = {
        name: fault
        for name, column in zip(names, cleaned.columns, strict=True)
        if (fault := by_column[column]) and name not in cleaned.bad_channels
    }
    usable = np.array([name not in faults and name not in cleaned.bad_channels for name in names])
    if not usable.any():
        raise UnmeasurableError(next(iter(faults.values()), "no channel can be used"))
    return usable, faults


def _band_columns(power: Samples, names: list[str]) -> Row:
    """Each electrode's log power in each band, and each frontal pair's asymmetry as right minus left."""
    rows = dict(zip(names, power, strict=True))
    rows |= {f"{left}-{right}": rows[right] - rows[left] for left, right in frontal_pairs(names)}
    return {
        f"{name}_{band}": float(value) for name, row in rows.items() for band, value in zip(BANDS, row, strict=True)
    }


def _feature_columns(feature_set: str, response: EegResponse, recording: Recording) -> Row:
    return {
        f"{recording.channels[row].name}_{feature}": value
        for row in np.flatnonzero(response.kept)
        for feature, value in extract_features(feature_set, response.clean_stretch[row], recording.rate).items()
    }


def _cleaning_row(cleaned: CleanedEeg, responses: list[EegResponse]) -> Row:
    """A run's row in the table of what cleaning removed."""
    components, seconds = cleaned.components, sum(response.seconds for response in responses)
    return {
        "channels": len(cleaned.recording.channels),
        "left_out": ", ".join(cleaned.bad_channels),
        "spikes_mended": len(cleaned.spike_times),
        "ica": "yes" if components else "too few channels or seconds",
        "eye_components": components.eye_count if components else None,
        "muscle_components": components.muscle_count if components else None,
        "percent_dropped": 100 * sum(response.seconds_rejected for response in responses) / max(seconds, 1),
        "trials": len(responses),
        "trials_kept": sum(not response.rejection for response in responses),
    }


def unusable_channels(recording: Recording, scoring: Scoring) -> dict[int, str]:
    return bad_channels(recording)


def cautions(recording: Recording, attempts: list[Attempt], scoring: Scoring) -> Iterator[str]:
    if fault := band_power_fault(recording.channels, recording.rate):
        yield fault
        return
    windows = ((attempt.baseline(scoring.baseline), attempt.span) for attempt in attempts)
    if short := sum(
        not (is_long_enough(before) and is_long_enough(span)) for before, span in windows if before and span
    ):
        yield f"{TOO_SHORT}, so it is not scored in {counted(short, 'trial')}"


PIPELINES = {"eeg": MEASURE_PIPELINE, "eog": filtered_on_request("the EOG", "µV")}


def main_features(table: pd.DataFrame) -> dict[str, MainFeature]:
    """The alpha asymmetry of F3 and F4, or without those of the first frontal pair."""
    pairs = frontal_pairs([column.removesuffix("_theta") for column in table if column.endswith("_theta")])
    if not (pairs := [pair for pair in pairs if "{}-{}_alpha".format(*pair) in table]):
        return {}
    left, right = min(pairs, key=lambda pair: pair != ("F3", "F4"))
    meaning = f"The log alpha power at {right} minus that at {left}, as in features/eeg.csv."
    return {"frontal_asymmetry": MainFeature(table[f"{left}-{right}_alpha"], meaning, "log ratio")}
