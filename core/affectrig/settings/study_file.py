"""study.yaml."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from affectrig.codes import CodeTable
from affectrig.errors import suggest
from affectrig.settings.base import AnyCase, Format, Name, Settings, Text
from affectrig.settings.scoring import Scoring
from affectrig.settings.steps import ContinuousScale, Step, StimulusStep


class Recall(Settings):
    short_for = "of"

    of: Name
    dimensions: Annotated[tuple[ContinuousScale, ...], Field(min_length=1)] = (
        ContinuousScale(name="valence"),
        ContinuousScale(name="arousal"),
    )

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        if len({scale.name for scale in self.dimensions}) < len(self.dimensions):
            raise ValueError("a dimension is listed twice. Remove one")
        return self


class Block(Settings):
    planned_keys = ("assign", "sample", "when")

    name: Name
    manifest: str | None = None
    order: Annotated[Literal["shuffled", "listed"], AnyCase] = "shuffled"
    max_run: Annotated[int, Field(ge=1)] | None = None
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
        if not self.recall and not self.trial:
            raise ValueError(f"'{self.name}' has no steps. Add 'trial' or 'recall'")
        if stimuli > 1 or (self.manifest and not stimuli):
            raise ValueError(f"a trial of '{self.name}' has {stimuli} stimulus steps. Give it one")
        return self


class StudySettings(Settings):
    planned_keys = ("between",)

    format: Format
    name: Text = "Untitled study"
    imported: bool = False
    seed: int = 0
    language: Name = "en"
    font: str | None = None
    words: dict[str, Text] = Field(default_factory=dict)
    counterbalance: tuple[Name, ...] = ()
    codes: CodeTable = CodeTable()
    blocks: Annotated[tuple[Block, ...], Field(max_length=200)] = ()
    scoring: Scoring = Scoring()

    def block(self, name: str) -> Block:
        return next(block for block in self.blocks if block.name == name)

    def cross_faults(self) -> list[tuple[tuple[str | int, ...], str]]:
        """Mistakes between blocks, each with the keys that lead to it."""
        names = [block.name for block in self.blocks]
        faults: list[tuple[tuple[str | int, ...], str]] = []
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
                elif min(places(block.name)) <= max(places(source)):
                    faults.append((keys, f"recall could come before '{source}'. List it later, in a fixed place."))
        return faults
