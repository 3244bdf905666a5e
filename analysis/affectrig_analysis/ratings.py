"""The rows of ratings.csv: each continuous rating, joined to the viewing that it is about."""

import numpy as np
import pandas as pd

from affectrig.attempts import Attempt
from affectrig.session import Session
from affectrig.settings.steps import ContinuousScale, StimulusStep
from affectrig_analysis.trials import yes_no

COLUMNS = ["participant", "session", "block", "trial", "stimulus", "mode", "dimension", "time", "value"]
COLUMNS += ["attempt", "simulated"]
FLAT_SHARE = 0.02
"""A trace that spans less of its scale than this is flat."""


def scale_of(attempt: Attempt) -> ContinuousScale | None:
    return next((step.rate for step in attempt.trial.steps if isinstance(step, StimulusStep)), None)


def trace_fault(attempt: Attempt) -> str:
    """'untouched' or 'flat' for a whole trace that is so; otherwise ''."""
    scale = scale_of(attempt)
    if not scale or not attempt.offset:
        return ""
    values = [value for _, value in attempt.ratings if value is not None]
    if not values:
        return "untouched"
    return "flat" if max(values) - min(values) < FLAT_SHARE * (scale.range[1] - scale.range[0]) else ""


def rating_table(session: Session, attempts: list[Attempt]) -> pd.DataFrame:
    """Only traces that ran to the end of their stimulus."""
    viewings = {a.trial.stimulus.key: a.trial for a in attempts if a.trial.stimulus and not a.trial.recall}
    planned = {t.stimulus.key: t for t in session.info.plan.trials if t.stimulus and not t.recall}
    parts = []
    for attempt in attempts:
        trial, scale = attempt.trial, scale_of(attempt)
        if scale and attempt.offset and attempt.ratings:
            viewing = (planned | viewings)[trial.stimulus.key] if trial.recall and trial.stimulus else trial
            samples = np.array(attempt.ratings, dtype=float)
            values = (session.participant, session.number, viewing.block, viewing.number, trial.stimulus_id)
            mode = "recall" if trial.recall else "online"
            row = (
                *values,
                mode,
                scale.name,
                samples[:, 0],
                samples[:, 1],
                attempt.number,
                yes_no(session.simulated),
            )
            parts.append(pd.DataFrame(dict(zip(COLUMNS, row, strict=True))))
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=COLUMNS)
