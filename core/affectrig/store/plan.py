"""A session's plan: every trial, in order, with every duration drawn. It is saved with the session."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict

from affectrig.config.steps import ContinuousScale, Step, StimulusStep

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


class Subscale(Stored):
    name: str
    items: dict[str, bool]
    """Each answer's column, and whether it is keyed in reverse."""
    points: int
    score: str

    @property
    def range(self) -> tuple[int, int]:
        count = len(self.items) if self.score == "sum" else 1
        return count, count * self.points

    def value(self, answers: Mapping[str, Any]) -> float | None:
        """None unless every item was answered."""
        if any(answers.get(name) is None for name in self.items):
            return None
        total: int = sum(self.points + 1 - answers[n] if turned else answers[n] for n, turned in self.items.items())
        return total if self.score == "sum" else total / len(self.items)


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
    conditions: dict[str, str] = {}
    """The person's group, and what was assigned to this trial."""
    subscales: tuple[Subscale, ...] = ()
    values: dict[str, str] = {}
    """What a lab's own step is told of the trial."""

    @property
    def scales(self) -> tuple[ContinuousScale, ...]:
        """What was rated continuously."""
        own = tuple(scale for step in self.steps if isinstance(step, StimulusStep) for scale in step.rate)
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

    def step_called(self, name: str) -> int | None:
        """The step of that name, or else the first of that kind."""
        for words in ([(step.name or "").casefold() for step in self.steps], [str(step.step) for step in self.steps]):
            if name.casefold() in words:
                return words.index(name.casefold())
        return None

    def event(self, name: str) -> str:
        return "/".join(filter(None, (name, self.block, str(self.number), self.stimulus_id)))


class Plan(Stored):
    trials: tuple[Trial, ...]

    @property
    def blocks(self) -> list[str]:
        return list(dict.fromkeys(trial.block for trial in self.trials))

    def stimuli(self) -> Iterator[Stimulus]:
        return (trial.stimulus for trial in self.trials if trial.stimulus and not trial.recall)


def stimulus_identity(stimulus: Stimulus, hashes: Mapping[str, str]) -> str:
    """Return a text that is equal for stimuli with the same content, whatever their ids.

    Parameters
    ----------
    stimulus
        A stimulus of a session's plan.
    hashes
        That session's `stimulus_hashes`.

    Returns
    -------
    str
        The file's hash. A simulated session whose files were missing has only the path, and an imported session only
        the id. An imported stimulus with no name gives an empty text, and is not known to equal any other.
    """
    if digest := hashes.get(stimulus.key):
        return f"hash:{digest}"
    if stimulus.file:
        return f"file:{stimulus.file}"
    return f"id:{stimulus.id}" if stimulus.id else ""
