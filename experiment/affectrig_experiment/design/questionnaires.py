"""Turns a questionnaire into one Likert screen for each item, and the keys that score them."""

from collections.abc import Sequence

from affectrig.config.questionnaire import Item
from affectrig.config.steps import LikertStep, QuestionnaireStep
from affectrig.store.plan import Subscale
from affectrig_experiment.design.wording import Wording


def item_steps(step: QuestionnaireStep, items: Sequence[Item], wording: Wording) -> list[LikertStep]:
    shared = step.model_dump(exclude={"step", "name", "text", "items", "score"})
    texts = ("\n\n".join(filter(None, (step.text, wording.translated(item.text)))) for item in items)
    return [
        LikertStep(**shared, name="item", text=text).model_copy(update={"name": f"{step.name}_{item.id}"})
        for item, text in zip(items, texts, strict=True)
    ]


def subscales_of(step: QuestionnaireStep, items: Sequence[Item]) -> list[Subscale]:
    return [
        Subscale(
            name=f"{step.name}_{name}",
            items={f"{step.name}_{item.id}": item.is_reversed for item in items if name in item.subscales},
            points=step.points,
            score=step.score,
        )
        for name in dict.fromkeys(name for item in items for name in item.subscales)
    ]
