"""A run's facial EMG: each trial's response, and each film's course."""

from affectrig.data.recording import Contents
from affectrig.store.attempts import Attempt
from affectrig_analysis.features.emg import artifacts
from affectrig_analysis.features.emg.envelope import filter_in_words
from affectrig_analysis.features.emg.features import Muscle, muscles
from affectrig_analysis.features.emg.responses import Response, response
from affectrig_analysis.features.emg.seconds import amplitude_by_second
from affectrig_analysis.features.results import FeatureResults, RunTrials
from affectrig_analysis.features.time_courses import TimeCourse
from affectrig_analysis.features.trials import course_seconds


def score_emg(run: RunTrials, contents: Contents, findings: FeatureResults) -> None:
    found, seconds = muscles(contents.streams), run.scoring.baseline
    # A device that came back at another rate has two recordings, of which one covers the trial.
    parts = {muscle.name: [other for other in found if other.name == muscle.name] for muscle in found}
    responses: dict[str, list[Response]] = {name: [] for name in parts}
    courses: dict[str, list[TimeCourse]] = {name: [] for name in parts}
    for attempt in run.attempts if found else []:
        movement = _movement(run, found, attempt)
        for name in parts:
            candidates = (response(part, attempt, seconds, run.mains_hz, movement) for part in parts[name])
            responses[name].append(min(candidates, key=lambda result: bool(result.reason)))
            if course_seconds(attempt):
                course = amplitude_by_second(parts[name], attempt, seconds, run.mains_hz, movement)
                courses[name].append(TimeCourse(run.viewing(attempt), "emg", name, *course))
    for name, results in responses.items():
        findings.settings_used.add("emg_artifacts")
        if run.scoring.rejects_emg_artifacts:
            _reject_outlying_baselines(run.attempts, results)
        for attempt, result in zip(run.attempts, results, strict=True):
            values = {f"{name}_log_ratio": result.log_ratio, f"{name}_change_uv": result.change_uv}
            findings.add("emg", run.keys(attempt), values)
            if result.reason:
                findings.leave_out(run.keys(attempt), name, result.reason)
        findings.courses += courses[name]
    _describe(run, [muscle for muscle in found if not muscle.unscorable], findings)


def _movement(run: RunTrials, found: list[Muscle], attempt: Attempt) -> artifacts.Movement:
    baseline = attempt.baseline(run.scoring.baseline)
    if not (run.scoring.rejects_emg_artifacts and baseline and attempt.span):
        return artifacts.NO_MOVEMENT
    return artifacts.find_movement(found, (baseline[0], attempt.span[1]), baseline, run.mains_hz)


def _reject_outlying_baselines(attempts: list[Attempt], results: list[Response]) -> None:
    for block in {attempt.trial.block for attempt in attempts}:
        baselines = {n: result.baseline for n, result in enumerate(results) if attempts[n].trial.block == block}
        for place in artifacts.outlying_baselines(baselines):
            results[place] = Response(reason=artifacts.OUTLYING_BASELINE)


def _describe(run: RunTrials, scored: list[Muscle], findings: FeatureResults) -> None:
    for muscle in scored:
        if not muscle.channel.microvolts:
            findings.note(f"{muscle.name} has no known unit, so change_uv is empty. Give it with 'affectrig correct'.")
        if muscle.channel.kind == "emg":
            findings.did(f"EMG was {filter_in_words(muscle.recording.rate, muscle.hum(run.mains_hz))}.")
        else:
            findings.did("EMG came already rectified.")
    if not scored:
        return
    findings.did(f"A trial's EMG response is its mean amplitude against that of {run.baseline_in_words}.")
    if run.scoring.rejects_emg_artifacts:
        has_long = any(a.span and a.span[1] - a.span[0] > artifacts.LONG_WINDOW_SECONDS for a in run.attempts)
        findings.did(artifacts.rules_in_words(len({muscle.name for muscle in scored}), has_long))
    else:
        findings.did("No EMG trial was rejected for movement.")
