"""Each muscle's amplitude through a film, second by second."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy import ndimage, stats

from affectrig.data.recording import Samples, Times
from affectrig.store.attempts import Attempt
from affectrig_analysis.features.emg.artifacts import NO_MOVEMENT, Movement
from affectrig_analysis.features.emg.features import Muscle, facial_muscles
from affectrig_analysis.features.emg.responses import unscorable_emg
from affectrig_analysis.features.time_courses import TimeCourse
from affectrig_analysis.features.trials import course_seconds

ARTEFACT_SDS = 6.0
ARTEFACT_SURROUNDINGS = 7
"""Seconds whose median a movement must stand above. What lasts over half of that is an expression."""


def amplitude_by_second(
    parts: list[Muscle],
    attempt: Attempt,
    baseline_seconds: float | None,
    mains_hz: float,
    movement: Movement = NO_MOVEMENT,
) -> tuple[Samples, str]:
    """Less the baseline's mean, and why any is missing. A fault costs only the seconds that it touches."""
    assert attempt.span
    edges = attempt.span[0] + np.arange(course_seconds(attempt) + 1, dtype=float)
    edges[-1] = min(edges[-1], attempt.span[1])
    values, reasons, rests = np.full(len(edges) - 1, np.nan), [], []
    for muscle in parts:
        baseline = attempt.baseline(baseline_seconds)
        if (reason := unscorable_emg(muscle, attempt, baseline)) or not baseline:
            reasons.append(reason)
            continue
        own, fault = _means(muscle, edges, mains_hz)
        values = np.where(np.isnan(values), own, values)
        (rest,), rest_fault = _means(muscle, np.array(baseline), mains_hz)
        if np.isfinite(rest) and movement.spoils(*baseline):  # it would shift every second of the film
            (rest,) = muscle.mean_amplitudes([baseline], mains_hz, lambda _, times: movement.during(times))
            rest *= muscle.channel.microvolts or 1
        rests += [rest] * bool(np.isfinite(rest))
        reasons.append(f"{rest_fault} in the baseline" if rest_fault and len(parts) == 1 else fault or rest_fault)
    values -= rests[0] if rests else np.nan
    return values, next(filter(None, reasons), "a second has no sample") if np.isnan(values).any() else ""


def _means(muscle: Muscle, edges: Times, mains_hz: float) -> tuple[Samples, str]:
    """The mean between each two edges. Each sound stretch is filtered by itself."""
    means, faults = np.full(len(edges) - 1, np.nan), [""] * (len(edges) - 1)
    if muscle.fault(edges[0], edges[-1]):
        faults = [muscle.fault(start, end) for start, end in pairwise(edges)]
    for (stretch,) in ndimage.find_objects(ndimage.label([not fault for fault in faults])[0]):
        inner = edges[stretch.start : stretch.stop + 1]
        if muscle.recording.segment_over(inner[0], inner[-1]):
            means[stretch] = muscle.mean_amplitudes(list(pairwise(inner)), mains_hz)
        else:  # the gap is too short to show in either of the seconds beside it
            means[stretch] = [muscle.mean_amplitudes([pair], mains_hz)[0] for pair in pairwise(inner)]
    return means * (muscle.channel.microvolts or 1), next(filter(None, faults), "")


def with_artefacts(courses: list[TimeCourse]) -> list[TimeCourse]:
    """Marks brief bursts in all facial muscles at once: a movement, where an expression moves some only."""
    others = [course for course in courses if course.modality != "emg"]
    courses = [course for course in courses if course.modality == "emg"]
    bursts = [_above_surroundings(course.values) for course in courses]
    spreads = {}
    for name in {course.name for course in courses}:
        values = np.concatenate([course.values for course in courses if course.name == name])
        values = values[np.isfinite(values)]
        spreads[name] = stats.median_abs_deviation(values, scale="normal") if len(values) else np.nan
    marked, judged = [], facial_muscles(list(spreads))
    for course in courses:
        stand_out = [
            burst > ARTEFACT_SDS * spreads[other.name]
            for other, burst in zip(courses, bursts, strict=True)
            if other.viewing == course.viewing and other.name in judged and np.isfinite(other.values).any()
        ]
        seconds = np.flatnonzero(np.all(stand_out, axis=0)).tolist() if len(stand_out) > 1 else []
        marked.append(replace(course, artefacts=tuple(seconds)))
    return marked + others


def _above_surroundings(values: Samples) -> Samples:
    filled = np.nan_to_num(values, nan=float(np.nanmedian(values)) if np.isfinite(values).any() else 0)
    return np.asarray(values - ndimage.median_filter(filled, ARTEFACT_SURROUNDINGS, mode="mirror"))
