"""A run's EEG: cleaned as a whole, then scored trial by trial."""

from collections import Counter

import numpy as np

from affectrig.config.measures import AVERAGE
from affectrig.config.scoring import EEG_FEATURE_SETS
from affectrig.data.measure_channels import UnmeasurableError, reference_for
from affectrig.data.recording import Contents, Recording
from affectrig.data.scorability import LOWEST_RATES, band_power_fault
from affectrig.store.attempts import Attempt
from affectrig_analysis.features.eeg.bad_channels import bad_channels
from affectrig_analysis.features.eeg.bands import SHORT_SECONDS
from affectrig_analysis.features.eeg.cleaning import Cleaned, clean
from affectrig_analysis.features.eeg.methods import band_power_methods
from affectrig_analysis.features.eeg.trials import TOO_SHORT, is_long_enough, trial_eeg, usual_swings
from affectrig_analysis.features.results import FeatureResults, RunTrials
from affectrig_analysis.features.usability import channel_faults, scored_window

SURROUNDINGS_SECONDS = 10
"""ICA also learns from this much around each trial, where people blink more."""


def score_eeg(run: RunTrials, contents: Contents, findings: FeatureResults) -> None:
    trials = [(attempt.baseline(run.scoring.baseline), attempt.span) for attempt in run.attempts]
    lasting = [is_long_enough(baseline, stimulus) for baseline, stimulus in trials if baseline and stimulus]
    if (
        lasting
        and not any(lasting)
        and any(channel.kind == "eeg" for stream in contents for channel in stream.channels)
    ):
        findings.leave_out(run.session_keys, "EEG band power", TOO_SHORT)
        return
    for recording, attempts in run.shared_out(contents, "eeg", "EEG", findings):
        windows = [w for attempt in attempts for w in (attempt.baseline(run.scoring.baseline), attempt.span) if w]
        fault = band_power_fault(recording.channels, recording.rate)
        if recording.rate < LOWEST_RATES["eeg"]:
            fault = next(iter(bad_channels(recording).values()))
        if fault:
            findings.leave_out(run.session_keys, "EEG band power", fault)
            continue
        spans = [scored_window(attempt, run.scoring.baseline) for attempt in attempts]
        around = [(start - SURROUNDINGS_SECONDS, end + SURROUNDINGS_SECONDS) for start, end in spans]
        findings.settings_used.add("reference")
        try:
            reference = reference_for(recording.channels, run.scoring.reference)
            cleaned = clean(recording, around, run.scoring.recipe, reference)
        except UnmeasurableError as error:
            findings.leave_out(run.session_keys, "EEG band power", str(error))
            findings.warnings.append(f"Some sessions have no EEG band power: {str(error).removesuffix('.')}.")
            continue
        for name, cause in cleaned.bad_channels.items():
            findings.leave_out(run.session_keys, f"EEG channel {name}", cause)
        needed = [] if reference == (AVERAGE,) else cleaned.reference_columns
        counts = _score_trials(run, recording, cleaned, needed, attempts, findings)
        artefacts = cleaned.artefacts
        findings.cleaning.setdefault("eeg", []).append(
            run.session_keys
            | {"channels": len(cleaned.recording.channels), "left_out": ", ".join(cleaned.bad_channels)}
            | {"spikes_mended": len(cleaned.spikes), "ica": "yes" if artefacts else "too few channels or seconds"}
            | {"eye_components": artefacts and artefacts.eyes, "muscle_components": artefacts and artefacts.muscles}
            | {"percent_dropped": 100 * counts["dropped"] / max(counts["windows"], 1)}
            | {"trials": len(attempts), "trials_kept": counts["kept"]}
        )
        if counts["kept"]:
            has_short_windows = min(end - start for start, end in windows) < SHORT_SECONDS
            for sentence in band_power_methods(run, recording, cleaned, reference, has_short_windows):
                findings.did(sentence)


def _score_trials(
    run: RunTrials,
    raw: Recording,
    cleaned: Cleaned,
    references: list[int],
    attempts: list[Attempt],
    findings: FeatureResults,
) -> Counter[str]:
    names, usual = [channel.name for channel in cleaned.recording.channels], usual_swings(cleaned.recording)
    further, counts = tuple(name for name in EEG_FEATURE_SETS if name in run.scoring.features), Counter[str]()
    for attempt in attempts:
        baseline, keys = attempt.baseline(run.scoring.baseline), run.keys(attempt)
        assert baseline and attempt.span
        found = channel_faults(raw, [*cleaned.columns, *references], baseline[0], attempt.span[1])
        if broken := [column for column in references if found[column]]:
            findings.leave_out(keys, "EEG", f"in the reference {raw.channels[broken[0]].name}, {found[broken[0]]}")
            continue
        faults = {
            name: found[column]
            for name, column in zip(names, cleaned.columns, strict=True)
            if found[column] and name not in cleaned.bad_channels
        }
        usable = np.array([name not in faults and name not in cleaned.bad_channels for name in names])
        if not usable.any():
            findings.leave_out(keys, "EEG", next(iter(faults.values()), "no channel can be used"))
            continue
        windows = (baseline, attempt.span)
        result = trial_eeg(cleaned.recording, usual, usable, windows, run.scoring.recipe, further, cleaned.eyes)
        counts.update(windows=result.windows, dropped=result.windows_dropped, kept=not result.reason)
        for table, values in result.tables.items():
            findings.add(table, keys, values)
        if result.reason:
            findings.leave_out(keys, "EEG", result.reason)
        for name, fault in (faults | dict.fromkeys(result.lost_channels, "it is mostly artefact")).items():
            findings.leave_out(keys, f"EEG channel {name}", fault)
    return counts
