"""The scales of each trial, and which trials have physiology to score."""

from typing import Any

from affectrig.config.steps import answer_scales
from affectrig.session import Session
from affectrig.store.attempts import Attempt
from affectrig.store.plan import Trial
from affectrig_analysis.features.time_courses import Viewing
from affectrig_analysis.models.regression.windows import WINDOW_SECONDS

Row = dict[str, Any]

NO_BASELINE = "the trial has no baseline screen, and scoring.baseline is not set"
REPEATED = "the stimulus had been shown before"
REDONE = "another attempt at this trial counts"


def viewing_keys(session: Session, trial: Trial, attempt: int) -> Viewing:
    label = trial.stimulus.label if trial.stimulus else ""
    return Viewing(session.participant, session.number, trial.block, trial.number, attempt, trial.stimulus_id, label)


def is_first(attempt: Attempt, attempts: list[Attempt]) -> bool:
    """Whether no earlier attempt showed its stimulus. Of a questionnaire or a rest, the first finished one counts."""
    if attempt.number == 1 and (attempt.trial.stimulus or attempt.status == "complete"):
        return True
    own = [a for a in attempts if a.trial.key == attempt.trial.key]
    if attempt.trial.stimulus:
        return not any(a.number < attempt.number and a.onset is not None for a in own)
    return attempt is next((a for a in own if a.span or a.status == "complete"), own[-1])


def scale_rows(attempt: Attempt) -> list[Row]:
    """The range of each scale in this trial."""
    trial = attempt.trial
    items = {name for subscale in trial.subscales for name in subscale.items}
    answers = [
        ("item" if step.name in items else str(step.step), *scale)
        for step in trial.steps
        for scale in answer_scales(step).items()
    ]
    answers += [("subscale", subscale.name, subscale.range) for subscale in trial.subscales]
    inferred = bool(trial.imported and not trial.imported.has_true_range)
    return [
        {"block": trial.block, "name": name, "type": kind, "low": limits[0], "high": limits[1]}
        | {"is_inferred": inferred and kind == "continuous", "trial": trial.number}
        for kind, name, limits in [*answers, *(("continuous", scale.name, scale.range) for scale in trial.scales)]
        if limits
    ]


def answer_meanings(trial: Trial) -> dict[str, str]:
    """For the codebook."""
    meanings: dict[str, str] = {}
    for step in filter(answer_scales, trial.steps):
        text = " ".join((getattr(step, "text", None) or "").split())
        ends = [end for end in (getattr(step, "low", ""), getattr(step, "high", "")) if end] or getattr(
            step, "labels", None
        )
        words = f"The answer to “{text}”" if text else "The answer"
        words += f", from “{ends[0]}” to “{ends[-1]}”." if ends and step.step != "question" else "."
        meanings |= dict.fromkeys(answer_scales(step), words) | {
            f"{step.name}_rt": f"The response time of {step.name}."
        }
    for subscale in trial.subscales:
        items = ", ".join(f"{name}{' (reversed)' * turned}" for name, turned in subscale.items.items())
        meanings[subscale.name] = f"The {subscale.score} of {items}. Empty if any of them is."
    return meanings


def has_physiology(attempt: Attempt) -> bool:
    """Practice and recall are never scored."""
    trial = attempt.trial
    return trial.stimulus_index is not None and not trial.practice and not trial.recall


def course_seconds(attempt: Attempt) -> int:
    """The whole seconds of a stimulus that is long enough for the models of ratings; otherwise 0."""
    seconds = int(attempt.span[1] - attempt.span[0] + 0.05) if attempt.span else 0  # a film may end a frame early
    return seconds if seconds >= WINDOW_SECONDS else 0


def unscorable(attempt: Attempt) -> str:
    """Why none of this trial's signal can be used. A trial that broke off after its stimulus still can."""
    return "" if attempt.span else f"the stimulus was not shown to its end ({attempt.reason})"
