"""Finds the ratings that a model is to predict: continuous ones by the second, or else each trial's answer."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from affectrig.data.recording import Samples
from affectrig.errors import UserError, suggest
from affectrig.parsing import parse_number
from affectrig.people.exclusions import Exclusion, reasons_for
from affectrig.session import Session
from affectrig.store.trial_rows import trial_row
from affectrig_analysis.features.answer_scales import scale_rows
from affectrig_analysis.features.ratings import rating_traces
from affectrig_analysis.features.trials import Viewing, has_physiology, is_first, viewing_keys
from affectrig_analysis.prediction.sessions import Excluded


@dataclass(frozen=True)
class Rating:
    values: Samples
    """A value for each second, or the one answer."""
    is_continuous: bool
    scale: tuple[float, float] | None


def study_ratings(
    excluded: Excluded, target: str, named_answers: tuple[str, ...]
) -> tuple[dict[Viewing, Rating], tuple[float, float], list[str]]:
    """Return the ratings of first viewings, their scale, and notes on any that were left out."""
    by_name: dict[str, dict[Viewing, Rating]] = {}
    for session, exclusions in excluded.items():
        for (name, viewing), rating in _session_ratings(Session(session.folder), exclusions, named_answers).items():
            by_name.setdefault(name, {})[viewing] = rating
    if not (ratings := by_name.get(target.casefold())):
        remedy = f"Name one with --target. {suggest(target, by_name)}" if by_name else "Train on a study with ratings."
        raise UserError(f"no stimulus has a rating called '{target}'.", remedy)
    amounts = Counter[tuple[bool, tuple[float, float] | None]]()
    for rating in ratings.values():
        amounts[rating.is_continuous, rating.scale] += len(rating.values)
    usual = amounts.most_common(1)[0][0]
    kept = {viewing: rating for viewing, rating in ratings.items() if (rating.is_continuous, rating.scale) == usual}
    values = np.concatenate([rating.values for rating in kept.values()])
    if not np.nanmax(values) > np.nanmin(values):
        raise UserError(f"all ratings of {target} are the same, so there is nothing to predict.")
    notes = [f"Left out {len(ratings) - len(kept)} trials in which {target} was rated in another way than in most."]
    scale = usual[1] or (float(np.nanmin(values)), float(np.nanmax(values)))
    return kept, scale, notes if len(kept) < len(ratings) else []


def _session_ratings(
    session: Session, exclusions: list[Exclusion], named_answers: tuple[str, ...]
) -> dict[tuple[str, Viewing], Rating]:
    """Where a viewing has several ratings of one name, cued recall comes before online, and that before an answer."""
    attempts, ratings = [attempt for attempt in session.attempts() if not attempt.trial.practice], {}
    for attempt in attempts:
        if has_physiology(attempt) and attempt.span and is_first(attempt, attempts):
            row = {name.casefold(): value for name, value in trial_row(session, attempt).items()}
            scales = {s["name"]: (s["low"], s["high"]) for s in scale_rows(attempt) if s["type"] != "continuous"}
            for name, scale in (dict.fromkeys(named_answers) | scales).items():
                answer = parse_number(str(row.get(name.casefold(), "")))
                if answer is not None and not reasons_for(attempt.trial, exclusions):
                    viewing = viewing_keys(session, attempt.trial, attempt.number)
                    ratings[name.casefold(), viewing] = Rating(np.array([answer]), False, scale)
    for trace in sorted(rating_traces(session, attempts, exclusions), key=lambda trace: trace.mode == "recall"):
        if trace.is_first and np.isfinite(values := trace.by_second()).any():
            scale = trace.limits if trace.has_true_range else None
            ratings[trace.dimension.casefold(), trace.viewing] = Rating(values, True, scale)
    return ratings
