"""A viewing's signals and ratings over its time, as scoring keeps them."""

from dataclasses import dataclass

import numpy as np

from affectrig.recording import Samples, Times


@dataclass(frozen=True)
class Viewing:
    participant: str
    session: int
    block: str
    trial: int
    attempt: int
    stimulus: str
    label: str

    @property
    def key(self) -> tuple[str, int, str, int, int]:
        return self.participant, self.session, self.block, self.trial, self.attempt


@dataclass(frozen=True)
class Course:
    """One channel's mean in each whole second of a stimulus, less its baseline's. NaN where there is none."""

    viewing: Viewing
    modality: str
    name: str
    values: Samples
    reason: str = ""
    """Why any value is missing."""
    artefacts: tuple[int, ...] = ()
    """The seconds that look like movement."""


@dataclass(frozen=True)
class Epoch:
    """Channels around a stimulus's onset, for the report's means."""

    viewing: Viewing
    modality: str
    names: list[str]
    times: Times
    values: Samples
    """Channels × times."""


@dataclass(frozen=True)
class Trace:
    """A continuous rating, joined to the viewing that it is about."""

    viewing: Viewing
    mode: str
    dimension: str
    limits: tuple[float, float]
    times: Times
    values: Samples
    """NaN until the scale is touched."""
    fault: str = ""
    """'untouched' or 'flat'."""
    imported: bool = False
    is_first: bool = True
    """It is the first rating of a first viewing. A repeated trial is no longer the same stimulus."""

    def by_second(self, seconds: int | None = None) -> Samples:
        known = np.isfinite(self.values) & (self.times > -1e-6)
        bins = np.floor(self.times[known] + 1e-6).astype(int)
        counts = np.bincount(bins, minlength=seconds or 0)
        sums = np.bincount(bins, self.values[known], seconds or 0)
        return np.asarray(sums / np.where(counts, counts, np.nan))[:seconds]
