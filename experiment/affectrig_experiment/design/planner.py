"""Makes a session's plan, as a pure function of the study, the participant's roster row and the session number."""

import random
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from affectrig.config.conditions import holds
from affectrig.config.questionnaire import Item
from affectrig.config.steps import (
    AnyStep,
    ContinuousScale,
    IntervalStep,
    LikertStep,
    PythonStep,
    QuestionnaireStep,
    QuestionStep,
    StimulusStep,
    TextStep,
)
from affectrig.config.study_file import Block, StudySettings
from affectrig.errors import UserError
from affectrig.store.plan import Plan, Stimulus, Subscale, Trial
from affectrig_experiment.design.counterbalancing import (
    DEFAULT_MAX_RUN,
    Conditions,
    Counterbalancing,
    group_of,
    shortest_possible_run,
    shuffled,
)
from affectrig_experiment.design.placeholders import TEXT_KEYS, fill, fill_step, trial_values
from affectrig_experiment.languages.wording import Wording, Words


class ShownStep(NamedTuple):
    """A step as the participant sees it. A questionnaire becomes one of these for each item."""

    written_at: int
    """The step's index under `trial` in study.yaml."""
    step: AnyStep
    subscales: Sequence[Subscale] = ()
    """The questionnaire subscales that can be scored once this step is answered."""


def make_plan(
    settings: StudySettings,
    stimuli: Mapping[str, Sequence[Stimulus]],
    wording: Wording,
    slot: int,
    session: int,
    roster_columns: Mapping[str, str],
    items: Mapping[str, Sequence[Item]],
) -> Plan:
    """List every trial of one session in order, with its texts filled in and its jittered durations drawn.

    `stimuli` holds each block's stimuli by the block's name, and `items` each questionnaire's items by its file.
    """
    trials: list[Trial] = []
    counterbalancing, group = Counterbalancing.of(settings, slot), group_of(settings, slot, roster_columns)
    person = {**roster_columns, **group, "session": str(session)}
    _require_values(settings, person)
    due_blocks = (block for block in counterbalancing.blocks() if holds(block.when, person))
    for block in (translated_block(block, wording) for block in due_blocks):
        # Each block has a separate generator, so that editing one block leaves the others' orders as they were.
        rng = random.Random(f"{settings.seed}/{slot}/{session}/{block.name}")
        written = shown_steps(block, items, wording)
        if block.recall:
            drafts = list(_recall_trials(block, [t for t in trials if t.block == block.recall.of], wording))
        else:
            drafts = [
                Trial(
                    block=block.name,
                    number=0,
                    stimulus=stimulus,
                    steps=(),
                    practice=block.practice,
                    conditions=group | assigned,
                )
                for stimulus, assigned in _ordered(block, counterbalancing, stimuli.get(block.name, ()), session, rng)
            ]
        for number, draft in enumerate(drafts, 1):
            of_trial = draft.conditions | trial_values(draft.stimulus, block.name, number, session)
            values = person | of_trial
            due = [shown for shown in written if holds(shown.step.when, values)]
            texts = {name: wording.texts.get(value, value) for name, value in values.items()}
            unfilled = draft.steps or (shown.step for shown in due)
            steps = [_with_duration(fill_step(step, texts), draft.stimulus, rng) for step in unfilled]
            finished = {
                "number": number,
                "steps": tuple(steps),
                "preface": fill(_preface(block, number, wording.words), texts),
                "subscales": tuple(subscale for shown in due for subscale in shown.subscales),
                # The roster's columns are left out, because they may identify the participant.
                "values": of_trial if any(isinstance(step, PythonStep) for step in steps) else {},
            }
            if steps:
                trials.append(draft.model_copy(update=finished))
    if not trials:
        raise UserError(f"no block is shown in session {session}.", "Check --session, and each block's 'when'.")
    return Plan(trials=tuple(trials))


def _require_values(settings: StudySettings, person: Mapping[str, str]) -> None:
    """Refuse a session beyond the study's last, or a participant who lacks a value that a `when` depends on."""
    if settings.visits and int(person["session"]) > settings.visits:
        raise UserError(f"there is no session {person['session']}: the study has 'visits: {settings.visits}'.")
    for name in {name for block in settings.blocks for part in (block, *block.trial) for name in part.when}:
        if person.get(name) == "":
            raise UserError(f"what is shown depends on this person's {name}.", "Fill it in in participants.csv.")


def shown_steps(block: Block, items: Mapping[str, Sequence[Item]], wording: Wording) -> list[ShownStep]:
    """List a block's steps, with each questionnaire expanded into its items."""
    shown = []
    for index, step in enumerate(block.trial):
        if not isinstance(step, QuestionnaireStep):
            shown.append(ShownStep(index, step))
        elif questionnaire := items.get(step.items):
            *earlier, last = _item_steps(step, questionnaire, wording)
            shown += [ShownStep(index, item_step) for item_step in earlier]
            shown.append(ShownStep(index, last, _subscales_of(step, questionnaire)))
    return shown


def translated_block(block: Block, wording: Wording) -> Block:
    """Translate a block's texts. A choice keeps its stored value, so that answers in all languages can be pooled."""

    def translated(part: Any) -> Any:
        texts = {key: wording.translated(text) for key in TEXT_KEYS if (text := getattr(part, key, None))}
        changes: dict[str, object] = dict(texts)
        if isinstance(part, StimulusStep):
            changes["rate"] = tuple(map(translated, part.rate))
        if getattr(part, "labels", None):
            changes["labels"] = tuple(map(wording.translated, part.labels))
        if isinstance(part, QuestionStep) and part.choices:
            labels = tuple(map(wording.translated, part.labels or part.choices))
            changes["labels"] = None if labels == part.choices else labels
        return part.model_copy(update=changes)

    recall = block.recall and block.recall.model_copy(
        update={"dimensions": tuple(map(translated, block.recall.dimensions))}
    )
    instructions = block.instructions and wording.translated(block.instructions)
    return block.model_copy(
        update={"trial": tuple(map(translated, block.trial)), "recall": recall, "instructions": instructions}
    )


def _ordered(
    block: Block, counterbalancing: Counterbalancing, stimuli: Sequence[Stimulus], session: int, rng: random.Random
) -> Sequence[tuple[Stimulus | None, Conditions]]:
    """Return the stimulus and the conditions of each of a block's trials, in the order in which they are shown."""
    if not block.manifest:
        return [(None, counterbalancing.single_trial_conditions(block, session))]
    assigned = counterbalancing.assigned_stimuli(block, stimuli, session)
    if block.order == "listed":
        return assigned
    labels = [stimulus.label for stimulus, _ in assigned]
    max_run = max(block.max_run or DEFAULT_MAX_RUN, shortest_possible_run(labels))
    return [assigned[index] for index in shuffled(labels, max_run, rng)]


def _recall_trials(block: Block, viewings: list[Trial], wording: Wording) -> Iterator[Trial]:
    """Yield a cued-recall trial for each earlier viewing and each rated dimension."""
    assert block.recall
    for viewing in viewings:
        first = viewing.steps[viewing.stimulus_index or 0]
        for scale in block.recall.dimensions:
            yield Trial(
                block=block.name,
                number=0,
                stimulus=viewing.stimulus,
                steps=(
                    TextStep(say=recall_prompt(scale, block.recall.by, wording)),
                    IntervalStep(step="fixation", seconds=1),
                    # The duration and size are those of the first viewing, so that the clip times agree.
                    first.model_copy(update={"rate": (scale,), "by": block.recall.by, "code": None, "name": None}),
                ),
                practice=block.practice or viewing.practice,
                recall=scale.name,
                conditions=viewing.conditions,
            )


def recall_prompt(scale: ContinuousScale, by: str, wording: Wording) -> str:
    """Return the instruction that precedes the cued recall of one dimension."""
    words = wording.words
    usual = by == "mouse" and scale.name in ("valence", "arousal") and scale.vertical == (scale.name == "arousal")
    return words[f"recall_{scale.name}"] if usual else f"{words['recall_other']} {wording.translated(scale.name)}"


def _preface(block: Block, number: int, words: Words) -> str:
    """Return the instructions or the break message that precede a trial. Most trials have none."""
    if number == 1:
        return block.instructions or (words["recall"] if block.recall else "")
    return words["break"] if block.break_every and (number - 1) % block.break_every == 0 else ""


def _with_duration(step: AnyStep, stimulus: Stimulus | None, rng: random.Random) -> AnyStep:
    """Fix a step's duration: draw it from its range, and limit it to the length of its clip."""
    seconds = round(rng.uniform(*step.seconds), 3) if isinstance(step.seconds, tuple) else step.seconds
    if isinstance(step, StimulusStep) and stimulus and stimulus.seconds:
        seconds = min(seconds or stimulus.seconds, stimulus.seconds)
    return step.model_copy(update={"seconds": seconds})


def _item_steps(step: QuestionnaireStep, items: Sequence[Item], wording: Wording) -> list[LikertStep]:
    """Make a Likert step for each item of a questionnaire."""
    shared = step.model_dump(exclude={"step", "name", "text", "items", "score"})
    texts = ("\n\n".join(filter(None, (step.text, wording.translated(item.text)))) for item in items)
    return [
        LikertStep(**shared, name="item", text=text).model_copy(update={"name": f"{step.name}_{item.id}"})
        for item, text in zip(items, texts, strict=True)
    ]


def _subscales_of(step: QuestionnaireStep, items: Sequence[Item]) -> list[Subscale]:
    """Make the scoring key of each subscale of a questionnaire."""
    return [
        Subscale(
            name=f"{step.name}_{name}",
            items={f"{step.name}_{item.id}": item.is_reversed for item in items if name in item.subscales},
            points=step.points,
            score=step.score,
        )
        for name in dict.fromkeys(name for item in items for name in item.subscales)
    ]
