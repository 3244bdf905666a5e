"""The rows of trials.csv."""

from typing import Any

from affectrig.config.steps import answer_columns
from affectrig.session import Session
from affectrig.store.attempts import Attempt

ADAPTIVE_COLUMNS = {
    "adaptive_target": "The value that the block's policy aimed at in this trial.",
    "adaptive_norm": "The norm of the stimulus that the policy chose.",
    "adaptive_observed": "The answer, or the mean of the live estimate, that the policy observed.",
    "adaptive_reason": "Why the policy chose this stimulus.",
}


def trial_keys(session: Session, attempt: Attempt) -> dict[str, Any]:
    """Return the columns that identify an attempt in every result table."""
    trial = attempt.trial
    return {
        "participant": session.participant,
        "session": session.number,
        "run": attempt.run,
        "block": trial.block,
        "trial": trial.number,
        "attempt": attempt.number,
        "stimulus": trial.stimulus_id,
        "label": trial.stimulus.label if trial.stimulus else "",
    }


def trial_row(session: Session, attempt: Attempt) -> dict[str, Any]:
    """Return an attempt's row of trials.csv."""
    trial, stimulus = attempt.trial, attempt.trial.stimulus
    # A trial with no stimulus step, such as a questionnaire, begins with its first step.
    onset = attempt.onsets.get(0) if trial.stimulus_index is None else attempt.onset
    row: dict[str, Any] = trial_keys(session, attempt) | {
        "onset": onset,
        "duration": attempt.duration,
        "status": attempt.status,
    }
    row |= {"repetition": trial.repetition} if trial.repetition else {}
    row |= trial.conditions | (stimulus.columns if stimulus else {})
    row |= {name: attempt.answers.get(name) for step in trial.steps for name in answer_columns(step)}
    row |= _timing_columns(attempt)
    if decision := trial.decision:
        row |= dict(
            zip(ADAPTIVE_COLUMNS, (decision.target, decision.norm, attempt.observed, decision.reason), strict=True)
        )
    row |= {subscale.name: subscale.value(attempt.answers) for subscale in trial.subscales}
    return row | {
        "reason": attempt.reason,
        "dimension": trial.recall,
        "norm_valence": stimulus.valence if stimulus else None,
        "norm_arousal": stimulus.arousal if stimulus else None,
        "late_flips": attempt.late_flips,
        "frames_shown": attempt.frames_shown,
        "dropped_frames": attempt.dropped_frames,
        "sound_dropouts": attempt.sound_dropouts,
        "simulated": yes_no(session.simulated),
    }


def _timing_columns(attempt: Attempt) -> dict[str, Any]:
    """Return when each timed event came within its step, and how many frames the steps that count them really had."""
    columns: dict[str, Any] = {f"{event.title}_time": None for event in attempt.trial.events}
    for name, event in attempt.events.items():
        if event.step in attempt.onsets:
            columns[f"{name}_time"] = round(event.onset - attempt.onsets[event.step], 4)
    counted = {index: step for index, step in enumerate(attempt.trial.steps) if step.frames}
    columns |= {f"{step.name}_frames": None for step in counted.values() if step.name}
    columns |= {f"{counted[i].name}_frames": count for i, count in attempt.frames.items() if counted[i].name}
    return columns | ({"wrong_frames": yes_no(attempt.has_wrong_frames)} if counted else {})


def yes_no(flag: bool) -> str:
    return "yes" if flag else "no"
