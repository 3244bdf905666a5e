"""The settings of adaptive blocks and of the live estimate."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from affectrig.config.base import AnyCase, Name, Settings, as_list
from affectrig.config.steps import Range
from affectrig.io.tables import column_name

LIVE = "live"
"""What `observe` calls the live estimate, and the name under which its mean is kept with a trial's answers."""
PolicyName = Literal["norms", "staircase", "arx", "lqr", "oim", "yoked"]
OPEN_LOOP = ("norms", "yoked")
"""The policies whose choices do not depend on what they observe."""


class Live(Settings):
    """Estimates a rating from the signals while the session runs."""

    model: str
    """The file that `affectrig train` wrote, relative to the study."""
    calibration: Name
    """The block whose mean is subtracted from each feature, as this session's baseline."""
    publish: bool = False
    """Whether the estimate is also sent as an LSL stream."""


class UpDown(Settings):
    """A plain up-down staircase."""

    start: float
    """The first level."""
    step: Annotated[float, Field(gt=0)]
    """By how much the level changes."""
    up: Annotated[int, Field(ge=1, le=20)] = 1
    """The level rises after this many answers in a row that are wrong, or below the target."""
    down: Annotated[int, Field(ge=1, le=20)] = 1
    """The level falls after this many answers in a row that are right, or above the target."""


class Adaptive(Settings):
    """Chooses each of a block's stimuli from its manifest, by what has been observed so far."""

    trials: Annotated[int, Field(ge=1, le=5000)]
    """How many stimuli are chosen."""
    observe: Name
    """An answer's name, or `live`."""
    target: Annotated[tuple[float, ...], BeforeValidator(as_list)] = ()
    """A value on the observed scale, or a list that divides the trials into equal stretches."""
    policy: Annotated[PolicyName, AnyCase] = "arx"
    """The rule that chooses. See docs/closed-loop.md."""
    column: Annotated[str, AfterValidator(column_name)] | None = None
    """The manifest's column of norms. By default it is arousal if that is what is observed, and otherwise valence."""
    norm_range: Range | None = None
    """The ends of the norms' scale, if it differs from the observed one."""
    limits: Range | None = None
    """No stimulus whose norm lies outside these is shown. Without them, the most extreme in the manifest may be."""
    repeats: bool = False
    """Whether a stimulus may come that this person has seen, in any block or visit."""
    prior: str | None = None
    """For `arx` and `lqr`, an earlier study's table of at least five participants."""
    cost: Annotated[float, Field(gt=0, le=100)] = 0.1
    """For `lqr`, the weight of a stimulus's squared distance from the middle, against the squared error."""
    up_down: UpDown | None = None
    """For `staircase`, a plain up-down rule."""

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        if not (self.target or self.up_down or self.policy == "yoked"):
            raise ValueError("'target' is missing. Give a number, or a list such as [6.5, 3.5]")
        if len(self.target) > self.trials:
            raise ValueError("there are more targets than trials")
        applies = {"prior": self.policy in ("arx", "lqr"), "up_down": self.policy == "staircase"}
        for key in (key for key, is_used in applies.items() if getattr(self, key) and not is_used):
            raise ValueError(f"{key} has no effect on the policy {self.policy}. Remove it")
        return self

    @property
    def is_live(self) -> bool:
        return self.observe.lower() == LIVE

    @property
    def needs_norms(self) -> bool:
        return self.policy not in ("oim", "yoked") or self.limits is not None

    @property
    def aims_by_norms(self) -> bool:
        """Whether the policy converts its target to the norms' scale."""
        return self.policy not in ("oim", "yoked") and not self.up_down

    def target_of(self, trial: int) -> float | None:
        """Return the target of a trial, counted from 1. The targets divide the trials into equal stretches."""
        return self.target[(trial - 1) * len(self.target) // self.trials] if self.target else None
