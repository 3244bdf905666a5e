"""Makes a session's plan: a pure function of the study, the roster row and the session number."""

import random
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from affectrig.errors import UserError, suggest
from affectrig.plan import Plan, Stimulus, Trial
from affectrig.settings.steps import (
    AffectGridStep,
    AnyStep,
    ContinuousScale,
    IntervalStep,
    QuestionStep,
    StimulusStep,
    TextStep,
)
from affectrig.settings.study_file import Block, StudySettings
from affectrig.tables import column_name
from affectrig_experiment.ordering import DEFAULT_MAX_RUN, block_orders, shortest_possible_run, shuffled
from affectrig_experiment.wording import Wording, Words

_FILLED = ("say", "text", "low", "high")


def make_plan(
    settings: StudySettings,
    stimuli: Mapping[str, Sequence[Stimulus]],
    wording: Wording,
    slot: int,
    session: int,
    roster_columns: Mapping[str, str],
) -> Plan:
    trials, words = list[Trial](), wording.words
    for block in (translated_block(block, wording) for block in _ordered_blocks(settings, slot)):
        # A generator for each block, so that editing one block leaves the others' orders as they were.
        rng = random.Random(f"{settings.seed}/{slot}/{session}/{block.name}")
        if block.recall:
            drafts = list(_recall_trials(block, [t for t in trials if t.block == block.recall.of], wording))
        else:
            drafts = [
                Trial(block=block.name, number=0, stimulus=stimulus, steps=block.trial, practice=block.practice)
                for stimulus in _ordered_stimuli(block, stimuli.get(block.name, ()), rng)
            ]
        for number, draft in enumerate(drafts, 1):
            values = {**roster_columns, **trial_values(draft.stimulus, block.name, number, session)}
            values = {name: wording.texts.get(value, value) for name, value in values.items()}
            steps = tuple(_draw(fill_step(step, values), draft.stimulus, rng) for step in draft.steps)
            preface = fill(_preface(block, number, words), values)
            trials.append(draft.model_copy(update={"number": number, "steps": steps, "preface": preface}))
    return Plan(trials=tuple(trials))


def translated_block(block: Block, wording: Wording) -> Block:
    """A choice keeps its value, so that answers in all languages can be pooled."""

    def translated(part: Any) -> Any:
        texts = {key: wording.translated(text) for key in _FILLED if (text := getattr(part, key, None))}
        changes: dict[str, object] = {
            **texts,
            **({"rate": translated(part.rate)} if getattr(part, "rate", None) else {}),
        }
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


def _ordered_blocks(settings: StudySettings, slot: int) -> list[Block]:
    orders = block_orders(len(settings.counterbalance))
    moved = (settings.block(settings.counterbalance[i]) for i in orders[(slot - 1) % len(orders)])
    return [next(moved) if block.name in settings.counterbalance else block for block in settings.blocks]


def _ordered_stimuli(block: Block, stimuli: Sequence[Stimulus], rng: random.Random) -> Sequence[Stimulus | None]:
    if not block.manifest:
        return [None]
    if block.order == "listed":
        return stimuli
    labels = [stimulus.label for stimulus in stimuli]
    max_run = block.max_run or max(DEFAULT_MAX_RUN, shortest_possible_run(labels))
    return [stimuli[index] for index in shuffled(labels, max_run, rng)]


def _recall_trials(block: Block, viewings: list[Trial], wording: Wording) -> Iterator[Trial]:
    assert block.recall
    for viewing in viewings:
        first = viewing.steps[viewing.stimulus_index or 0]
        for scale in block.recall.dimensions:
            yield Trial(
                block=block.name,
                number=0,
                stimulus=viewing.stimulus,
                steps=(
                    TextStep(say=recall_prompt(scale, wording)),
                    IntervalStep(step="fixation", seconds=1),
                    # As long and as large as at the first viewing, so that the clip times agree.
                    first.model_copy(update={"rate": scale, "code": None, "name": None}),
                ),
                practice=block.practice or viewing.practice,
                recall=scale.name,
            )


def recall_prompt(scale: ContinuousScale, wording: Wording) -> str:
    words = wording.words
    usual = scale.name in ("valence", "arousal") and scale.vertical == (scale.name == "arousal")
    return words[f"recall_{scale.name}"] if usual else f"{words['recall_other']} {wording.translated(scale.name)}"


def _preface(block: Block, number: int, words: Words) -> str:
    if number == 1:
        return block.instructions or (words["recall"] if block.recall else "")
    return words["break"] if block.break_every and (number - 1) % block.break_every == 0 else ""


def _draw(step: AnyStep, stimulus: Stimulus | None, rng: random.Random) -> AnyStep:
    seconds = round(rng.uniform(*step.seconds), 3) if isinstance(step.seconds, tuple) else step.seconds
    if isinstance(step, StimulusStep) and stimulus and stimulus.seconds:
        seconds = min(seconds or stimulus.seconds, stimulus.seconds)
    return step.model_copy(update={"seconds": seconds})


def trial_values(stimulus: Stimulus | None, block: str, number: int, session: int) -> dict[str, str]:
    values = {"block": block, "trial": str(number), "session": str(session)}
    if stimulus:
        values |= stimulus.columns | {"id": stimulus.id, "label": stimulus.label}
    return values


def fill(text: str, values: Mapping[str, str]) -> str:
    """Replace each {column}. A value is never filled in again, so it stays text."""

    def value(match: re.Match[str]) -> str:
        if match[1] is None:
            return match[0][0]
        if column_name(match[1]) not in values:
            raise UserError(f"no column fills {match[0]}.", suggest(match[1], values))
        return values[column_name(match[1])]

    return re.sub(r"\{\{|\}\}|\{([^{}]+)\}", value, text)


def fill_step(step: AnyStep, values: Mapping[str, str]) -> AnyStep:
    filled: dict[str, object] = {key: fill(text, values) for key in _FILLED if (text := getattr(step, key, None))}
    if isinstance(step, QuestionStep) and step.choices:
        filled["choices"] = tuple(fill(choice, values) for choice in step.choices)
        filled["labels"] = step.labels and tuple(fill(label, values) for label in step.labels)
    if isinstance(step.code, str):
        code = fill(step.code, values)
        if not (code.isascii() and code.isdigit() and 1 <= int(code) <= 255):
            raise UserError(f"{step.code} gives the trigger code '{code}'.", "Use 1 to 255 in that column.")
        filled["code"] = int(code)
    return step.model_copy(update=filled)


def expected_seconds(trial: Trial) -> float:
    """With a guess at how long people take to read and answer."""

    def guess(step: AnyStep) -> float:
        if isinstance(step, QuestionStep):
            return 2.5 if step.choices else 8
        return 6 if isinstance(step, AffectGridStep | TextStep) else 3.5

    return sum(step.duration or guess(step) for step in trial.steps) + (15 if trial.preface else 0)
