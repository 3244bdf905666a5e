"""What a policy is given, and what it returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from affectrig.config.closed_loop import Adaptive


class Option(NamedTuple):
    """A stimulus that may be shown next."""

    place: int
    """Its index in the block's pool."""
    norm: float | None
    label: str


class Showing(NamedTuple):
    """An earlier trial of the block."""

    place: int
    norm: float | None
    label: str
    observed: float | None
    target: float | None


class Prior(NamedTuple):
    """What is expected of c, a and b in y[t] = c + a·y[t−1] + b·u[t], and the SD of one observation around that."""

    means: Sequence[float]
    covariance: Sequence[Sequence[float]]
    noise: float


@dataclass(frozen=True)
class Steering:
    """All that is fixed for one adaptive block."""

    settings: Adaptive
    scale: tuple[float, float]
    """The ends of the observed scale."""
    column: str
    prior: Prior | None = None

    @property
    def norm_range(self) -> tuple[float, float]:
        return self.settings.norm_range or self.scale

    @property
    def slope(self) -> float:
        """The points on the observed scale for each point on that of the norms."""
        return (self.scale[1] - self.scale[0]) / (self.norm_range[1] - self.norm_range[0])

    def as_norm(self, value: float) -> float:
        """Convert a value on the observed scale to the same place on that of the norms."""
        return self.norm_range[0] + (value - self.scale[0]) / self.slope


@dataclass(frozen=True)
class Situation:
    """The input of a policy: the present target, the stimuli that it may choose, and the block's earlier trials."""

    steering: Steering
    target: float
    options: Sequence[Option]
    history: Sequence[Showing]

    @property
    def lacks_observation(self) -> bool:
        """Whether the previous trial was not observed."""
        return bool(self.history) and self.history[-1].observed is None

    def nearest(self, norm: float) -> Option:
        return min(self.options, key=lambda option: abs((option.norm or 0) - norm))


@dataclass(frozen=True)
class Choice:
    """The chosen stimulus, with the reason and the parameter estimates that go into the journal."""

    option: Option
    reason: str
    parameters: dict[str, float] = field(default_factory=dict)
