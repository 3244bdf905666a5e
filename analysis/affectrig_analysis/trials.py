"""The rows of trials.csv, and which trials have physiology to score."""

from typing import Any

from affectrig.attempts import Attempt
from affectrig.plan import Trial
from affectrig.session import Session
from affectrig.settings.steps import AnswerStep, answer_scales
from affectrig_analysis.courses import Viewing

Row = dict[str, Any]

NO_BASELINE = "the trial has no baseline screen, and scoring.baseline is not set"


def viewing_keys(session: Session, trial: Trial, attempt: int) -> Viewing:
    label = trial.stimulus.label if trial.stimulus else ""
    return Viewing(session.participant, session.number, trial.block, trial.number, attempt, trial.stimulus_id, label)


def is_first(attempt: Attempt, attempts: list[Attempt]) -> bool:
    """Whether no earlier attempt got as far as showing its stimulus."""
    if attempt.number == 1:
        return True
    key = attempt.trial.key
    return not any(a.number < attempt.number and a.onset is not None and a.trial.key == key for a in attempts)


def trial_keys(session: Session, attempt: Attempt) -> Row:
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


def trial_row(session: Session, attempt: Attempt) -> Row:
    trial, stimulus = attempt.trial, attempt.trial.stimulus
    # A trial with no stimulus step, such as a questionnaire, begins with its first step.
    onset = attempt.onsets.get(0) if trial.stimulus_index is None else attempt.onset
    row = trial_keys(session, attempt) | {
        "onset": onset,
        "duration": attempt.duration,
        "status": attempt.status,
    }
    if stimulus:
        row |= stimulus.columns
    for step in trial.steps:
        if isinstance(step, AnswerStep):
            row |= {name: attempt.answers.get(name) for name in (*answer_scales(step), f"{step.name}_rt")}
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


def scale_rows(attempt: Attempt) -> list[Row]:
    """The range of each scale in this trial."""
    trial = attempt.trial
    answers = [(step.step, *scale) for step in trial.steps for scale in answer_scales(step).items()]
    return [
        {"block": trial.block, "name": name, "type": kind, "low": limits[0], "high": limits[1]}
        for kind, name, limits in [*answers, *(("continuous", scale.name, scale.range) for scale in trial.scales)]
        if limits
    ]


def has_physiology(attempt: Attempt) -> bool:
    """Practice and recall are never scored."""
    trial = attempt.trial
    return trial.stimulus_index is not None and not trial.practice and not trial.recall


def unscorable(attempt: Attempt) -> str:
    """Why none of this trial's signal can be used. A trial that broke off after its stimulus still can."""
    return "" if attempt.span else f"the stimulus was not shown to its end ({attempt.reason})"


def yes_no(flag: bool) -> str:
    return "yes" if flag else "no"
