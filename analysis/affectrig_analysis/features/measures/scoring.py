"""Scores a run's named measures."""

import math

from affectrig.config.measure_channels import UnmeasurableError
from affectrig.config.measures import AVERAGE, Measure
from affectrig.data.recording import Contents
from affectrig.store.attempts import Attempt
from affectrig_analysis.features.measures.methods import measure_methods
from affectrig_analysis.features.measures.rejection import Rejection
from affectrig_analysis.features.measures.sources import Source, sources_of
from affectrig_analysis.features.measures.values import Measurement, measure_trial
from affectrig_analysis.features.results import FeatureResults, RunTrials
from affectrig_analysis.features.time_courses import Epoch
from affectrig_analysis.features.trials import unscorable
from affectrig_signals.eeg.bad_channels import bad_channels
from affectrig_signals.emg.artifacts import OUTLYING_BASELINE, outlying_baselines

Outcome = Measurement | str
"""A trial's measurement, or the reason that it has none."""


def score_measures(run: RunTrials, contents: Contents, results: FeatureResults) -> None:
    """Adds the value of each measure in `scoring.measures` to the results, for the trials that it applies to."""
    for name, measure in run.scoring.measures.items():
        if not (attempts := [attempt for attempt in run.attempts if _applies(measure, attempt)]):
            continue
        try:
            sources = watched = sources_of(contents, measure, run.mains_hz, run.scoring.reference)
            if measure.for_rejection is not measure:
                watched = sources_of(contents, measure.for_rejection, run.mains_hz, run.scoring.reference)
        except UnmeasurableError as error:
            results.warnings.append(
                f"The measure {name} has no value in some sessions: {str(error).removesuffix('.')}."
            )
            outcomes: list[Outcome] = [str(error)] * len(attempts)
        else:
            rejection = Rejection.of(measure, sources, watched, contents, run.scoring.rejects_emg_artifacts)
            outcomes = _measure_trials(measure, sources, rejection, attempts, run)
            _add_description(name, measure, sources, run, results)
            for sentence in measure_methods(name, measure, sources[0], rejection, attempts):
                results.add_method(sentence)
        for attempt, outcome in zip(attempts, outcomes, strict=True):
            results.add("measures", run.keys(attempt), {name: None if isinstance(outcome, str) else outcome.value})
            if isinstance(outcome, str):
                results.leave_out(run.keys(attempt), name, outcome)
            elif measure.bin:
                times, values = outcome.bin_times, outcome.bin_values[None]
                results.epochs.append(Epoch(run.viewing(attempt), "measure", [name], times, values))


def _applies(measure: Measure, attempt: Attempt) -> bool:
    """A trial without a stimulus, such as a rest, gets a measure with a window only if the measure names its block."""
    trial, steps = attempt.trial, (measure.at, (measure.baseline and measure.baseline.at) or measure.at)
    has_steps = all(trial.step_called(name) is not None for name in steps)
    return (
        has_steps and measure.applies_to(trial.block) and bool(trial.stimulus or measure.blocks or not measure.window)
    )


def _measure_trials(
    measure: Measure, sources: list[Source], rejection: Rejection, attempts: list[Attempt], run: RunTrials
) -> list[Outcome]:
    outcomes: list[Outcome] = []
    for attempt in attempts:
        try:
            outcomes.append(unscorable(attempt) or measure_trial(measure, sources, rejection, attempt, run))
        except UnmeasurableError as error:
            outcomes.append(str(error))
    if rejection.muscles:
        baselines = [math.nan if isinstance(outcome, str) else outcome.baseline for outcome in outcomes]
        for index in outlying_baselines(baselines, [attempt.trial.block for attempt in attempts]):
            outcomes[index] = OUTLYING_BASELINE
    return outcomes


def _add_description(
    name: str, measure: Measure, sources: list[Source], run: RunTrials, results: FeatureResults
) -> None:
    """Records the measure's unit, its use of the study's reference, and the channels missing from an average."""
    if measure.python:
        results.units[name] = ""
    elif measure.statistic == "power":
        results.units[name] = "ln µV²/Hz"
    else:
        results.units[name] = "log ratio" if measure.log_ratio else sources[0].unit
    if sources[0].channel.kind == "eeg" and not measure.reference:
        results.settings_used.add("reference")
    averaged = [source.recording for source in sources if source.reference == (AVERAGE,)]
    left_out = {(r.channels[column].name, cause) for r in averaged for column, cause in bad_channels(r).items()}
    for channel, cause in sorted(left_out):
        results.leave_out(run.session_keys, f"{channel} in the average reference of {name}", cause)
