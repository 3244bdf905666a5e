"""Scores a run's named measures."""

import math

from affectrig.config.measure_channels import UnmeasurableError
from affectrig.config.measures import AVERAGE, FURTHER_COLUMNS, Measure
from affectrig.data.recording import Contents
from affectrig.store.attempts import Attempt
from affectrig_analysis.features.measures.cleaned_epochs import CleanedEpochs
from affectrig_analysis.features.measures.displays import erp_displays
from affectrig_analysis.features.measures.methods import measure_methods, unit_of
from affectrig_analysis.features.measures.rejection import Rejection
from affectrig_analysis.features.measures.sources import Measurement, Source, sources_of
from affectrig_analysis.features.measures.values import NO_AREA, measure_trial
from affectrig_analysis.features.modalities.eeg_measures import interpolated
from affectrig_analysis.features.results import FeatureResults, RunTrials
from affectrig_analysis.features.time_courses import Epoch
from affectrig_analysis.features.trials import unscorable
from affectrig_signals.eeg.bad_channels import bad_channels
from affectrig_signals.emg.artifacts import OUTLYING_BASELINE, outlying_baselines
from affectrig_signals.faults import GAP

Outcome = Measurement | str
"""A trial's measurement, or the reason that it has none."""


def score_measures(run: RunTrials, contents: Contents, results: FeatureResults) -> None:
    """Adds the value of each measure in `scoring.measures` to the results, for the trials that it applies to."""
    for name, measure in run.scoring.measures.items():
        if not (attempts := [attempt for attempt in run.attempts if applies_to(measure, attempt)]):
            continue
        try:
            if measure.epochs:
                outcomes = _from_cleaned_epochs(name, measure, attempts, run, contents, results)
            else:
                outcomes = _from_recordings(name, measure, attempts, run, contents, results)
        except UnmeasurableError as error:
            results.warnings.append(
                f"The measure {name} has no value in some sessions: {str(error).removesuffix('.')}."
            )
            outcomes = [str(error)] * len(attempts)
        for attempt, outcome in zip(attempts, outcomes, strict=True):
            _add_outcome(name, measure, run, attempt, outcome, results)


def _add_outcome(
    name: str, measure: Measure, run: RunTrials, attempt: Attempt, outcome: Outcome, results: FeatureResults
) -> None:
    keys, further = run.keys(attempt), FURTHER_COLUMNS.get(measure.statistic, ())
    if isinstance(outcome, str):
        results.add("measures", keys, dict.fromkeys([name, *(f"{name}_{suffix}" for suffix in further)]))
        results.leave_out(keys, name, outcome)
        return
    results.add("measures", keys, {name: outcome.value} | {f"{name}_{s}": outcome.further[s] for s in further})
    if math.isnan(outcome.value):  # its waveform still counts in the average
        results.leave_out(keys, name, NO_AREA)
    if measure.bin:
        results.epochs.append(
            Epoch(run.viewing(attempt), "measure", [name], outcome.bin_times, outcome.bin_values[None])
        )
    if outcome.waveform:
        times, values = outcome.waveform
        results.epochs.append(Epoch(run.viewing(attempt), "waveform", [name], times, values[None].astype("f4")))


def _from_recordings(
    name: str, measure: Measure, attempts: list[Attempt], run: RunTrials, contents: Contents, results: FeatureResults
) -> list[Outcome]:
    sources = sources_of(contents, measure, run)
    watched = sources if measure.for_rejection is measure else sources_of(contents, measure.for_rejection, run)
    rejection = Rejection.of(measure, sources, watched, contents, run.scoring.rejects_emg_artifacts)
    outcomes = [_outcome(measure, sources, rejection, attempt, run) for attempt in attempts]
    if rejection.rejects_outlying_baselines:
        baselines = [math.nan if isinstance(outcome, str) else outcome.baseline for outcome in outcomes]
        for index in outlying_baselines(baselines, [attempt.trial.block for attempt in attempts]):
            if not run.keeps(attempts[index]):
                outcomes[index] = OUTLYING_BASELINE
    _add_description(name, sources, rejection, attempts, results)
    measured = [attempt for attempt, outcome in zip(attempts, outcomes, strict=True) if not isinstance(outcome, str)]
    results.epochs += erp_displays(name, sources, measured)
    return outcomes


def _from_cleaned_epochs(
    name: str, measure: Measure, attempts: list[Attempt], run: RunTrials, contents: Contents, results: FeatureResults
) -> list[Outcome]:
    epochs, outcomes = CleanedEpochs(run, measure, contents), list[Outcome]()
    for attempt in attempts:
        try:
            sources, watched = ([epochs.source(each, attempt, contents)] for each in (measure, measure.for_rejection))
        except UnmeasurableError as error:
            outcomes.append(str(error))
            continue
        rejection = Rejection.of(measure, sources, watched, contents, reject_movement=False)
        outcome = _outcome(measure, sources, rejection, attempt, run)
        outcomes.append("the cleaned epoch does not cover its window and baseline" if outcome == GAP else outcome)
        _add_description(name, sources, rejection, attempts, results)
    return outcomes


def applies_to(measure: Measure, attempt: Attempt) -> bool:
    """A trial without a stimulus, such as a rest, gets a step's window only if the measure names its block."""
    trial, steps = attempt.trial, (measure.at, (measure.baseline and measure.baseline.at) or measure.at)
    is_at_event = not trial.steps_called(measure.at)
    is_meant = bool(trial.stimulus or measure.blocks or is_at_event or not measure.window)
    return all(map(attempt.was_due, steps)) and measure.applies_to(trial.block) and is_meant


def _outcome(
    measure: Measure, sources: list[Source], rejection: Rejection, attempt: Attempt, run: RunTrials
) -> Outcome:
    if run.keeps(attempt):
        rejection = Rejection.none(measure, sources)
    try:
        return unscorable(attempt) or measure_trial(measure, sources, rejection, attempt, run)
    except UnmeasurableError as error:
        return str(error)


def _add_description(
    name: str, sources: list[Source], rejection: Rejection, attempts: list[Attempt], results: FeatureResults
) -> None:
    """Records the measure's unit and Methods, its use of the study's reference, and the channels that it replaced."""
    measure, keys = sources[0].measure, sources[0].run.session_keys
    results.units[name] = unit_of(measure, sources[0].unit)
    results.add_method(measure_methods(name, measure, sources[0], rejection, attempts))
    if sources[0].channel.kind != "eeg" or measure.epochs:
        return
    if not measure.reference:
        results.settings_used.add("reference")
    left_out = set()
    for source in sources:
        for column, cause in bad_channels(source.recording).items():
            channel = source.recording.channels[column].name
            if source.reference == (AVERAGE,):
                left_out.add((f"{channel} in the average reference of {name}", cause))
            if column in interpolated(source):
                left_out.add((f"{channel} in {name}", f"{cause}, so it was interpolated"))
            elif column in (*source.columns, *source.reference_columns):
                results.note(f"The measure {name} uses {channel} as it is, although {cause}.")
    for what, cause in sorted(left_out):
        results.leave_out(keys, what, cause)
