"""Finds the faults of a block that depend on its stimuli, the roster or the fonts, and not on study.yaml alone."""

from collections.abc import Iterator
from itertools import product

from affectrig.config.closed_loop import LIVE
from affectrig.config.conditions import NO_ANSWER, Bounds, Criteria, Levels, exclude_each_other, holds, is_accuracy
from affectrig.config.steps import (
    AnyStep,
    KeyStep,
    LikertStep,
    QuestionStep,
    StimulusStep,
    answer_columns,
    is_speeded,
)
from affectrig.config.study_file import Block, StudySettings
from affectrig.errors import UserError, suggest
from affectrig.store.attempts import TRIAL_COLUMNS, TRIAL_DETAILS
from affectrig.store.plan import Stimulus
from affectrig.store.trial_rows import ADAPTIVE_COLUMNS
from affectrig_experiment.design.counterbalancing import shortest_possible_run
from affectrig_experiment.design.placeholders import fill, fill_step, names_in, trial_values
from affectrig_experiment.design.planner import ShownStep, stimulus_seconds
from affectrig_experiment.languages.fonts import Fonts

LIMIT_TRIALS = 20_000

BlockFaults = Iterator[tuple[tuple[str | int, ...], str]]
"""Pairs of the keys that lead to a fault within its block, and a message."""


def design_faults(
    settings: StudySettings, block: Block, steps: list[ShownStep], stimuli: list[Stimulus], roster: dict[str, str]
) -> BlockFaults:
    """Find limits that the stimuli cannot meet, factor names that are taken, and `when` conditions that never hold."""
    least = shortest_possible_run(
        [stimulus.label for stimulus in stimuli] * (block.repeat if block.order == "mixed" else 1)
    )
    if block.max_run and block.max_run < least:
        yield ("max_run",), f"these labels allow no limit below {least}. Raise it."
    if (count := (block.sample or len(stimuli)) * block.repeat) > LIMIT_TRIALS:
        yield ("repeat",), f"this makes {count:,} trials, and the limit for a block is {LIMIT_TRIALS:,}."
    if block.loudness and not any(stimulus.has_sound or stimulus.seconds for stimulus in stimuli):
        yield ("loudness",), "no stimulus of this block has sound. Remove loudness."
    if block.sample and block.sample > len(stimuli):
        yield ("sample",), f"the manifest lists only {len(stimuli)}. Lower sample."
    columns = stimuli[0].columns if stimuli else {}
    for name in {*block.assign, *settings.between} & {*TRIAL_COLUMNS, *TRIAL_DETAILS, "id", *columns}:
        yield ("assign",), f"the results already have a column '{name}'. Rename this factor."
    for name in block.assign.keys() & {*settings.between, *roster}:
        yield ("assign",), f"'{name}' is already a column of participants.csv. Rename this factor."
    visits = {"session": tuple(map(str, settings.sessions))} if settings.visits else {}
    personal: Levels = dict.fromkeys([*roster, "session"], ()) | settings.between | visits
    yield from ((("when",), cause) for cause in _when_faults(block.when, personal))
    rows = [trial_values(stimulus, block.name, 1, 1) for stimulus in stimuli]
    listed = {name: tuple({row[name] for row in rows}) for name in ("id", "label", *columns) if rows}
    # With several manifests, a value may be in only one of them.
    listed = dict.fromkeys(listed, ()) if names_in(block.manifest or "") else listed
    known: Levels = personal | {"trial": ()} | ({"repetition": ()} if block.repeat > 1 else {}) | listed | block.factors
    answers: Levels = {}
    for index, step, subscales in steps:
        for part in (step, *step.during):
            yield from ((("trial", index), cause) for cause in _when_faults(part.when, answers | known))
            if any(isinstance(wanted, Bounds) and wanted.over for wanted in part.when.values()):
                yield ("trial", index), "'over' goes with 'until', and 'when' tests one trial. Remove it."
        for name, values in (_possible_answers(step) | {subscale.name.lower(): () for subscale in subscales}).items():
            answers[name] = (*answers.get(name, ()), *values)
    if block.adaptive and any("trial" in when for when in block.conditions):
        yield (
            ("adaptive",),
            "an adaptive block's steps are prepared before their place is known, so 'when' cannot use 'trial'.",
        )
    yield from ((("until",), cause) for cause in _until_faults(block.until, answers))


def _possible_answers(step: AnyStep) -> Levels:
    """List the values that each column of a step's answer can have. An empty list stands for any."""
    possible: Levels = dict.fromkeys(answer_columns(step), ())
    if isinstance(step, KeyStep) and step.keys:
        possible[str(step.name)] = (*step.keys, NO_ANSWER)
        possible |= {f"{step.name}_correct": ("yes", "no", NO_ANSWER)} if step.correct else {}
    elif isinstance(step, LikertStep):
        possible[step.name] = (*map(str, range(1, step.points + 1)), NO_ANSWER)
    elif isinstance(step, QuestionStep) and step.choices and not any(map(names_in, step.choices)):
        possible[step.name] = (*step.choices, NO_ANSWER)
    return {name.lower(): values for name, values in possible.items()}


def _when_faults(when: Criteria, possible: Levels, key: str = "when") -> Iterator[str]:
    """Find the names and values in `when` that never occur, and so would silently hide a screen.

    A name with no levels in `possible` may take any value.
    """
    for name, values in when.items():
        if name not in possible:
            yield f"'{key}' cannot use '{name}' here. {suggest(name, possible)}"
        elif isinstance(values, Bounds):
            if possible[name] and not any(holds({name: values}, {name: value}) for value in possible[name]):
                yield f"{name} is never {values}."
        else:
            for value in values:
                is_count = name not in ("session", "trial") or value.isdecimal()
                if not is_count or (possible[name] and not holds({name: possible[name]}, {name: value})):
                    yield f"{name} is never '{value}'. {suggest(value, sorted(possible[name])[:20])}"


def _until_faults(until: Criteria, answers: Levels) -> Iterator[str]:
    for name, wanted in until.items():
        if isinstance(wanted, Bounds) and is_accuracy(name) and name in answers:
            if any(not 0 <= end <= 1 for end in (wanted.at_least, wanted.at_most) if end is not None):
                yield "an accuracy is a share from 0 to 1, as in {at_least: 0.8}."
        else:
            yield from _when_faults({name: wanted}, answers, "until")


def step_faults(settings: StudySettings, block: Block, steps: list[ShownStep], stimuli: list[Stimulus]) -> BlockFaults:
    """Find stimuli without a duration, events outside their step, and columns whose name is already taken."""
    still = next((stimulus for stimulus in stimuli if stimulus.seconds is None), None)
    columns = (*TRIAL_COLUMNS, *TRIAL_DETAILS, *(stimuli[0].columns if stimuli else ()), *settings.between)
    taken: dict[str, list[Criteria]] = {name: [{}] for name in (*columns, *block.assign, *settings.scoring.measures)}
    if block.adaptive:
        for name in taken.keys() & ADAPTIVE_COLUMNS.keys():
            yield ("adaptive",), f"an adaptive block has its own column '{name}'. Rename yours."
        taken |= {name: [{}] for name in (*ADAPTIVE_COLUMNS, LIVE)}
    if block.repeat > 1 and "repetition" in taken:
        yield ("repeat",), "a repeated block has its own column 'repetition'. Rename yours."
    recalled = {other.recall.of for other in settings.blocks if other.recall}
    step_names = {step.name.casefold() for _, step, _ in steps if step.name}
    for index, step, subscales in steps:
        if isinstance(step, StimulusStep) and not (step.duration or step.keys) and (still or not block.manifest):
            what = f"the {'text' if still.text else 'picture'} {still.id}" if still else "a block with no manifest"
            yield ("trial", index), f"{what} has no length of its own. Give seconds, as in 'stimulus: 5'."
        elif isinstance(step, StimulusStep) and not step.duration and still and block.name in recalled:
            yield ("trial", index), f"only a key ends {still.id}, so cued recall has no duration for it. Give seconds."
        yield from ((("trial", index, "during"), cause) for cause in _event_faults(step, stimuli, step_names))
        own = [*answer_columns(step), *(subscale.name for subscale in subscales)]
        own += [f"{step.name}_frames"] if step.frames and step.name else []
        own += [f"{step.name}_rt_raw", f"{step.name}_accuracy"] if is_speeded(step) else []
        named: list[tuple[str, Criteria]] = [(name, step.when) for name in own]
        named += [(f"{event.title}_time", {**step.when, **event.when}) for event in step.during]
        for name, when in named:
            if not all(exclude_each_other(when, other) for other in taken.get(name, [])):
                what = "step" if name in own else "event"
                yield ("trial", index), f"the results already have a column '{name}'. Rename this {what}."
            taken.setdefault(name, []).append(when)


def _event_faults(step: AnyStep, stimuli: list[Stimulus], step_names: set[str]) -> Iterator[str]:
    asked = step.seconds[0] if isinstance(step.seconds, tuple) else step.duration
    shown = stimuli if isinstance(step, StimulusStep) and step.during else []
    shortest = min((stimulus_seconds(asked, stimulus) or 0 for stimulus in shown), default=asked)
    for event in step.during:
        if event.title.casefold() in step_names:
            yield f"a step is called '{event.title}' too. Rename one."
        if not shortest:
            yield "only a step with a duration can have timed events. Give it seconds."
        elif event.delay(shortest, 0) > shortest:
            yield f"{event.title} could come at {event.delay(shortest, 0):g} s, and its step may end at {shortest:g} s."


def text_faults(
    block: Block, steps: list[ShownStep], stimuli: list[Stimulus], fonts: Fonts, variants: list[dict[str, str]]
) -> BlockFaults:
    """Fill in each text for every stimulus and condition, and find unknown placeholders and missing glyphs."""
    for stimulus, variant in product([*stimuli] if stimuli else [None], variants):
        values = variant | trial_values(stimulus, block.name, 1, 1, int(block.repeat > 1))
        if block.adaptive:
            del values["trial"]
        if stimulus and stimulus.text and (fault := fonts.fault(stimulus.text)):
            yield ("manifest",), fault
        for index, step, _ in [(None, None, ()), *steps]:
            keys = ("instructions",) if index is None else ("trial", index)
            try:
                shown = fill_step(step, values, {}).model_dump() if step else [fill(block.instructions or "", values)]
            except UserError as error:
                yield keys, str(error)
                continue
            for text in _texts([shown, block.recall.model_dump() if block.recall else None]):
                if fault := fonts.fault(text):
                    yield keys, fault


def _texts(value: object) -> list[str]:
    """Collect the strings in a dumped step that the participant will see."""
    if isinstance(value, dict):
        value = [
            item
            for key, item in value.items()
            if key not in ("name", "of", "when", "pictures", "call", "during", "keys", "correct")
        ]
    if isinstance(value, list | tuple):
        return [text for item in value for text in _texts(item)]
    return [value] if isinstance(value, str) else []
