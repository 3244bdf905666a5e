"""A session's plan, which is stored in session.json.

It holds a slot for every trial that may be shown, in order and with its random durations already drawn. Which slots
are used, and which of their steps, can depend on the participant's answers. The journal holds what was chosen.
"""

from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import PurePath
from typing import Any

from pydantic import BaseModel, ConfigDict

from affectrig.config.conditions import NO_ANSWER, holds
from affectrig.config.steps import AnyStep, ContinuousScale, Step, StimulusStep, TimedEvent, answer_scales
from affectrig.io.suffixes import SOUND_SUFFIXES

TrialKey = tuple[str, str, str, int]


class Stored(BaseModel):
    """The base of all models that affectrig writes as JSON."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Stimulus(Stored):
    """A manifest's row, with what was measured of its file."""

    id: str
    block: str
    """The block whose manifest lists it."""
    manifest: str = ""
    """That manifest's path, if it depends on the participant or the visit."""
    file: str
    """The path from the study's folder. It is empty for a text."""
    text: str = ""
    label: str = ""
    valence: float | None = None
    arousal: float | None = None
    columns: dict[str, str] = {}
    seconds: float | None = None
    """The length of a clip or a sound. It is None for a picture or a text."""
    has_sound: bool = False
    gain_db: float = 0
    """The gain that matches its loudness to the block's."""

    @property
    def is_sound(self) -> bool:
        """Whether it is a sound file, which has no picture."""
        return PurePath(self.file).suffix.lower() in SOUND_SUFFIXES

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


class Decision(Stored):
    """Why a policy chose a trial's stimulus."""

    policy: str
    observe: str
    target: float | None
    place: int
    """The stimulus's index in the block's pool."""
    norm: float | None
    """The chosen stimulus's value in the column that the policy goes by."""
    norm_range: tuple[float, float]
    scale: tuple[float, float]
    """The ends of the observed scale."""
    reason: str
    parameters: dict[str, float] = {}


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
    repetition: int = 0
    """In a block with `repeat`, how often the stimulus has been planned so far, counting this trial. Otherwise 0."""
    deciding_answers: tuple[str, ...] = ()
    """The names in its steps' `when` that are answers, and so are tested as the trial runs."""
    is_adaptive: bool = False
    """Whether its stimulus is chosen as the session runs. Until then it has none, and its steps are only an example."""
    decision: Decision | None = None

    @property
    def is_undecided(self) -> bool:
        return self.is_adaptive and not self.stimulus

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
        if self.is_adaptive:
            return self.block, "", "", self.number
        return self.block, self.stimulus_id, self.recall, self.number if self.imported else self.repetition

    @property
    def stimulus_index(self) -> int | None:
        """The step to which the signals are locked. In a trial with no stimulus, such as a speech, that is `speak`."""
        return next((i for kind in ("stimulus", "speak") for i, s in enumerate(self.steps) if s.step == kind), None)

    @property
    def scored_steps(self) -> int:
        """The number of steps before the final rests. The trial counts as complete once these have ended."""
        scored = (
            i for i, step in enumerate(self.steps, 1) if step.step != "rest" or step.during or answer_scales(step)
        )
        return max(scored, default=len(self.steps))

    @property
    def events(self) -> list[TimedEvent]:
        return [event for step in self.steps for event in step.during]

    def answer_texts(self, answers: Mapping[str, Any]) -> dict[str, str]:
        """Return the answers and the subscales' scores, as `when` and `until` read them."""
        scores = {subscale.name: subscale.value(answers) for subscale in self.subscales}
        return {
            name.lower(): f"{value:g}" if isinstance(value, float) else str(value)
            for name, value in {**answers, **scores}.items()
            if value is not None
        }

    def is_due(self, part: AnyStep | TimedEvent, answers: Mapping[str, Any]) -> bool:
        """Whether a step or a timed event is to be presented, given the trial's answers so far."""
        if not (when := {name: wanted for name, wanted in part.when.items() if name in self.deciding_answers}):
            return True
        return holds(when, dict.fromkeys(when, NO_ANSWER) | self.answer_texts(answers))

    def steps_called(self, name: str) -> list[int]:
        """Return the indices of the steps with this name, or else of the steps of this kind."""
        named = [index for index, step in enumerate(self.steps) if (step.name or "").casefold() == name.casefold()]
        return named or [index for index, step in enumerate(self.steps) if step.step == name.casefold()]

    def event(self, name: str) -> str:
        """Return the text of one of this trial's events, such as stimulus_on/pictures/3/snake."""
        return "/".join(filter(None, (name, self.block, str(self.number), self.stimulus_id)))


class Plan(Stored):
    trials: tuple[Trial, ...]
    pools: dict[str, tuple[Trial, ...]] = {}
    """For each block whose stimuli are chosen as it runs, the trial that each possible choice would give."""
    partners: dict[str, str] = {}
    """For each yoked block, the UUID of the session that it follows. Its pool is in that session's order."""

    @property
    def blocks(self) -> list[str]:
        return list(dict.fromkeys(trial.block for trial in self.trials))

    def stimuli(self) -> Iterator[Stimulus]:
        """Yield the stimulus of each trial and each pool, apart from cued-recall trials."""
        trials = chain(self.trials, *self.pools.values())
        return (trial.stimulus for trial in trials if trial.stimulus and not trial.recall)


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
        The hash of the file or the text. A simulated session whose files were missing has only the path, and an
        imported session only the id. An imported stimulus with no name gives an empty text, and is not known to equal
        any other.
    """
    if digest := hashes.get(stimulus.key):
        return f"hash:{digest}"
    if stimulus.file:
        return f"file:{stimulus.file}"
    return f"id:{stimulus.id}" if stimulus.id else ""
