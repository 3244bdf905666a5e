"""Makes a session's plan, as a pure function of the study, the participant's roster row and the session number."""

import random
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from affectrig.config.conditions import Criteria, holds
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
    answer_columns,
)
from affectrig.config.study_file import Block, StudySettings
from affectrig.errors import UserError
from affectrig.store.plan import Plan, Stimulus, Subscale, Trial
from affectrig_experiment.design.counterbalancing import (
    DEFAULT_MAX_RUN,
    Conditions,
    Counterbalancing,
    group_of,
    round_turns,
    shortest_possible_run,
    shuffled_after,
)
from affectrig_experiment.design.placeholders import TEXT_KEYS, fill, fill_step, trial_values
from affectrig_experiment.languages.wording import Wording, Words


class ShownStep(NamedTuple):
    """A step as the participant sees it. A questionnaire becomes one of these for each item."""

    index_in_trial: int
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
    pools: dict[str, tuple[Trial, ...]] = {}
    counterbalancing, group = Counterbalancing.of(settings, slot), group_of(settings, slot, roster_columns)
    person = {**roster_columns, **group, "session": str(session)}
    _require_values(settings, person)
    event_codes = settings.event_codes
    due_blocks = (block for block in counterbalancing.blocks() if holds(block.when, person))
    for block in (translated_block(block, wording) for block in due_blocks):
        # Each block has a separate generator, so that editing one block leaves the others' orders as they were.
        rng = random.Random(f"{settings.seed}/{slot}/{session}/{block.name}")
        written = shown_steps(block, items, wording)
        if block.recall:
            viewings = pools.get(block.recall.of) or [trial for trial in trials if trial.block == block.recall.of]
            drafts = list(_recall_trials(block, viewings, wording))
        else:
            ordered = _ordered(block, counterbalancing, stimuli.get(block.name, ()), session, rng)
            drafts = list(_drafts(block, ordered, group))
        answers, first = answer_names(written), len(trials)
        for number, draft in enumerate(drafts, 1):
            of_trial = draft.conditions | trial_values(draft.stimulus, block.name, number, session, draft.repetition)
            values = person | of_trial
            due = [shown for shown in written if _may_hold(shown.step.when, values, answers)]
            texts = {name: wording.texts.get(value, value) for name, value in values.items()}
            unfilled = draft.steps or (_with_due_events(shown.step, values, answers) for shown in due)
            steps = [
                _with_times(fill_step(step, values, wording.texts), draft.stimulus, event_codes, rng)
                for step in unfilled
            ]
            conditions = (name for step in steps for part in (step, *step.during) for name in part.when)
            begins_round = number > 1 and draft.repetition > drafts[number - 2].repetition
            finished = {
                "number": number,
                "steps": tuple(steps),
                "preface": fill(_preface(block, number, begins_round, wording.words), texts),
                "subscales": tuple(subscale for shown in due for subscale in shown.subscales),
                # The roster's columns are left out, because they may identify the participant.
                "values": of_trial if any(isinstance(step, PythonStep) for step in steps) else {},
                "deciding_answers": tuple(sorted(answers.intersection(conditions) - values.keys())),
            }
            if steps:
                trials.append(draft.model_copy(update=finished))
        if slots := _adaptive_slots(block, settings):
            pools[block.name] = tuple(trial.model_copy(update={"preface": ""}) for trial in trials[first:])
            example: dict[str, object] = {"stimulus": None, "is_adaptive": True, "values": {}}
            trials[first:] = [
                trials[first].model_copy(
                    update=example
                    | {
                        "number": n,
                        "preface": trials[first].preface if n == 1 else _preface(block, n, False, wording.words),
                    }
                )
                for n in range(1, slots + 1)
            ]
    if not trials:
        raise UserError(f"no block is shown in session {session}.", "Check --session, and each block's 'when'.")
    return Plan(trials=tuple(trials), pools=pools)


def _adaptive_slots(block: Block, settings: StudySettings) -> int:
    """Count the slots of an adaptive block, or of its cued recall. Any other block has none of that kind."""
    source = settings.block(block.recall.of) if block.recall else block
    return source.adaptive.trials * (len(block.recall.dimensions) if block.recall else 1) if source.adaptive else 0


def _require_values(settings: StudySettings, person: Mapping[str, str]) -> None:
    """Refuse a session beyond the study's last, or a participant who lacks a value that a `when` depends on."""
    if settings.visits and int(person["session"]) > settings.visits:
        raise UserError(f"there is no session {person['session']}: the study has 'visits: {settings.visits}'.")
    for name in {name for block in settings.blocks for when in block.conditions for name in when}:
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


def answer_names(steps: Sequence[ShownStep]) -> set[str]:
    """Name the answers, response times and subscales of these steps, as `when` and `until` write them."""
    columns = (name for shown in steps for name in (*answer_columns(shown.step), *(s.name for s in shown.subscales)))
    return {name.lower() for name in columns}


def _may_hold(when: Criteria, values: Mapping[str, str], answers: set[str]) -> bool:
    """Test the conditions that are known beforehand. Those on answers are left until the trial runs."""
    return holds({name: wanted for name, wanted in when.items() if name in values or name not in answers}, values)


def _with_due_events(step: AnyStep, values: Mapping[str, str], answers: set[str]) -> AnyStep:
    return step.model_copy(update={"during": tuple(e for e in step.during if _may_hold(e.when, values, answers))})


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
    turns = round_turns(block, rng)
    if not block.manifest:
        return [(None, counterbalancing.single_trial_conditions(block, session, turn)) for turn in turns]
    rounds = [counterbalancing.assigned_stimuli(block, stimuli, session, turn) for turn in turns]
    if block.order != "shuffled":
        rounds = [[trial for trials in rounds for trial in trials]]
    if block.order == "listed":
        return rounds[0]
    ordered: list[tuple[Stimulus, Conditions]] = []
    for assigned in rounds:
        labels = [stimulus.label for stimulus, _ in assigned]
        max_run = max(block.max_run or DEFAULT_MAX_RUN, shortest_possible_run(labels))
        earlier = [stimulus.label for stimulus, _ in ordered[-max_run:]]
        ordered += [assigned[index] for index in shuffled_after(earlier, labels, max_run, rng)]
    return ordered


def _drafts(block: Block, ordered: Sequence[tuple[Stimulus | None, Conditions]], group: Conditions) -> Iterator[Trial]:
    """Yield a block's trials, still without their numbers and steps."""
    times_planned: Counter[str] = Counter()
    for stimulus, assigned in ordered:
        times_planned[name := stimulus.id if stimulus else ""] += 1
        yield Trial(
            block=block.name,
            number=0,
            stimulus=stimulus,
            steps=(),
            practice=block.practice,
            conditions=group | assigned,
            repetition=times_planned[name] if block.repeat > 1 else 0,
        )


def _recall_trials(block: Block, viewings: Sequence[Trial], wording: Wording) -> Iterator[Trial]:
    """Yield a cued-recall trial for each stimulus's first viewing and each rated dimension."""
    assert block.recall
    for viewing in (viewing for viewing in viewings if viewing.repetition <= 1):
        # The duration and size are those of the first viewing, so that the clip times agree.
        first = viewing.steps[viewing.stimulus_index or 0].model_dump(
            include={"seconds", "frames", "degrees", "background"}
        )
        for scale in block.recall.dimensions:
            yield Trial(
                block=block.name,
                number=0,
                stimulus=viewing.stimulus,
                steps=(
                    TextStep(say=recall_prompt(scale, block.recall.by, wording)),
                    IntervalStep(step="fixation", seconds=1),
                    StimulusStep(**first, rate=(scale,), by=block.recall.by),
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


def _preface(block: Block, number: int, begins_round: bool, words: Words) -> str:
    """Return the instructions or the break message that precede a trial. Most trials have none."""
    if number == 1 or (begins_round and block.practice and block.until and block.manifest and block.instructions):
        return block.instructions or (words["recall"] if block.recall else "")
    return words["break"] if block.break_every and (number - 1) % block.break_every == 0 else ""


def _with_times(step: AnyStep, stimulus: Stimulus | None, codes: Mapping[str, int], rng: random.Random) -> AnyStep:
    """Draw a step's duration and the times of its events from their ranges, and give each event its code."""

    def drawn(seconds: Any) -> Any:
        return round(rng.uniform(*seconds), 3) if isinstance(seconds, tuple) else seconds

    seconds = drawn(step.seconds)
    if isinstance(step, StimulusStep) and stimulus and not step.frames:
        seconds = stimulus_seconds(seconds, stimulus)
    events = (e.model_copy(update={"at": drawn(e.at), "code": e.code or codes[e.title]}) for e in step.during)
    return step.model_copy(update={"seconds": seconds, "during": tuple(events)})


def stimulus_seconds(asked: float | None, stimulus: Stimulus) -> float | None:
    """Return how long a stimulus step lasts. A clip limits it, and a sound may be followed by silence."""
    if stimulus.seconds and asked and not stimulus.is_sound:
        return min(asked, stimulus.seconds)
    return asked or stimulus.seconds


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
