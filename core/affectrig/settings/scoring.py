"""The `scoring` part of study.yaml. It can be changed at any time, since no participant sees it."""

from typing import Annotated, Literal

from pydantic import Field

from affectrig.settings.base import AnyCase, Settings, Text

Model = Literal["linear", "forest", "lstm"]


class Analysis(Settings):
    block: Text
    target: Text


class Scoring(Settings):
    planned_keys = ("measures",)

    baseline: Annotated[float, Field(gt=0, le=600)] | None = None
    recipe: Annotated[Literal["default", "paper"], AnyCase] = "default"
    models: tuple[Annotated[Model, AnyCase], ...] = ()
    analyses: Annotated[tuple[Analysis, ...], Field(max_length=200)] | None = None
    muscles: Annotated[tuple[Text, ...], Field(min_length=1, max_length=16)] | None = None

    def for_sessions(self) -> "Scoring":
        """Only what a session's features depend on."""
        return self.model_copy(update={"models": (), "analyses": None, "muscles": None})

    def models_among(self, family: tuple[str, ...], usual: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(name for name in family if name in self.models) or usual

    def asks_for(self, block: str, target: str) -> bool:
        wanted = {(analysis.block.casefold(), analysis.target.casefold()) for analysis in self.analyses or ()}
        return self.analyses is None or (block.casefold(), target.casefold()) in wanted
