"""Scores a run's facial EMG: each muscle's response in each trial, and its time course through each film."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats

from affectrig.data.recording import Contents, Samples
from affectrig.store.attempts import Attempt
from affectrig_analysis.features.measures.sources import (
    Cut,
    Measurement,
    SignalPipeline,
    Source,
    TrialTimes,
    filtered_on_request,
    response_columns,
)
from affectrig_analysis.features.modalities import MainFeature
from affectrig_analysis.features.modalities.emg_methods import describe_emg_filter, emg_methods
from affectrig_analysis.features.results import FeatureResults, RunTrials
from affectrig_analysis.features.time_courses import TimeCourse
from affectrig_analysis.features.trials import NO_BASELINE, Viewing, course_seconds, unscorable
from affectrig_signals.emg import startle
from affectrig_signals.emg.artifacts import (
    NO_MOVEMENT,
    OUTLYING_BASELINE,
    Movement,
    burst_seconds,
    find_movement,
    outlying_baselines,
)
from affectrig_signals.emg.filtering import emg_band
from affectrig_signals.emg.muscles import Muscle, facial_muscles, muscles
from affectrig_signals.emg.responses import EmgResponse, emg_response, emg_time_course
from affectrig_signals.windows import Window

ARTIFACT_SDS = 6.0
ARTIFACT_SURROUNDINGS = 7
"""Movement exceeds the median of so many seconds. Activity that lasts for over half of them is an expression."""


def score(run: RunTrials, contents: Contents, results: FeatureResults) -> None:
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
        results.add_method(sentence)


def _movement(run: RunTrials, channels: list[Muscle], attempt: Attempt) -> Movement:
    baseline = attempt.baseline(run.scoring.baseline)
    if not (run.scoring.rejects_emg_artifacts and baseline and attempt.span) or run.keeps(attempt):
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
            if not run.keeps(run.attempts[index]):
                responses[index] = EmgResponse(OUTLYING_BASELINE)
    for attempt, response in zip(run.attempts, responses, strict=True):
        values = {f"{name}_log_ratio": response.log_ratio, f"{name}_change_uv": response.change_uv}
        results.add("emg", run.keys(attempt), values)
        if response.rejection:
            results.leave_out(run.keys(attempt), name, response.rejection)


def amplitude_by_second(
    parts: list[Muscle],
    attempt: Attempt,
    baseline_seconds: float | None,
    mains_hz: float,
    movement: Movement = NO_MOVEMENT,
) -> tuple[Samples, str | None]:
    """The amplitude in each second of the stimulus minus the baseline's, and the reason if any second is missing."""
    assert attempt.span
    (start, end), seconds = attempt.span, course_seconds(attempt)
    if not (baseline := attempt.baseline(baseline_seconds)):
        return np.full(seconds, np.nan), parts[0].unscorable or NO_BASELINE
    return emg_time_course(parts, baseline, np.minimum(start + np.arange(seconds + 1), end), mains_hz, movement)


def with_movement_marked(courses: list[TimeCourse]) -> list[TimeCourse]:
    """Marks the seconds of a session's EMG courses in which all facial muscles burst at once, as in a movement."""
    emg, thresholds = [course for course in courses if course.modality == "emg"], {}
    for name in facial_muscles(list({course.name for course in emg})):
        values = np.concatenate([course.values for course in emg if course.name == name])
        values = values[np.isfinite(values)]
        thresholds[name] = ARTIFACT_SDS * stats.median_abs_deviation(values, scale="normal") if len(values) else np.nan
    bursts: dict[Viewing, list[int]] = {}
    for viewing in {course.viewing for course in emg}:
        facial = [course for course in emg if course.viewing == viewing and course.name in thresholds]
        limits = [thresholds[course.name] for course in facial]
        bursts[viewing] = burst_seconds([course.values for course in facial], limits, ARTIFACT_SURROUNDINGS)
    marked = [replace(course, artifacts=tuple(bursts[course.viewing])) for course in emg]
    return marked + [course for course in courses if course.modality != "emg"]


def _clean_for_measure(source: Source, window: Window) -> Cut:
    """Only the window and its margins are filtered, so that saturation elsewhere cannot ring into it."""
    channels, band = [Muscle("", source.recording, column) for column in source.columns], emg_band(source.filter)
    times, values = zip(*(muscle.amplitude(window, source.run.mains_hz, band) for muscle in channels), strict=True)
    return times[0], np.column_stack(values) * [muscle.channel.microvolts or 1 for muscle in channels]


def _startle(source: Source, trial: TrialTimes) -> Measurement:
    assert trial.baseline
    onset, margin = trial.onset, startle.SMOOTHING_SECONDS
    times, values = source.cut((min(trial.baseline[0], onset - startle.NOISE_SECONDS), trial.window[1] + margin))
    window, baseline = ((start - onset, end - onset) for start, end in (trial.window, trial.baseline))
    magnitude, latency, level = startle.startle_response(times - onset, values.mean(axis=1), window, baseline)
    return Measurement(magnitude, level, further=response_columns(magnitude, latency), peak_time=onset + latency)


def _describe_for_measure(source: Source) -> str:
    muscle = Muscle(source.channel.name, source.recording, source.columns[0])
    return describe_emg_filter(muscle, source.run.mains_hz, emg_band(source.filter))


PIPELINES = {
    "emg": SignalPipeline(
        "the rectified EMG", "µV", _clean_for_measure, _describe_for_measure, statistics={"startle": _startle}
    ),
    "emg-envelope": replace(filtered_on_request("the rectified EMG", "µV"), statistics={"startle": _startle}),
}


def main_features(table: pd.DataFrame) -> dict[str, MainFeature]:
    meaning = "The logarithm of this muscle's mean amplitude during the stimulus over that in the baseline."
    return {
        name: MainFeature(values, meaning, "log ratio") for name, values in table.filter(regex="_log_ratio$").items()
    }
