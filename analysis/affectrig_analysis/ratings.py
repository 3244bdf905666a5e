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


def rating_table(session: Session, attempts: list[Attempt]) -> pd.DataFrame:
    """Only traces that ran to the end of their stimulus."""
    trials = [*session.info.plan.trials, *(attempt.trial for attempt in attempts)]
    viewings = {trial.stimulus.key: trial for trial in trials if trial.stimulus and not trial.recall}
    parts = []
    for attempt in attempts:
        trial = attempt.trial
        viewing = viewings[trial.stimulus.key] if trial.recall and trial.stimulus else trial
        keys = (session.participant, session.number, viewing.block, viewing.number, trial.stimulus_id)
        for dimension, trace in attempt.ratings.items() if attempt.span else ():
            times, values = np.array(trace, dtype=float).T
            row = (*keys, trial.rating_mode, dimension, times, values, attempt.number, yes_no(session.simulated))
            parts.append(pd.DataFrame(dict(zip(COLUMNS, row, strict=True))))
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=COLUMNS)
