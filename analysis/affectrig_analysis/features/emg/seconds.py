"""Each muscle's one-second time course through a film, and the seconds in it that hold movement."""

from dataclasses import replace

import numpy as np
from scipy import stats

from affectrig.data.recording import Samples
from affectrig.store.attempts import Attempt
from affectrig_analysis.features.emg.features import Muscle, facial_muscles
from affectrig_analysis.features.time_courses import TimeCourse, Viewing
from affectrig_analysis.features.trials import NO_BASELINE, course_seconds
from affectrig_signals.emg.artifacts import NO_MOVEMENT, Movement, burst_seconds
from affectrig_signals.emg.responses import emg_time_course

ARTEFACT_SDS = 6.0
ARTEFACT_SURROUNDINGS = 7
"""Movement exceeds the median of so many seconds. Activity that lasts for over half of them is an expression."""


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


def with_artefacts(courses: list[TimeCourse]) -> list[TimeCourse]:
    """Marks the seconds of a session's EMG courses in which all facial muscles burst at once, as in a movement."""
    emg, thresholds = [course for course in courses if course.modality == "emg"], {}
    for name in facial_muscles(list({course.name for course in emg})):
        values = np.concatenate([course.values for course in emg if course.name == name])
        values = values[np.isfinite(values)]
        thresholds[name] = ARTEFACT_SDS * stats.median_abs_deviation(values, scale="normal") if len(values) else np.nan
    bursts: dict[Viewing, list[int]] = {}
    for viewing in {course.viewing for course in emg}:
        facial = [course for course in emg if course.viewing == viewing and course.name in thresholds]
        limits = [thresholds[course.name] for course in facial]
        bursts[viewing] = burst_seconds([course.values for course in facial], limits, ARTEFACT_SURROUNDINGS)
    marked = [replace(course, artefacts=tuple(bursts[course.viewing])) for course in emg]
    return marked + [course for course in courses if course.modality != "emg"]
