"""Scores a run's facial EMG: each muscle's response in each trial, and its time course through each film."""

from affectrig.data.recording import Contents
from affectrig.store.attempts import Attempt
from affectrig_analysis.features.emg.features import Muscle, muscles
from affectrig_analysis.features.emg.methods import emg_methods
from affectrig_analysis.features.emg.seconds import amplitude_by_second
from affectrig_analysis.features.results import FeatureResults, RunTrials
from affectrig_analysis.features.time_courses import TimeCourse
from affectrig_analysis.features.trials import NO_BASELINE, course_seconds, unscorable
from affectrig_signals.emg.artifacts import NO_MOVEMENT, OUTLYING_BASELINE, Movement, find_movement, outlying_baselines
from affectrig_signals.emg.responses import EmgResponse, emg_response


def score_emg(run: RunTrials, contents: Contents, results: FeatureResults) -> None:
    """Adds each muscle's responses and time courses to the results."""
    if not (channels := muscles(contents.streams)):
        return
    results.settings_used.add("emg_artifacts")
    # A device that reconnected at another rate has two recordings, of which one covers the trial.
    parts = {muscle.name: [other for other in channels if other.name == muscle.name] for muscle in channels}
    responses: dict[str, list[EmgResponse]] = {name: [] for name in parts}
    courses: dict[str, list[TimeCourse]] = {name: [] for name in parts}
    for attempt in run.attempts:
        movement = _movement(run, channels, attempt)
        for name in parts:
            candidates = (_response(run, part, attempt, movement) for part in parts[name])
            responses[name].append(min(candidates, key=lambda response: bool(response.rejection)))
            if course_seconds(attempt):
                values, reason = amplitude_by_second(parts[name], attempt, run.scoring.baseline, run.mains_hz, movement)
                courses[name].append(TimeCourse(run.viewing(attempt), "emg", name, values, reason or ""))
    for name in parts:
        _add_responses(run, name, responses[name], results)
        results.courses += courses[name]
    scored = [muscle for muscle in channels if not muscle.unscorable]
    for muscle in scored:
        if not muscle.channel.microvolts:
            results.note(f"{muscle.name} has no known unit, so change_uv is empty. Give it with 'affectrig correct'.")
    for sentence in emg_methods(run, scored):
        results.did(sentence)


def _movement(run: RunTrials, channels: list[Muscle], attempt: Attempt) -> Movement:
    baseline = attempt.baseline(run.scoring.baseline)
    if not (run.scoring.rejects_emg_artifacts and baseline and attempt.span):
        return NO_MOVEMENT
    return find_movement(channels, (baseline[0], attempt.span[1]), baseline, run.mains_hz)


def _response(run: RunTrials, muscle: Muscle, attempt: Attempt, movement: Movement) -> EmgResponse:
    baseline = attempt.baseline(run.scoring.baseline)
    if not (baseline and attempt.span):
        return EmgResponse(muscle.unscorable or unscorable(attempt) or NO_BASELINE)
    return emg_response(muscle, baseline, attempt.span, run.mains_hz, movement)


def _add_responses(run: RunTrials, name: str, responses: list[EmgResponse], results: FeatureResults) -> None:
    """Adds one muscle's responses, without those whose baseline is an outlier in its block."""
    if run.scoring.rejects_emg_artifacts:
        blocks = [attempt.trial.block for attempt in run.attempts]
        for index in outlying_baselines([response.baseline for response in responses], blocks):
            responses[index] = EmgResponse(OUTLYING_BASELINE)
    for attempt, response in zip(run.attempts, responses, strict=True):
        values = {f"{name}_log_ratio": response.log_ratio, f"{name}_change_uv": response.change_uv}
        results.add("emg", run.keys(attempt), values)
        if response.rejection:
            results.leave_out(run.keys(attempt), name, response.rejection)
