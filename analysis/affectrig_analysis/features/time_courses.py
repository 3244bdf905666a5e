"""The time courses of signals and of continuous ratings during one viewing of a stimulus."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from affectrig.data.recording import Samples, Times
from affectrig_analysis.features.trials import Viewing

THINNED_HZ = 4
LEAST_RATED_SHARE = 0.5
"""A trace that covers less of its trial than this has no mean."""
_ROUNDING = 1e-6
_EARLY = 0.1
"""Ratings that come this much before each whole second are meant for it."""


@dataclass(frozen=True)
class TimeCourse:
    """One channel's mean in each whole second of a stimulus, minus its baseline mean. Missing seconds are NaN."""

    viewing: Viewing
    modality: str
    name: str
    values: Samples
    reason: str = ""
    """Why any value is missing."""
    artifacts: tuple[int, ...] = ()
    """The seconds that hold a movement artifact."""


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
class RatingTrace:
    """A continuous rating, joined to the viewing that it is about."""

    viewing: Viewing
    mode: str
    dimension: str
    limits: tuple[float, float]
    times: Times
    values: Samples
    """NaN until the scale is touched, and while the participant did not have the mouse or the keyboard."""
    fault: str | None = None
    """'untouched' or 'flat'."""
    has_true_range: bool = True
    is_first: bool = True
    """Whether it is the first rating of a first viewing. Only those are analysed."""
    weights: Samples | None = None
    """After downsampling, the number of samples that each value is the mean of."""
    rated_share: float = 1.0
    """The share of the stimulus's duration that has a rating."""
    content_name: str = ""
    """The stimulus's name by its file's content, once the sessions have been compared."""

    @property
    def stimulus(self) -> str:
        """What the analyses group by. It differs from the viewing's id if ids and files are not one to one."""
        return self.content_name or self.viewing.stimulus

    @property
    def has_mean(self) -> bool:
        return self.rated_share >= LEAST_RATED_SHARE and bool(np.isfinite(self.values).any())

    @property
    def mean(self) -> float:
        """The mean of the part that was rated, or NaN if that is too little to stand for the trial."""
        if not self.has_mean:
            return np.nan
        known = np.isfinite(self.values)
        return float(np.average(self.values[known], weights=None if self.weights is None else self.weights[known]))

    def by_second(self, seconds: int | None = None) -> Samples:
        return held_by_second(self.times, self.values, seconds, self.weights)

    def thinned(self) -> "RatingTrace":
        """Downsample without changing any mean, since a large study's ratings at every flip would fill gigabytes."""
        if len(self.times) < 3 or np.median(np.diff(self.times)) > 0.5 / THINNED_HZ:
            return self
        known = np.isfinite(self.values)
        steps, places = np.unique(np.floor((self.times + _ROUNDING) * THINNED_HZ), return_inverse=True)
        counts, sums = np.bincount(places, known), np.bincount(places, np.where(known, self.values, 0))
        means = sums / np.where(counts, counts, np.nan)
        return replace(self, times=(steps + 0.5) / THINNED_HZ, values=means, weights=counts.astype(np.float32))


def held_by_second(times: Times, values: Samples, seconds: int | None, weights: Samples | None = None) -> Samples:
    """Return the mean in each second. A rating that is sampled less often holds until its next sample is due."""
    period = float(np.median(np.diff(times))) if len(times) > 2 else 0.0
    held = max(round(period), 1)
    times, values = (times[:, None] + np.arange(held)).ravel(), np.repeat(values, held)
    times = _in_step(times) if period > 0.75 else times + _ROUNDING
    known = np.isfinite(values) & (times > 0)
    bins = np.floor(times[known]).astype(int)
    shares = np.ones(len(bins)) if weights is None else np.repeat(weights, held)[known]
    counts, sums = (np.bincount(bins, terms, seconds or 0) for terms in (shares, shares * values[known]))
    return np.asarray(sums / np.where(counts, counts, np.nan))[:seconds]


def _in_step(times: Times) -> Times:
    """Ratings that come once a second are moved to its middle, so that jitter throws none into the next."""
    beat = np.exp(2j * np.pi * times).mean()
    phase = (np.angle(beat) / (2 * np.pi) + _EARLY) % 1 - _EARLY
    return np.asarray(times + (0.5 - phase if abs(beat) > 0.7 else _ROUNDING))


def on_the_usual_range(traces: list[RatingTrace]) -> list[RatingTrace]:
    """Drop the traces whose scale is known to differ from the most common one."""
    usual = Counter(trace.limits for trace in traces if trace.has_true_range).most_common(1)
    return [trace for trace in traces if not trace.has_true_range or trace.limits == usual[0][0]]


def rating_groups(traces: list[RatingTrace]) -> list[list[RatingTrace]]:
    """Group the traces that can be averaged: the first ratings of one block, mode, dimension and range."""
    groups: dict[tuple[str, str, str], list[RatingTrace]] = {}
    for trace in filter(lambda trace: trace.is_first, traces):
        groups.setdefault((trace.viewing.block, trace.mode, trace.dimension), []).append(trace)
    return list(map(on_the_usual_range, groups.values()))
