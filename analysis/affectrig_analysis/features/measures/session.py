"""A run's named measures."""

from affectrig.config.measures import Measure
from affectrig.data.measure_channels import UnmeasurableError
from affectrig.data.recording import Contents
from affectrig.store.attempts import Attempt
from affectrig_analysis.features.emg.artifacts import OUTLYING_BASELINE, outlying_baselines
from affectrig_analysis.features.measures.conditioning import unit_of
from affectrig_analysis.features.measures.rejection import Rejection
from affectrig_analysis.features.measures.sources import Source, sources_of
from affectrig_analysis.features.measures.values import Measured, measured
from affectrig_analysis.features.measures.words import measure_methods
from affectrig_analysis.features.results import FeatureResults, RunTrials
from affectrig_analysis.features.time_courses import Epoch
from affectrig_analysis.features.trials import unscorable


def score_measures(run: RunTrials, contents: Contents, findings: FeatureResults) -> None:
    for name, measure in run.scoring.measures.items():
        if not (attempts := [attempt for attempt in run.attempts if _is_due(measure, attempt)]):
            continue
        try:
            sources = sources_of(contents, measure, run.mains_hz, run.scoring.reference)
            rejection = Rejection.of(measure, sources, contents, run)
        except UnmeasurableError as error:
            findings.warnings.append(
                f"The measure {name} has no value in some sessions: {str(error).removesuffix('.')}."
            )
            results: list[Measured | str] = [str(error)] * len(attempts)
        else:
            results = _results(measure, sources, rejection, attempts, run)
            if sources[0].channel.kind == "eeg" and not measure.reference:
                findings.settings_used.add("reference")
            unit = "log ratio" if measure.log_ratio else unit_of(sources[0].channel)[0]
            findings.units[name] = "" if measure.python else "ln µV²/Hz" if measure.statistic == "power" else unit
            for sentence in measure_methods(name, measure, sources[0], rejection, attempts):
                findings.did(sentence)
            for channel, cause in sorted({item for source in sources for item in source.not_averaged.items()}):
                findings.leave_out(run.session_keys, f"{channel} in the average reference of {name}", cause)
        for attempt, result in zip(attempts, results, strict=True):
            findings.add("measures", run.keys(attempt), {name: None if isinstance(result, str) else result.value})
            if isinstance(result, str):
                findings.leave_out(run.keys(attempt), name, result)
            elif measure.bin:
                findings.epochs.append(Epoch(run.viewing(attempt), "measure", [name], result.times, result.bins[None]))


def _results(
    measure: Measure, sources: list[Source], rejection: Rejection, attempts: list[Attempt], run: RunTrials
) -> list[Measured | str]:
    """Each trial's value, or why it has none."""
    results: list[Measured | str] = []
    for attempt in attempts:
        try:
            results.append(unscorable(attempt) or measured(measure, sources, rejection, attempt, run))
        except UnmeasurableError as error:
            results.append(str(error))
    for block in {attempt.trial.block for attempt in attempts} if rejection.muscles else ():
        baselines = {
            place: result.baseline
            for place, result in enumerate(results)
            if isinstance(result, Measured) and attempts[place].trial.block == block
        }
        for place in outlying_baselines(baselines):
            results[place] = OUTLYING_BASELINE
    return results


def _is_due(measure: Measure, attempt: Attempt) -> bool:
    """Unless its block is named, a resting trial gets no measure that is locked to a picture's onset."""
    trial, steps = attempt.trial, (measure.at, (measure.baseline and measure.baseline.at) or measure.at)
    has_steps = all(trial.step_called(name) is not None for name in steps)
    return (
        has_steps and measure.applies_to(trial.block) and bool(trial.stimulus or measure.blocks or not measure.window)
    )
