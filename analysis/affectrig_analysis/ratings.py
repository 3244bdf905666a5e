"""The rows of ratings.csv: each continuous rating, joined to the viewing that it is about."""

import numpy as np
import pandas as pd

from affectrig.attempts import Attempt
from affectrig.session import Session
from affectrig.settings.steps import ContinuousScale
from affectrig_analysis.trials import yes_no

COLUMNS = ["participant", "session", "block", "trial", "stimulus", "mode", "dimension", "time", "value"]
COLUMNS += ["attempt", "simulated"]
FLAT_SHARE = 0.02
"""A trace that spans less of its scale than this is flat."""


def trace_fault(attempt: Attempt, scale: ContinuousScale) -> str:
    """'untouched' or 'flat' for a whole trace that is so; otherwise ''."""
    if not attempt.span:
        return ""
    values = [value for _, value in attempt.ratings.get(scale.name, []) if value is not None]
    if not values:
        return "untouched"
    return "flat" if max(values) - min(values) < FLAT_SHARE * (scale.range[1] - scale.range[0]) else ""


def viewing_of(attempt: Attempt, attempts: list[Attempt]) -> Attempt | None:
    """The viewing that a rating is about: its own, or for cued recall the first whole one of that stimulus."""
    if not attempt.trial.recall:
        return attempt
    return next((a for a in attempts if a.span and not a.trial.recall and _same_stimulus(a, attempt)), None)


def unusable(attempt: Attempt, attempts: list[Attempt], session: Session) -> str:
    """Why this attempt's traces are left out, or ''."""
    if not attempt.span:
        return "the stimulus was not shown to its end"
    viewing, stimulus = viewing_of(attempt, attempts), attempt.trial.stimulus
    if viewing is None:  # if its whole block is unknown here, it may yet be merged in
        begun = stimulus and any(other.trial.block == stimulus.block for other in attempts)
        return "it recalls a film that was never seen to its end" if begun else ""
    before = (
        next(run.info.follows for run in session.runs() if run.name == viewing.run) if viewing is not attempt else ()
    )
    return "the recall came before the viewing" if attempt.run in before else ""


def rating_table(session: Session, attempts: list[Attempt]) -> pd.DataFrame:
    planned = {trial.stimulus.key: trial for trial in session.info.plan.trials if trial.stimulus and not trial.recall}
    parts = []
    for attempt in attempts:
        if attempt.ratings and not unusable(attempt, attempts, session):
            trial, viewing = attempt.trial, viewing_of(attempt, attempts)
            about = viewing.trial if viewing else planned[trial.stimulus.key if trial.stimulus else ""]
            keys = (
                session.participant,
                session.number,
                about.block,
                about.number,
                trial.stimulus_id,
                trial.rating_mode,
            )
            for dimension, trace in attempt.ratings.items():
                times, values = np.array(trace, dtype=float).T
                row = (*keys, dimension, times, values, viewing.number if viewing else 1, yes_no(session.simulated))
                parts.append(pd.DataFrame(dict(zip(COLUMNS, row, strict=True))))
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=COLUMNS)


def _same_stimulus(first: Attempt, second: Attempt) -> bool:
    return bool(
        first.trial.stimulus and second.trial.stimulus and first.trial.stimulus.key == second.trial.stimulus.key
    )
