"""Cuts a run's cleaned fNIRS into trials, collects their features, and writes the Methods sentences."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from affectrig.config.scoring import FNIRS_LAG_SECONDS, Scoring
from affectrig.data.channels import Channel
from affectrig.data.optodes import SHORT_BELOW_MM, has_optode_name, optodes_of
from affectrig.data.recording import Contents, Recording
from affectrig.data.scorability import unscorable_channels
from affectrig.phrases import first_few
from affectrig.store.attempts import Attempt
from affectrig_analysis.features.modalities import MainFeature
from affectrig_analysis.features.results import FeatureResults, RunTrials
from affectrig_analysis.features.time_courses import Epoch, TimeCourse
from affectrig_analysis.features.trials import course_seconds
from affectrig_signals.faults import channel_faults
from affectrig_signals.fnirs import haemoglobin
from affectrig_signals.fnirs.cleaning import (
    RESPONSE_BAND_HZ,
    CleanedFnirs,
    FnirsParameters,
    HaemoglobinSegment,
    clean_fnirs,
)
from affectrig_signals.fnirs.quality import find_bad_optodes
from affectrig_signals.fnirs.response import glm_betas, summary_features
from affectrig_signals.windows import window_slice

RESPONSE_DELAY_SECONDS = 4.0
EPOCH_TIMES = np.arange(-5, 26, dtype=np.float64)
RESPONSE_TAIL_SECONDS = 20
"""A stimulus that ended this long before a segment began still gets a regressor in that segment's GLM."""


@dataclass(frozen=True)
class FnirsPreset:
    """How fNIRS is cleaned, and which part of each trial is measured."""

    cleaning: FnirsParameters
    window_delays: tuple[float, float]
    """The measured window starts this many seconds after the onset, and ends this many after the offset."""
    long_stimulus_seconds: float
    """A block with a longer stimulus is detrended instead of high-pass filtered."""


FNIRS_PRESETS = {
    "default": FnirsPreset(FnirsParameters(), (RESPONSE_DELAY_SECONDS, FNIRS_LAG_SECONDS), 20.5),
    # Sun, Ayaz and Akansu (2020)
    "paper": FnirsPreset(FnirsParameters(min_coupling=None, band_hz=(None, 0.1), ica=True), (0, 0), float("inf")),
}


def fnirs_preset(scoring: Scoring) -> FnirsPreset:
    """The preset of the study's recipe, with the study's own fNIRS settings applied."""
    preset = FNIRS_PRESETS[scoring.recipe]
    cleaning = replace(
        preset.cleaning,
        correct_motion=scoring.corrects_motion,
        spacing_mm=scoring.spacing_mm,
        path_factor=scoring.path_factor,
    )
    return replace(preset, cleaning=cleaning)


def unusable_channels(recording: Recording, scoring: Scoring) -> dict[int, str]:
    faults = find_bad_optodes(recording, fnirs_preset(scoring).cleaning.min_coupling)[0]
    bad = (optode for optode in optodes_of(recording.channels) if optode.name in faults)
    return {column: faults[optode.name] for optode in bad for column in optode.signals.values()}


def response_lag(scoring: Scoring) -> float:
    return fnirs_preset(scoring).window_delays[1]


def score(run: RunTrials, contents: Contents, results: FeatureResults) -> None:
    """Adds the fNIRS features, epochs, exclusions and Methods sentences of one run to `results`."""
    preset = fnirs_preset(run.scoring)
    for recording, attempts in run.trials_by_recording(contents, "fnirs", "fNIRS", results):
        if unnamed := [c.name for c in recording.channels if c.kind == "fnirs" and not has_optode_name(c)]:
            cause = unscorable_channels([Channel(unnamed[0], "fnirs")], 0)[0]
            results.leave_out(run.session_keys, f"fNIRS channels {first_few(unnamed, 4)}", cause)
        cleaned = clean_fnirs(recording, run.shown, preset.cleaning)
        for name, cause in cleaned.faults.items():
            results.leave_out(run.session_keys, f"fNIRS optode {name}", cause)
        detrended = _detrended_blocks(run, preset)
        kept = sum(
            _score_trial(run, recording, cleaned, attempt, preset, attempt.trial.block in detrended, results)
            for attempt in attempts
        )
        if "glm" in run.scoring.features:
            for segment in cleaned.segments:
                _add_betas(run, cleaned, segment, attempts, results)
        results.cleaning.setdefault("fnirs", []).append(
            run.session_keys
            | {"optodes": len(optodes_of(recording.channels)), "left_out": ", ".join(cleaned.faults)}
            | {"median_coupling": cleaned.median_coupling, "trials": len(attempts), "trials_kept": kept}
        )
        if kept:
            _describe_conversion(cleaned, preset.cleaning, results)
            _describe_features(run, preset, detrended, results)


def _detrended_blocks(run: RunTrials, preset: FnirsPreset) -> list[str]:
    """The blocks that have a long stimulus. All trials of a block are filtered alike, so that they can be compared."""
    long = (a for a in run.attempts if a.span and a.span[1] - a.span[0] > preset.long_stimulus_seconds)
    return list(dict.fromkeys(attempt.trial.block for attempt in long))


def _score_trial(
    run: RunTrials,
    recording: Recording,
    cleaned: CleanedFnirs,
    attempt: Attempt,
    preset: FnirsPreset,
    detrend: bool,
    results: FeatureResults,
) -> bool:
    """Adds one trial's baseline-corrected features and its epoch. Returns whether any optode could be scored."""
    baseline, keys = attempt.baseline(run.scoring.baseline), run.keys(attempt)
    assert baseline and attempt.span
    (onset, offset), slack = attempt.span, 1.5 / recording.rate
    window = onset + preset.window_delays[0], offset + preset.window_delays[1]
    start, end = baseline[0], window[1]
    segment = next((s for s in cleaned.segments if s.times[0] - slack <= start and end <= s.times[-1] + slack), None)
    if not segment:
        reason = "the recording has a gap, or ends before the response" if cleaned.optodes else "no optode can be used"
        results.leave_out(keys, "fNIRS", reason)
        return False
    in_baseline, in_window, in_trial = (window_slice(segment.times, span) for span in (baseline, window, (start, end)))
    if in_baseline.stop == in_baseline.start or in_window.stop - in_window.start < 2:
        results.leave_out(keys, "fNIRS", "the baseline or the stimulus holds too few samples")
        return False
    changes, curves, micromolar = [], {}, segment.detrended if detrend else segment.filtered
    for optode, values, missing in zip(cleaned.optodes, micromolar, segment.missing, strict=True):
        faults = [fault for fault in channel_faults(recording, optode.signals.values(), start, end).values() if fault]
        if missing[in_trial].any():
            faults.append("its light was lost or saturated")
        if faults:
            results.leave_out(keys, f"fNIRS optode {optode.name}", faults[0])
            continue
        change = values - values[:, in_baseline].mean(axis=1, keepdims=True)
        changes.append(change[:, in_trial])
        results.add("fnirs", keys, summary_features(optode.name, change[:, in_window]))
        for signal, curve in zip(("hbo", "hbr"), change, strict=True):
            curves[f"{optode.name} {signal}"] = np.interp(onset + EPOCH_TIMES, segment.times, curve, np.nan, np.nan)
    if curves:
        epoch = Epoch(run.viewing(attempt), "fnirs", list(curves), EPOCH_TIMES, np.array([*curves.values()], "f4"))
        results.epochs.append(epoch)
        if seconds := course_seconds(attempt):
            middles = window[0] + np.arange(seconds) + 0.5
            for signal, mean in zip(("hbo", "hbr"), np.mean(changes, axis=0), strict=True):
                course = np.interp(middles, segment.times[in_trial], mean)
                results.courses.append(TimeCourse(run.viewing(attempt), "fnirs", f"fnirs_{signal}", course))
    return bool(curves)


def _add_betas(
    run: RunTrials, cleaned: CleanedFnirs, segment: HaemoglobinSegment, attempts: list[Attempt], results: FeatureResults
) -> None:
    """Fits one segment's GLM, and adds each trial's betas for the optodes that were scored in that trial."""
    earliest, latest = segment.times[0] - RESPONSE_TAIL_SECONDS, segment.times[-1] - RESPONSE_DELAY_SECONDS
    stimuli = [(onset, offset) for onset, offset in run.shown if earliest < offset and onset < latest]
    if not (modelled := [attempt for attempt in attempts if attempt.span in stimuli]):
        return
    betas = glm_betas(segment.unfiltered.reshape(-1, len(segment.times)), segment.times, stimuli)
    names = [f"{optode.name}_{signal}" for optode in cleaned.optodes for signal in ("hbo", "hbr")]
    for attempt in modelled:
        assert attempt.span
        keys = run.keys(attempt)
        scored, pairs = results.row("fnirs", keys), zip(names, betas[:, stimuli.index(attempt.span)], strict=True)
        results.add(
            "fnirs_glm", keys, {f"{name}_beta": float(beta) for name, beta in pairs if f"{name}_mean" in scored}
        )


def _describe_conversion(cleaned: CleanedFnirs, parameters: FnirsParameters, results: FeatureResults) -> None:
    """Writes the Methods for the steps before the filter, and records which of the study's settings they used."""
    first = cleaned.optodes[0]
    results.settings_used.add("motion_correction")
    if first.is_haemoglobin:
        results.add_method("fNIRS was recorded as haemoglobin concentrations.")
    else:
        results.settings_used.add("path_factor")
        # Each of Artinis's emitters has a slightly different wavelength, so these can be ranges.
        ranked = zip(*(map(int, optode.signals) for optode in cleaned.optodes), strict=False)
        wavelengths = " and ".join("–".join(map(str, sorted({min(nm), max(nm)}))) for nm in ranked)
        ambient = "" if first.ambient is None else ", after subtracting ambient light,"
        results.add_method(
            f"fNIRS signals at {wavelengths} nm were converted{ambient} to haemoglobin concentrations by the modified "
            "Beer–Lambert law, with Prahl's extinction coefficients as in MNE and a path length factor of "
            f"{parameters.path_factor:g}. Dead, dark and saturated optodes were excluded."
        )
        if not all(optode.channel.spacing_mm for optode in cleaned.optodes):
            results.settings_used.add("spacing_mm")
            spacing = f"{parameters.spacing_mm:g} mm"
            results.note(f"the optodes' spacing is not recorded, so it is taken as {spacing} (scoring.spacing_mm).")
            results.add_method(f"The source–detector distance was assumed to be {spacing}.")
    if np.isfinite(cleaned.median_coupling):
        results.add_method(f"Optodes with a scalp coupling index below {parameters.min_coupling} were excluded.")
    if parameters.correct_motion:
        slope = f"{haemoglobin.MOTION_MIN_DENSITY_SLOPE:g} OD/s"
        if first.is_haemoglobin:
            slope = f"{haemoglobin.MOTION_MIN_MICROMOLAR_SLOPE:g} µM/s"
        results.add_method(
            "Motion artifacts were corrected by temporal derivative distribution repair (TDDR), which was applied "
            f"within {haemoglobin.MOTION_MARGIN_SECONDS:g} s of any slope that exceeded both "
            f"{haemoglobin.MOTION_SDS:g} robust SDs and {slope}."
        )
    if cleaned.short_channels:
        results.add_method(
            f"Source–detector pairs less than {SHORT_BELOW_MM:g} mm apart served as short-separation channels. The "
            "mean of those that shared a long pair's source or detector, or of all if none did, was regressed out of "
            "that pair's HbO and HbR, with the expected response as a covariate."
        )


def _describe_features(run: RunTrials, preset: FnirsPreset, detrended: list[str], results: FeatureResults) -> None:
    """Writes the Methods for the filter and the features."""
    low, high = preset.cleaning.band_hz
    filtering = f"band-pass filtered at {low:g}–{high:g} Hz" if low else f"low-pass filtered at {high:g} Hz"
    filtering += " with zero phase"
    if preset.cleaning.ica:
        filtering += ", and reduced to the ICA component that best followed a double-gamma response to all stimuli"
    detrending = (
        f"low-pass filtered at {RESPONSE_BAND_HZ[1]:g} Hz with zero phase, after subtracting a polynomial drift that "
        "was fitted together with the expected responses"
    )
    if {attempt.trial.block for attempt in run.attempts} == set(detrended):
        filtering = detrending
    elif detrended:
        filtering += f". For the long stimuli of {' and '.join(detrended)}, it was instead {detrending}"
    window = "during the stimulus"
    if any(preset.window_delays):
        window = "from {:g} s after onset to {:g} s after offset".format(*preset.window_delays)
    results.add_method(
        f"Haemoglobin was {filtering}. The features were the mean, median, SD, maximum, minimum and range of HbO, "
        f"HbR, their sum and their difference {window}, after subtracting the mean of {run.baseline_in_words}."
    )


def main_features(table: pd.DataFrame) -> dict[str, MainFeature]:
    meaning = "The mean change in {} from baseline, averaged over the optodes that can be used in this trial."
    columns = {name: table.filter(regex=f"_{name.lower()}_mean$") for name in ("HbO", "HbR")}
    return {
        f"{name.lower()}_change": MainFeature(values.mean(axis=1), meaning.format(name), "µM")
        for name, values in columns.items()
    }


def scored_window(attempt: Attempt, scoring: Scoring) -> tuple[float, float] | None:
    after_onset, after_offset = fnirs_preset(scoring).window_delays
    return (attempt.span[0] + after_onset, attempt.span[1] + after_offset) if attempt.span else None
