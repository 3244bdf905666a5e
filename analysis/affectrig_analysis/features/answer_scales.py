"""The range and the wording of each answer, for scales.csv and the codebook."""

from affectrig.config.steps import KeyStep, answer_scales
from affectrig.store.attempts import Attempt
from affectrig.store.plan import Trial
from affectrig.store.trial_rows import ADAPTIVE_COLUMNS
from affectrig_analysis.features.trials import Row


def scale_rows(attempt: Attempt) -> list[Row]:
    """Return a row for each scale in this trial, with its type and range."""
    trial = attempt.trial
    items = {name for subscale in trial.subscales for name in subscale.items}
    answers = [
        ("item" if step.name in items else str(step.step), *scale)
        for step in trial.steps
        for scale in answer_scales(step).items()
    ]
    answers += [("subscale", subscale.name, subscale.range) for subscale in trial.subscales]
    answers += [("continuous", scale.name, scale.range) for scale in trial.scales]
    is_inferred = bool(trial.imported and not trial.imported.has_true_range)
    return [
        {"block": trial.block, "name": name, "type": kind, "low": limits[0], "high": limits[1]}
        | {"is_inferred": is_inferred and kind == "continuous", "trial": trial.number}
        for kind, name, limits in answers
        if limits
    ]


def answer_meanings(trial: Trial) -> dict[str, str]:
    """Describe each answer's column in a sentence."""
    meanings: dict[str, str] = {}
    for step in filter(answer_scales, trial.steps):
        text = " ".join((getattr(step, "text", None) or "").split())
        anchors = [anchor for anchor in (getattr(step, "low", ""), getattr(step, "high", "")) if anchor]
        anchors = anchors or getattr(step, "labels", None) or []
        sentence = f"The answer to “{text}”" if text else "The answer"
        sentence += f", from “{anchors[0]}” to “{anchors[-1]}”." if anchors and step.step != "question" else "."
        meanings |= dict.fromkeys(answer_scales(step), sentence)
        meanings[f"{step.name}_rt"] = f"The response time of {step.name}."
        if isinstance(step, KeyStep):
            meanings[str(step.name)] = (
                f"The first of the keys {', '.join(step.keys)} that was pressed during {step.name}."
            )
        if isinstance(step, KeyStep) and step.correct:
            meanings[f"{step.name}_correct"] = f"Whether {step.name} got the right response. A miss counts as wrong."
    for subscale in trial.subscales:
        items = ", ".join(f"{name} (reversed)" if is_reversed else name for name, is_reversed in subscale.items.items())
        meanings[subscale.name] = f"The {subscale.score} of {items}. Empty if any of them is."
    return meanings


def timing_meanings(trial: Trial) -> dict[str, tuple[str, str]]:
    """Describe the columns on a trial's repetition, policy, timed events and frames, each with its unit."""
    meanings = (
        {"repetition": ("How often the stimulus had come in its block, counting this trial.", "")}
        if trial.repetition
        else {}
    )
    if trial.decision:
        meanings |= {name: (meaning, "") for name, meaning in ADAPTIVE_COLUMNS.items()}
    for step in trial.steps:
        for event in step.during:
            meaning = f"When {event.title} began, from the onset of its step. Empty if it did not take place."
            meanings[f"{event.title}_time"] = meaning, "s"
        if step.frames:
            meanings["wrong_frames"] = "Whether a step was shown for another number of frames than was planned.", ""
            meanings |= (
                {f"{step.name}_frames": (f"How long {step.name} was really shown.", "frames")} if step.name else {}
            )
    return meanings
