"""Matches two lists of marker times, of which either may lack some and have extra ones.

Only times are compared, so masked codes and bare pulses do as well as whole codes.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from affectrig.data.recording import Times
from affectrig.data.timeline import Indices

DRIFT = 1e-3
"""The most by which two clocks are expected to differ in rate."""
SEED_MARKS = 14
SEEDS = 12
OFFSETS_OF_A_SEED = 4
MISS_COST = 0.35


@dataclass(frozen=True)
class Fit:
    """Our time is `offset + slope × their time`."""

    offset: float
    slope: float
    slope_error: float
    theirs: Times
    ours: Times
    """The matched pairs."""

    def __len__(self) -> int:
        return len(self.theirs)

    @property
    def residuals(self) -> Times:
        return self.to_ours(self.theirs) - self.ours

    def to_ours(self, theirs: Times) -> Times:
        return self.offset + self.slope * theirs

    def to_theirs(self, ours: Times) -> Times:
        return (ours - self.offset) / self.slope

    def agrees_with(self, theirs: float, ours: float, tolerance: float) -> bool:
        return abs(self.offset + self.slope * theirs - ours) < tolerance


def fit_line(theirs: Times, ours: Times, noise: float) -> Fit:
    """Least squares, held towards equal rates as long as the pairs span too little to tell."""
    since, lead = theirs - theirs.mean(), ours - theirs
    weight = since @ since + (noise / DRIFT) ** 2
    drift = float(since @ (lead - lead.mean()) / weight)
    return Fit(float(lead.mean() - drift * theirs.mean()), 1 + drift, noise / float(np.sqrt(weight)), theirs, ours)


def nearest(times: Times, among: Times) -> Indices:
    after = np.clip(np.searchsorted(among, times), 0, len(among) - 1)
    before = np.maximum(after - 1, 0)
    return np.where(np.abs(among[before] - times) <= np.abs(among[after] - times), before, after)


def find_fits(theirs: Times, ours: Times, tolerance: float, resolution: float) -> list[Fit]:
    """Every distinct way found to lay one list over the other; the one with the most matches first."""
    fits: list[Fit] = []
    for seed in _seeds(theirs) if len(theirs) > 2 and len(ours) > 2 else []:
        centre, reach = float(np.median(seed)), float(np.ptp(seed))
        width = 2 * tolerance + DRIFT * reach
        for offset in _likely_offsets(seed, ours, width):
            if any(fit.agrees_with(centre, centre + offset, width) for fit in fits):
                continue
            start = Fit(offset, 1.0, DRIFT / 3, seed, seed + offset)
            fit = _grow(start, theirs, ours, tolerance, resolution)
            if fit is not None:
                fits.append(fit)
    distinct: list[Fit] = []
    for fit in sorted(fits, key=len, reverse=True):
        middle = len(fit) // 2
        if not any(better.agrees_with(fit.theirs[middle], fit.ours[middle], 1.5 * tolerance) for better in distinct):
            distinct.append(fit)
    return distinct


def _seeds(theirs: Times) -> list[Times]:
    """Short stretches, over which drift does not matter: the densest, which are pulse patterns, and an even spread."""
    length = min(SEED_MARKS, len(theirs))
    burst = min(8, length)
    starts: list[int] = []
    for start in np.argsort(theirs[burst - 1 :] - theirs[: len(theirs) - burst + 1])[: SEEDS * SEED_MARKS]:
        if len(starts) < SEEDS // 2 and all(abs(start - other) >= length for other in starts):
            starts.append(int(start))
    spread = np.unique(np.linspace(0, len(theirs) - length, SEEDS).astype(int))
    return [theirs[start : start + burst] for start in starts] + [theirs[start : start + length] for start in spread]


def _likely_offsets(seed: Times, ours: Times, width: float) -> list[float]:
    offsets = np.sort((ours[:, None] - seed).ravel())
    ends = np.searchsorted(offsets, offsets + width)
    votes = ends - np.arange(len(offsets))
    likely = []
    for _ in range(OFFSETS_OF_A_SEED):
        best = int(votes.argmax())
        if votes[best] < 3:
            break
        likely.append(float(np.median(offsets[best : ends[best]])))
        votes[np.abs(offsets - offsets[best]) < width] = 0
    return likely


def _grow(fit: Fit, theirs: Times, ours: Times, tolerance: float, resolution: float) -> Fit | None:
    """Match outwards from the seed, each time as far as the line so far can be trusted."""
    centre, radius = float(np.median(fit.theirs)), float(np.ptp(fit.theirs)) + 1
    distance = np.abs(theirs - centre)
    while True:
        inside = distance <= radius
        pairs = _pairs(fit, theirs[inside], ours, tolerance + 3 * fit.slope_error * distance[inside])
        if len(pairs[0]) < 3:
            return None
        fit = _trimmed(*pairs, resolution)
        if inside.all():
            break
        radius *= 2
    matched_theirs, matched_ours = _pairs(fit, theirs, ours, np.full(len(theirs), tolerance))
    if len(matched_ours) < 3:
        return None
    first, last = densest(np.isin(ours, matched_ours))
    core = (matched_ours >= ours[first]) & (matched_ours <= ours[last])
    return _trimmed(matched_theirs[core], matched_ours[core], resolution) if core.sum() >= 3 else None


def _pairs(fit: Fit, theirs: Times, ours: Times, allowance: Times) -> tuple[Times, Times]:
    predicted = fit.to_ours(theirs)
    partners = nearest(predicted, ours)
    errors = np.abs(ours[partners] - predicted)
    close = np.flatnonzero(errors <= allowance)
    close = close[np.argsort(errors[close], kind="stable")]
    kept = close[np.unique(partners[close], return_index=True)[1]]  # the closest for each of ours
    return theirs[kept], ours[partners[kept]]


def _trimmed(theirs: Times, ours: Times, resolution: float) -> Fit:
    """A line without the pairs that matched by chance."""
    floor = resolution / np.sqrt(12) + 0.0003
    fit, noise = fit_line(theirs, ours, floor), floor
    for _ in range(3):
        residuals = fit.to_ours(theirs) - ours
        errors = np.abs(residuals - np.median(residuals))
        noise = max(1.4826 * float(np.median(errors)), floor)
        fit = fit_line(theirs[errors <= 4 * noise], ours[errors <= 4 * noise], noise)
    return fit


def densest(matched: NDArray[np.bool_]) -> tuple[int, int]:
    """The stretch in which markers really match. Beyond a hidden pause, they would only do so by chance."""
    totals = np.concatenate([[0], np.cumsum(np.where(matched, 1, -MISS_COST))])
    last = int((totals - np.minimum.accumulate(totals)).argmax())
    return int(totals[: last + 1].argmin()), last - 1
