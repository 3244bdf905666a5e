"""study.yaml."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from affectrig.config.base import AnyCase, Format, Name, Settings, Text
from affectrig.config.conditions import Factors, When
from affectrig.config.scoring import Scoring
from affectrig.config.steps import ContinuousScale, Control, PythonStep, Step, StimulusStep
from affectrig.config.trigger_codes import CodeTable
from affectrig.errors import suggest
from affectrig.people.roster import COLUMNS, OPTIONAL_COLUMNS
from affectrig.store.attempts import TRIAL_COLUMNS, TRIAL_DETAILS


class Recall(Settings):
    short_for = "of"

    of: Name
    dimensions: Annotated[tuple[ContinuousScale, ...], Field(min_length=1)] = (
        ContinuousScale(name="valence"),
        ContinuousScale(name="arousal"),
    )
    by: Control = "mouse"

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        if len({scale.name for scale in self.dimensions}) < len(self.dimensions):
            raise ValueError("a dimension is listed twice. Remove one")
        return self


class Block(Settings):
    name: Name
    manifest: str | None = None
    order: Annotated[Literal["shuffled", "listed"], AnyCase] = "shuffled"
    max_run: Annotated[int, Field(ge=1)] | None = None
    assign: Factors = Field(default_factory=dict)
    sample: Annotated[int, Field(ge=1)] | None = None
    when: When = Field(default_factory=dict)
    practice: bool = False
    instructions: Text | None = None
    break_every: Annotated[int, Field(ge=1)] | None = None
    trial: Annotated[tuple[Step, ...], Field(max_length=100)] = ()
    recall: Recall | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        stimuli = sum(isinstance(step, StimulusStep) for step in self.trial)
        if self.recall and (self.trial or self.manifest):
            raise ValueError(f"'{self.name}' takes its films from '{self.recall.of}'. Remove trial and manifest")
        if (self.sample and not self.manifest) or (self.assign and self.recall):
            raise ValueError(f"'{self.name}' has no manifest to draw from. Remove sample and assign")
        if not self.recall and not self.trial:
            raise ValueError(f"'{self.name}' has no steps. Add 'trial' or 'recall'")
        if stimuli > 1 or (self.manifest and not stimuli):
            raise ValueError(f"a trial of '{self.name}' has {stimuli} stimulus steps. Give it one")
        return self


class StudySettings(Settings):
    format: Format
    name: Text = "Untitled study"
    imported: bool = False
    seed: int = 0
    language: Name = "en"
    font: str | None = None
    words: dict[str, Text] = Field(default_factory=dict)
    between: Factors = Field(default_factory=dict)
    visits: Annotated[int, Field(ge=1, le=100)] | None = None
    counterbalance: tuple[Name, ...] = ()
    assignment: Annotated[Literal["crossed", "together"], AnyCase] | None = None
    """How several blocks' `assign` rotate over slots. By default they are crossed, unless the study began otherwise."""
    codes: CodeTable = CodeTable()
    blocks: Annotated[tuple[Block, ...], Field(max_length=200)] = ()
    scoring: Scoring = Scoring()

    def block(self, name: str) -> Block:
        return next(block for block in self.blocks if block.name == name)

    @property
    def assigning_blocks(self) -> list[Block]:
        """The scored blocks that have `assign`."""
        return [block for block in self.blocks if block.assign and not block.practice]

    @property
    def ran_together(self) -> bool:
        """For a session's stored settings: whether its blocks rotated together, as all did before format 3."""
        return len(self.assigning_blocks) > 1 and self.assignment != "crossed"

    @property
    def varies_by_slot(self) -> bool:
        """In more than the order of blocks."""
        return bool(self.between) or any(block.sample or block.assign for block in self.blocks)

    @property
    def sessions(self) -> range:
        """The visits that the study speaks of."""
        whens = [part.when for block in self.blocks for part in (block, *block.trial)]
        named = [int(value) for when in whens for value in when.get("session", ()) if value.isdecimal()]
        return range(1, (self.visits or min(max(named, default=1), 100)) + 1)

    @property
    def step_calls(self) -> list[str]:
        return [step.call for block in self.blocks for step in block.trial if isinstance(step, PythonStep)]

    @property
    def calls(self) -> list[str]:
        """The lab's own functions."""
        return self.step_calls + [measure.python for measure in self.scoring.measures.values() if measure.python]

    def _measure_faults(self) -> list[tuple[tuple[str | int, ...], str]]:
        faults: list[tuple[tuple[str | int, ...], str]] = []
        names = [block.name for block in self.blocks]
        for name, measure in self.scoring.measures.items():
            keys, blocks = ("scoring", "measures", name), [b for b in self.blocks if measure.applies_to(b.name)]
            if name.lower() in {*TRIAL_COLUMNS, *TRIAL_DETAILS, *self.between, "excluded", "missing"}:
                faults.append((keys, f"the results already have a column '{name}'. Rename this measure."))
            for block in () if self.imported else measure.blocks:
                if block.casefold() not in map(str.casefold, names):
                    faults.append((keys, f"there is no block '{block}'. {suggest(block, names)}"))
            steps = {word for b in blocks for step in b.trial for word in (step.step, step.name) if word}
            for at in {measure.at, (measure.baseline and measure.baseline.at) or measure.at}:
                if at.casefold() not in map(str.casefold, steps | {"stimulus"}):
                    faults.append((keys, f"no step is called '{at}'. {suggest(at, sorted(steps))}"))
        return faults

    def cross_faults(self) -> list[tuple[tuple[str | int, ...], str]]:
        """Mistakes between blocks, each with the keys that lead to it."""
        names = [block.name for block in self.blocks]
        faults = self._measure_faults()
        for name in self.between.keys() & {*COLUMNS, *OPTIONAL_COLUMNS, "listed"}:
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

        def places(name: str) -> list[int]:
            movable = self.counterbalance if name in self.counterbalance else (name,)
            return [index for index, other in enumerate(names) if other in movable]

        for index, block in enumerate(self.blocks):
            if block.name in names[:index]:
                faults.append((("blocks", index), f"two blocks are called '{block.name}'. Rename one."))
            if block.recall:
                keys, source = ("blocks", index, "recall"), block.recall.of
                sources = [other.name for other in self.blocks if other.manifest]
                if source not in sources:
                    faults.append((keys, f"no block '{source}' has a manifest. {suggest(source, sources)}"))
                elif any(not set(block.when.get(k, ("",))) <= set(v) for k, v in self.block(source).when.items()):
                    faults.append((keys, f"recall could run without '{source}'. Give it the same 'when'."))
                elif min(places(block.name)) <= max(places(source)):
                    faults.append((keys, f"recall could come before '{source}'. List it later, in a fixed place."))
        return faults
