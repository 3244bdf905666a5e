"""The settings in study.yaml."""

from collections.abc import Collection
from itertools import cycle
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from affectrig.config.base import AnyCase, Format, Name, Settings, Text
from affectrig.config.closed_loop import Adaptive, Live
from affectrig.config.conditions import Criteria, Factors, Levels, WeightedFactors, When, WhenOrBounds, in_proportion
from affectrig.config.scoring import Scoring
from affectrig.config.steps import ContinuousScale, Control, PythonStep, Step, StimulusStep, TimedEvent
from affectrig.config.trigger_codes import CodeTable
from affectrig.errors import suggest

KeyFault = tuple[tuple[str | int, ...], str]
"""The keys that lead to a mistake in study.yaml, and its description."""


class Recall(Settings):
    """Cued recall: the clips of an earlier block are shown again, and rated continuously."""

    short_for = "of"

    of: Name
    """The block whose stimuli are shown again."""
    dimensions: Annotated[tuple[ContinuousScale, ...], Field(min_length=1)] = (
        ContinuousScale(name="valence"),
        ContinuousScale(name="arousal"),
    )
    """Each stimulus is shown once for each. The default is valence, and then arousal."""
    by: Control = "mouse"
    """What the participant rates with."""

    @model_validator(mode="after")
    def _check_dimensions(self) -> Self:
        if len({scale.name for scale in self.dimensions}) < len(self.dimensions):
            raise ValueError("a dimension is listed twice. Remove one")
        return self


class Block(Settings):
    """A series of trials with the same steps."""

    name: Name
    """Letters, digits, `-` and `_`."""
    manifest: str | None = None
    """The table of stimuli, which gives one trial for each row. Without one the block has a single trial, whose
    `stimulus` is an empty screen. It is still scored, as for a resting state.
    """
    order: Annotated[Literal["shuffled", "mixed", "listed"], AnyCase] = "shuffled"
    """`listed` keeps the manifest's order. `shuffled` shuffles each round, and `mixed` all rounds together."""
    repeat: Annotated[int, Field(ge=1, le=1000)] = 1
    """How many rounds the block has, each with every stimulus once."""
    until: WhenOrBounds = Field(default_factory=dict)
    """Ends the block after the trial in which this condition on answers holds. See docs/tasks.md."""
    max_run: Annotated[int, Field(ge=1)] | None = None
    """The most consecutive trials with the same label. The default is 3, or the least possible."""
    assign: WeightedFactors = Field(default_factory=dict)
    """The factors within participants, whose levels rotate over the stimuli. See docs/designs.md."""
    sample: Annotated[int, Field(ge=1)] | None = None
    """How many of the manifest's stimuli each participant gets."""
    when: When = Field(default_factory=dict)
    """The groups or visits that have this block."""
    loudness: Annotated[float, Field(ge=-60, le=-5)] | None = None
    """The loudness in LUFS to which the sound of every stimulus is scaled."""
    practice: bool = False
    """Keeps the block out of scoring."""
    instructions: Text | None = None
    """Shown before the block, and again when a session resumes in it."""
    break_every: Annotated[int, Field(ge=1)] | None = None
    """The number of trials between breaks."""
    trial: Annotated[tuple[Step, ...], Field(max_length=100)] = ()
    """The steps of each trial. At most one of them is a `stimulus`."""
    recall: Recall | None = None
    """Cued recall, in place of `manifest` and `trial`."""
    adaptive: Adaptive | None = None
    """Chooses each stimulus by what has been observed."""

    @model_validator(mode="after")
    def _check_steps(self) -> Self:
        stimuli = sum(isinstance(step, StimulusStep) for step in self.trial)
        if self.recall and (self.trial or self.manifest):
            raise ValueError(f"'{self.name}' takes its films from '{self.recall.of}'. Remove trial and manifest")
        if (self.sample and not self.manifest) or (self.assign and self.recall):
            raise ValueError(f"'{self.name}' has no manifest to draw from. Remove sample and assign")
        if not self.recall and not self.trial:
            raise ValueError(f"'{self.name}' has no steps. Add 'trial' or 'recall'")
        if stimuli > 1 or (self.manifest and not stimuli):
            raise ValueError(f"a trial of '{self.name}' has {stimuli} stimulus steps. Give it one")
        if self.recall and (self.repeat > 1 or self.until):
            raise ValueError(f"'{self.name}' recalls each stimulus once. Remove repeat and until")
        if self.adaptive and not self.manifest:
            raise ValueError(f"'{self.name}' has no manifest to choose its stimuli from")
        if self.adaptive and (self.assign or self.sample or self.until or self.max_run or self.repeat > 1):
            raise ValueError("adaptive chooses the trials itself. Remove assign, sample, until, max_run and repeat")
        if self.loudness and not self.manifest:
            raise ValueError(f"'{self.name}' has no manifest whose sounds could be matched. Remove loudness")
        if self.until and not (self.manifest or self.repeat > 1):
            raise ValueError(f"'{self.name}' has one trial. Add repeat, with the most trials that it may take")
        if self.until and self.order == "mixed":
            raise ValueError("until needs whole rounds. Remove 'order: mixed'")
        return self

    @property
    def uses_live(self) -> bool:
        """Whether it observes or shows the live estimate."""
        return bool(self.adaptive and self.adaptive.is_live) or any(step.step == "feedback" for step in self.trial)

    @property
    def factors(self) -> Levels:
        """The levels of each assigned factor."""
        return {name: tuple(levels) for name, levels in self.assign.items()}

    @property
    def weighted_factors(self) -> Levels:
        """The levels of each assigned factor, each repeated in proportion to its weight."""
        return {name: in_proportion(levels) for name, levels in self.assign.items()}

    @property
    def events(self) -> list[TimedEvent]:
        return [event for step in self.trial for event in step.during]

    @property
    def conditions(self) -> list[Criteria]:
        """The `when` of the block, and of each of its steps and timed events."""
        return [self.when, *(step.when for step in self.trial), *(event.when for event in self.events)]

    @property
    def moments(self) -> set[str]:
        """The names and kinds of steps, and the names of timed events: all that a measure can be locked to."""
        steps = {word for step in self.trial for word in (step.step, step.name) if word}
        return steps | {event.title for event in self.events}


class StudySettings(Settings):
    """The contents of study.yaml. See docs/study.md."""

    format: Format
    """The version of the file format, which is 1."""
    name: Text = "Untitled study"
    """The report's title."""
    imported: bool = False
    """Whether the study holds sessions that another program ran, and so needs no blocks."""
    seed: int = 0
    """With the participant's slot and the visit, it determines every order and jitter. It also seeds the models."""
    language: Name = "en"
    """The language that this file's texts are in. See docs/languages.md."""
    font: str | None = None
    """A font file, relative to the study. Characters that it lacks come from other fonts."""
    words: dict[str, Text] = Field(default_factory=dict)
    """Replaces single built-in words of that language, as in `{next: Go on}`."""
    between: Factors = Field(default_factory=dict)
    """The factors between participants, with their levels. See docs/designs.md."""
    visits: Annotated[int, Field(ge=1, le=100)] | None = None
    """How many sessions each participant has. The default is the highest that a `when` names."""
    counterbalance: tuple[Name, ...] = ()
    """The blocks whose order is counterbalanced across participants. Up to three occur in every order, and more follow
    a Williams (balanced Latin) square. Other blocks run where they are listed.
    """
    assignment: Annotated[Literal["crossed", "together"], AnyCase] | None = None
    """How the `assign` of several blocks rotate over slots.

    The default is crossed, unless the study began otherwise.
    """
    codes: CodeTable = CodeTable()
    """Replaces default trigger codes."""
    blocks: Annotated[tuple[Block, ...], Field(max_length=200)] = ()
    """The blocks, in their order."""
    live: Live | None = None
    """The live estimate of a rating."""
    scoring: Scoring = Scoring()
    """What is measured and tested."""

    def block(self, name: str) -> Block:
        return next(block for block in self.blocks if block.name == name)

    @property
    def assigning_blocks(self) -> list[Block]:
        """The scored blocks that have `assign`."""
        return [block for block in self.blocks if block.assign and not block.practice]

    @property
    def ran_together(self) -> bool:
        """Whether the blocks' levels rotated together in a session with these settings, as before format 3."""
        return len(self.assigning_blocks) > 1 and self.assignment != "crossed"

    @property
    def varies_by_slot(self) -> bool:
        """Whether participants' plans differ in more than their order."""
        return bool(self.between) or any(block.sample or block.assign for block in self.blocks)

    @property
    def sessions(self) -> range:
        """The numbers of the visits that the study has."""
        wanted = [when.get("session", ()) for block in self.blocks for when in block.conditions]
        named = [int(value) for values in wanted if isinstance(values, tuple) for value in values if value.isdecimal()]
        return range(1, (self.visits or min(max(named, default=1), 100)) + 1)

    @property
    def event_codes(self) -> dict[str, int]:
        """The default trigger code of each name of a timed event.

        They share their three lowest bits with the default `other_on`, as which a link of three bits shows them.
        """
        events = [event for block in self.blocks for event in block.events]
        steps = [step for block in self.blocks for step in block.trial]
        taken = {*self.codes.model_dump().values(), *(step.code for step in steps), *(event.code for event in events)}
        free = [code for code in range(14, 256, 8) if code not in taken] or [self.codes.other_on]
        return dict(zip(dict.fromkeys(event.title for event in events if not event.code), cycle(free)))

    @property
    def has_speech(self) -> bool:
        return any(step.step == "speak" for block in self.blocks for step in block.trial)

    @property
    def step_calls(self) -> list[str]:
        """The lab's own functions that draw steps."""
        return [step.call for block in self.blocks for step in block.trial if isinstance(step, PythonStep)]

    @property
    def calls(self) -> list[str]:
        """All of the lab's own functions, for steps and for measures."""
        return self.step_calls + [measure.python for measure in self.scoring.measures.values() if measure.python]

    def _measure_faults(self, trial_columns: Collection[str]) -> list[KeyFault]:
        faults: list[KeyFault] = []
        names = [block.name for block in self.blocks]
        for name, measure in self.scoring.measures.items():
            keys, blocks = ("scoring", "measures", name), [b for b in self.blocks if measure.applies_to(b.name)]
            if name.lower() in {*trial_columns, *self.between, "excluded", "missing"}:
                faults.append((keys, f"the results already have a column '{name}'. Rename this measure."))
            for block in () if self.imported else measure.blocks:
                if block.casefold() not in map(str.casefold, names):
                    faults.append((keys, f"there is no block '{block}'. {suggest(block, names)}"))
            steps = {word for block in blocks for word in block.moments}
            for at in {measure.at, (measure.baseline and measure.baseline.at) or measure.at}:
                if at.casefold() not in map(str.casefold, steps | {"stimulus"}):
                    faults.append((keys, f"no step is called '{at}'. {suggest(at, sorted(steps))}"))
        return faults

    def cross_faults(self, trial_columns: Collection[str], roster_columns: Collection[str]) -> list[KeyFault]:
        """List the mistakes that involve several keys. Measures and factors may not be named like the given columns."""
        names = [block.name for block in self.blocks]
        faults = self._measure_faults(trial_columns)
        for name in self.between.keys() & set(roster_columns):
            faults.append((("between",), f"the roster has its own column '{name}'. Rename this factor."))
        for index, name in enumerate(self.counterbalance):
            if name not in names:
                faults.append((("counterbalance",), f"there is no block '{name}'. {suggest(name, names)}"))
            elif name in self.counterbalance[:index]:
                faults.append((("counterbalance",), f"'{name}' is listed twice. Remove one."))

        for index, analysis in enumerate(() if self.imported else self.scoring.analyses or ()):
            if analysis.block.casefold() not in map(str.casefold, names):
                cause = f"there is no block '{analysis.block}'. {suggest(analysis.block, names)}"
                faults.append((("scoring", "analyses", index), cause))

        def possible_positions(name: str) -> list[int]:
            movable = self.counterbalance if name in self.counterbalance else (name,)
            return [index for index, other in enumerate(names) if other in movable]

        calibration = self.live.calibration if self.live else None
        if calibration and calibration not in names:
            faults.append(
                (("live", "calibration"), f"there is no block '{calibration}'. {suggest(calibration, names)}")
            )
        for index, block in enumerate(self.blocks):
            if block.uses_live and not calibration:
                faults.append((("blocks", index), f"'{block.name}' needs the live estimate. Add 'live' to the study."))
            elif block.uses_live and calibration in names:
                if min(possible_positions(block.name)) <= max(possible_positions(calibration)):
                    faults.append(
                        (("blocks", index), f"'{block.name}' must come after the calibration. List it later.")
                    )
                elif not _runs_whenever(self.block(calibration), block):
                    faults.append(
                        (
                            ("blocks", index),
                            f"'{block.name}' could run without '{calibration}'. Give it the same 'when'.",
                        )
                    )
            if block.name in names[:index]:
                faults.append((("blocks", index), f"two blocks are called '{block.name}'. Rename one."))
            if block.recall:
                keys, source = ("blocks", index, "recall"), block.recall.of
                sources = [other.name for other in self.blocks if other.manifest]
                if source not in sources:
                    faults.append((keys, f"no block '{source}' has a manifest. {suggest(source, sources)}"))
                elif not _runs_whenever(self.block(source), block):
                    faults.append((keys, f"recall could run without '{source}'. Give it the same 'when'."))
                elif any(isinstance(step, StimulusStep) and step.ends_on_key for step in self.block(source).trial):
                    faults.append((keys, f"a key ends the stimuli of '{source}' early. Remove its ends_on_key."))
                elif min(possible_positions(block.name)) <= max(possible_positions(source)):
                    faults.append((keys, f"recall could come before '{source}'. List it later, in a fixed place."))
        return faults


def _runs_whenever(needed: Block, block: Block) -> bool:
    """Whether every session that has `block` also has `needed`."""
    return all(set(block.when.get(name, ("",))) <= set(levels) for name, levels in needed.when.items())
