"""Finds the faults of a block that depend on its stimuli, the roster or the fonts, and not on study.yaml alone."""

from collections.abc import Iterator
from itertools import product

from affectrig.config.conditions import Levels, exclude_each_other, holds
from affectrig.config.steps import AnswerStep, StimulusStep, answer_scales
from affectrig.config.study_file import Block, StudySettings
from affectrig.errors import UserError, suggest
from affectrig.store.attempts import TRIAL_COLUMNS, TRIAL_DETAILS
from affectrig.store.plan import Stimulus
from affectrig_experiment.design.counterbalancing import shortest_possible_run
from affectrig_experiment.design.placeholders import fill, fill_step, names_in, trial_values
from affectrig_experiment.design.planner import ShownStep
from affectrig_experiment.languages.fonts import Fonts

BlockFaults = Iterator[tuple[tuple[str | int, ...], str]]
"""Pairs of the keys that lead to a fault within its block, and a message."""


def design_faults(
    settings: StudySettings, block: Block, stimuli: list[Stimulus], roster: dict[str, str]
) -> BlockFaults:
    """Find limits that the stimuli cannot meet, factor names that are taken, and `when` conditions that never hold."""
    least = shortest_possible_run([stimulus.label for stimulus in stimuli])
    if block.max_run and block.max_run < least:
        yield ("max_run",), f"these labels allow no limit below {least}. Raise it."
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
    for index, step in enumerate(block.trial):
        for cause in _when_faults(step.when, personal | {"trial": ()} | listed | block.assign):
            yield ("trial", index), cause


def _when_faults(when: Levels, possible: Levels) -> Iterator[str]:
    """Find the names and values in `when` that never occur, and so would silently hide a screen.

    A name with no levels in `possible` may take any value.
    """
    for name, values in when.items():
        if name not in possible:
            yield f"'when' cannot use '{name}' here. {suggest(name, possible)}"
            continue
        for value in values:
            is_count = name not in ("session", "trial") or value.isdecimal()
            if not is_count or (possible[name] and not holds({name: possible[name]}, {name: value})):
                yield f"{name} is never '{value}'. {suggest(value, sorted(possible[name])[:20])}"


def step_faults(settings: StudySettings, block: Block, steps: list[ShownStep], stimuli: list[Stimulus]) -> BlockFaults:
    """Find stimuli without a duration, and answers whose column name is already taken."""
    picture = next((stimulus for stimulus in stimuli if stimulus.seconds is None), None)
    columns = (*TRIAL_COLUMNS, *TRIAL_DETAILS, *(stimuli[0].columns if stimuli else ()), *settings.between)
    taken: dict[str, list[Levels]] = {name: [{}] for name in (*columns, *block.assign, *settings.scoring.measures)}
    for index, step, subscales in steps:
        if isinstance(step, StimulusStep) and not step.seconds and (picture or not block.manifest):
            what = f"the picture {picture.id}" if picture else "a block with no manifest"
            yield ("trial", index), f"{what} has no length of its own. Give seconds, as in 'stimulus: 5'."
        answer_columns = [*answer_scales(step), f"{step.name}_rt"] if isinstance(step, AnswerStep) else []
        for name in answer_columns + [subscale.name for subscale in subscales]:
            if not all(exclude_each_other(step.when, other) for other in taken.get(name, [])):
                yield ("trial", index), f"the results already have a column '{name}'. Rename this step."
            taken.setdefault(name, []).append(step.when)


def text_faults(
    block: Block, steps: list[ShownStep], stimuli: list[Stimulus], fonts: Fonts, variants: list[dict[str, str]]
) -> BlockFaults:
    """Fill in each text for every stimulus and condition, and find unknown placeholders and missing glyphs."""
    for stimulus, variant in product([*stimuli] if stimuli else [None], variants):
        values = variant | trial_values(stimulus, block.name, 1, 1)
        for index, step, _ in [(None, None, ()), *steps]:
            keys = ("instructions",) if index is None else ("trial", index)
            try:
                shown = fill_step(step, values).model_dump() if step else [fill(block.instructions or "", values)]
            except UserError as error:
                yield keys, str(error)
                continue
            for text in _texts([shown, block.recall.model_dump() if block.recall else None]):
                if fault := fonts.fault(text):
                    yield keys, fault


def _texts(value: object) -> list[str]:
    """Collect the strings in a dumped step that the participant will see."""
    if isinstance(value, dict):
        value = [item for key, item in value.items() if key not in ("name", "of", "when", "pictures", "call")]
    if isinstance(value, list | tuple):
        return [text for item in value for text in _texts(item)]
    return [value] if isinstance(value, str) else []
