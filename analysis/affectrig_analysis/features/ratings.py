"""Joins each continuous rating, given online or in cued recall, to the viewing that it is about."""

from collections.abc import Sequence

import numpy as np

from affectrig.config.steps import ContinuousScale
from affectrig.data.recording import Samples, Times
from affectrig.people.exclusions import Exclusion, reasons_for
from affectrig.session import Session
from affectrig.store.attempts import Attempt
from affectrig_analysis.features.time_courses import RatingTrace
from affectrig_analysis.features.trials import is_first, viewing_keys

FLAT_SHARE = 0.02
"""A trace that spans less of its scale than this is flat."""


def trace_fault(attempt: Attempt, scale: ContinuousScale) -> str | None:
    """Return 'untouched' or 'flat' if the whole trace is so, and else None."""
    if not attempt.span:
        return None
    values = [value for _, value in attempt.ratings.get(scale.name, []) if value is not None]
    if not values:
        return "untouched"
    return "flat" if max(values) - min(values) < FLAT_SHARE * (scale.range[1] - scale.range[0]) else None


def rated_share(times: Times, values: Samples, duration: float) -> float:
    """The share of the duration that has a rating. A sample holds until the next, unless samples are missing there."""
    period = float(np.median(np.diff(times))) if len(times) > 1 else 1.0
    edges = np.append(times, duration).clip(0, duration)
    if times[0] <= 1.5 * period:  # some programs stamp each sample at the end of its period
        edges[0] = 0
    steps = np.diff(edges)
    held = np.where(steps > max(1.5 * period, 1.0), period, steps)
    return round(float(held[np.isfinite(values)].sum() / duration), 6) if duration else 0.0


def viewing_of(attempt: Attempt, attempts: list[Attempt]) -> Attempt | None:
    """The viewing that a rating is about: its own, or for cued recall the first whole one of that stimulus."""
    if not attempt.trial.recall:
        return attempt
    return next((a for a in attempts if a.span and not a.trial.recall and _same_stimulus(a, attempt)), None)


def unusable(attempt: Attempt, attempts: list[Attempt], session: Session) -> str | None:
    """Say why this attempt's ratings are left out, or return None if they are used."""
    if not attempt.span:
        return "the stimulus was not shown to its end"
    viewing, stimulus = viewing_of(attempt, attempts), attempt.trial.stimulus
    if viewing is None:  # if its whole block is unknown here, it may yet be merged in
        begun = stimulus and any(other.trial.block == stimulus.block for other in attempts)
        return "it recalls a film that was never seen to its end" if begun else None
    before = (
        next(run.info.follows for run in session.runs() if run.name == viewing.run) if viewing is not attempt else ()
    )
    return "the recall came before the viewing" if attempt.run in before else None


def rating_traces(session: Session, attempts: list[Attempt], exclusions: Sequence[Exclusion] = ()) -> list[RatingTrace]:
    planned = {
        trial.stimulus.key: trial for trial in reversed(session.info.plan.trials) if trial.stimulus and not trial.recall
    }
    traces, rated = [], set()
    for attempt in attempts:
        if not attempt.ratings or unusable(attempt, attempts, session):
            continue
        trial, seen = attempt.trial, viewing_of(attempt, attempts)
        about = seen.trial if seen else planned[trial.stimulus.key if trial.stimulus else ""]
        if reasons_for(trial, exclusions) or reasons_for(about, exclusions):
            continue
        viewing = viewing_keys(session, about, seen.number if seen else 1)
        for scale in trial.scales:
            if samples := attempt.ratings.get(scale.name):
                times, values = np.array(samples, dtype=float).T
                what = (viewing, trial.rating_mode, scale.name)
                first = what not in rated and (not seen or is_first(seen, attempts))
                fault = trace_fault(attempt, scale)
                traces.append(
                    RatingTrace(
                        *what,
                        scale.range,
                        times,
                        values,
                        fault,
                        not trial.imported or trial.imported.has_true_range,
                        first,
                        rated_share=rated_share(times, values, attempt.duration or 0.0),
                    )
                )
                rated.add(what)
    return traces


def _same_stimulus(first: Attempt, second: Attempt) -> bool:
    return bool(
        first.trial.stimulus and second.trial.stimulus and first.trial.stimulus.key == second.trial.stimulus.key
    )
