"""A session's plan: every trial in order, with its random durations already drawn. It is stored in session.json."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict

from affectrig.config.steps import ContinuousScale, Step, StimulusStep

TrialKey = tuple[str, str, str, int]


class Stored(BaseModel):
    """The base of all models that affectrig writes as JSON."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Stimulus(Stored):
    """A manifest's row, with what was measured of its file."""

    id: str
    block: str
    """The block whose manifest lists it."""
    file: str
    """The path from the study's folder."""
    label: str = ""
    valence: float | None = None
    arousal: float | None = None
    columns: dict[str, str] = {}
    seconds: float | None = None
    """A clip's length, or None for a picture."""
    has_sound: bool = False

    @property
    def key(self) -> str:
        return f"{self.block}/{self.id}"


class Imported(Stored):
    """Marks a trial that another program ran. Its stimulus may be repeated, or have no name."""

    scales: tuple[ContinuousScale, ...] = ()
    mode: str = "online"
    has_true_range: bool = False
    """Whether the scales' ranges are known. If not, they only span the values that occur."""


class Subscale(Stored):
    """A score that is the sum or the mean of some of a questionnaire's items."""

    name: str
    items: dict[str, bool]
    """Each item's column, and whether the item is reverse-keyed."""
    points: int
    score: str

    @property
    def range(self) -> tuple[int, int]:
        count = len(self.items) if self.score == "sum" else 1
        return count, count * self.points

    def value(self, answers: Mapping[str, Any]) -> float | None:
        """Compute the score, or return None if an item was not answered."""
        if any(answers.get(name) is None for name in self.items):
            return None
        total: int = sum(self.points + 1 - answers[n] if reverse else answers[n] for n, reverse in self.items.items())
        return total if self.score == "sum" else total / len(self.items)


class Trial(Stored):
    """One planned trial. Its number counts from 1 within its block."""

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
    """The participant's between-subjects levels, and the levels that were assigned to this trial."""
    subscales: tuple[Subscale, ...] = ()
    values: dict[str, str] = {}
    """The values that a `python` step's function receives."""

    @property
    def scales(self) -> tuple[ContinuousScale, ...]:
        """The scales that are rated continuously."""
        rated = tuple(scale for step in self.steps if isinstance(step, StimulusStep) for scale in step.rate)
        return self.imported.scales if self.imported else rated

    @property
    def rating_mode(self) -> str:
        return self.imported.mode if self.imported else "recall" if self.recall else "online"

    @property
    def stimulus_id(self) -> str:
        return self.stimulus.id if self.stimulus else ""

    @property
    def key(self) -> TrialKey:
        """Identifies the trial regardless of its position, so that it is equal on PCs that used different orders."""
        return self.block, self.stimulus_id, self.recall, self.number if self.imported else 0

    @property
    def stimulus_index(self) -> int | None:
        return next((i for i, step in enumerate(self.steps) if isinstance(step, StimulusStep)), None)

    @property
    def scored_steps(self) -> int:
        """The number of steps before the final rests. The trial counts as complete once these have ended."""
        return max((i + 1 for i, step in enumerate(self.steps) if step.step != "rest"), default=len(self.steps))

    def step_called(self, name: str) -> int | None:
        """Return the index of the step with this name, or else of the first step of this kind."""
        for words in ([(step.name or "").casefold() for step in self.steps], [str(step.step) for step in self.steps]):
            if name.casefold() in words:
                return words.index(name.casefold())
        return None

    def event(self, name: str) -> str:
        """Return the text of one of this trial's events, such as stimulus_on/pictures/3/snake."""
        return "/".join(filter(None, (name, self.block, str(self.number), self.stimulus_id)))


class Plan(Stored):
    trials: tuple[Trial, ...]

    @property
    def blocks(self) -> list[str]:
        return list(dict.fromkeys(trial.block for trial in self.trials))

    def stimuli(self) -> Iterator[Stimulus]:
        """Yield the stimulus of each trial, apart from cued-recall trials."""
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
