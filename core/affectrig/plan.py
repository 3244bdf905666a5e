"""A session's plan: every trial, in order, with every duration drawn. It is saved with the session."""

from collections.abc import Iterator

from pydantic import BaseModel, ConfigDict

from affectrig.settings.steps import ContinuousScale, Step, StimulusStep

TrialKey = tuple[str, str, str, int]


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Stimulus(Stored):
    id: str
    block: str
    """The block whose manifest lists it."""
    file: str
    """Relative to the study."""
    label: str = ""
    valence: float | None = None
    arousal: float | None = None
    columns: dict[str, str] = {}
    seconds: float | None = None
    """A clip's length; None for a picture."""
    has_sound: bool = False

    @property
    def key(self) -> str:
        return f"{self.block}/{self.id}"


class Imported(Stored):
    """Marks a trial that another program ran. Its stimulus may come again, or have no name."""

    scales: tuple[ContinuousScale, ...] = ()
    mode: str = "online"
    has_true_range: bool = False
    """Otherwise the scales only span the values that occur."""


class Trial(Stored):
    block: str
    number: int
    stimulus: Stimulus | None
    steps: tuple[Step, ...]
    practice: bool = False
    recall: str = ""
    """In cued recall, the dimension that is rated."""
    preface: str = ""
    """Instructions or a break, shown before the trial until the space bar is pressed."""
    imported: Imported | None = None

    @property
    def scales(self) -> tuple[ContinuousScale, ...]:
        """What was rated continuously."""
        own = tuple(step.rate for step in self.steps if isinstance(step, StimulusStep) and step.rate)
        return self.imported.scales if self.imported else own

    @property
    def rating_mode(self) -> str:
        return self.imported.mode if self.imported else "recall" if self.recall else "online"

    @property
    def stimulus_id(self) -> str:
        return self.stimulus.id if self.stimulus else ""

    @property
    def key(self) -> TrialKey:
        """The same on every PC, whatever the order there."""
        return self.block, self.stimulus_id, self.recall, self.number if self.imported else 0

    @property
    def stimulus_index(self) -> int | None:
        return next((i for i, step in enumerate(self.steps) if isinstance(step, StimulusStep)), None)

    @property
    def scored_steps(self) -> int:
        """The steps before the closing rests. The trial is finished once they are."""
        return max((i + 1 for i, step in enumerate(self.steps) if step.step != "rest"), default=len(self.steps))

    def event(self, name: str) -> str:
        return "/".join(filter(None, (name, self.block, str(self.number), self.stimulus_id)))


class Plan(Stored):
    trials: tuple[Trial, ...]

    @property
    def blocks(self) -> list[str]:
        return list(dict.fromkeys(trial.block for trial in self.trials))

    def stimuli(self) -> Iterator[Stimulus]:
        return (trial.stimulus for trial in self.trials if trial.stimulus and not trial.recall)
