"""Follows a line through samples that a file lost without showing it.

Such a loss shifts all later markers. One straight line takes a small shift for drift, and a shift of 40 ms lays
each code on the one that shared its flip. So every marker is matched anew, with an offset that may jump.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from affectrig.data.recording import Samples, Times
from affectrig_analysis.importing.alignment.matching import DRIFT, Fit, densest, nearest

REACH_SECONDS = 0.1
"""A larger shift is beyond any one line, and is placed by itself."""
LEAST_MATCHES = 8
WANDER = 4e-5
"""How far a clock's rate can stray, as it warms."""
MATCH_GAIN, JUMP_COST, SURE_MARGIN = 4.5, 12.0, 3.5
"""In log likelihood. A jump takes three markers that agree on it, and two are enough to raise a doubt."""


def follow_steps(fit: Fit, theirs: Times, ours: Times, resolution: float) -> list[Fit]:
    """A line for each stretch between losses. A marker that could be on either side is in none."""
    if len(fit) < LEAST_MATCHES:
        return [fit]
    noise = max(1.4826 * float(np.median(np.abs(np.diff(fit.residuals)))) / np.sqrt(2), resolution / np.sqrt(12), 5e-4)
    follower = _Follower(fit, theirs, ours, noise, least_step=max(1.25 * max(resolution, 0.002), 2 * noise))
    best = follower.lines(fit.slope)
    near = np.flatnonzero(np.abs(ours[nearest(fit.to_ours(theirs), ours)] - fit.to_ours(theirs)) < REACH_SECONDS)
    if len(best) != 1 or len(best[0]) < len(near):
        # The line may be slanted through the losses. The slope between neighbours mostly is not.
        best = max([best, *map(follower.lines, _local_slopes(fit, theirs[near], ours))], key=_merit)
    return follower.bridged(best)


def _local_slopes(fit: Fit, theirs: Times, ours: Times) -> list[float]:
    pairs = np.array([theirs, ours[nearest(fit.to_ours(theirs), ours)]])
    slopes = []
    for lag in {1, len(theirs) // 6 or 1}:
        apart, gained = pairs[:, lag:] - pairs[:, :-lag]
        slopes += np.quantile(gained / apart, (0.15, 0.5), weights=apart, method="inverted_cdf").tolist()
    return [slope for slope in slopes if abs(slope - 1) < 2 * DRIFT]


def _merit(fits: list[Fit]) -> float:
    return sum(len(fit) - 1.5 for fit in fits)


@dataclass(frozen=True)
class _Follower:
    fit: Fit
    theirs: Times
    ours: Times
    noise: float
    least_step: float

    def lines(self, slope: float) -> list[Fit]:
        """All of one slope, which the first round improves for the second."""
        fits = self._round(slope)
        return self._round(fits[0].slope) if fits else []

    def bridged(self, fits: list[Fit]) -> list[Fit]:
        """Over a long film, clocks wander by as much as a small loss would shift them. That is no reason for a gap."""
        joined = fits[:1]
        for before, after in pairwise(fits):
            ends = np.array([before.theirs[-1], after.theirs[0]])
            times = np.array([before.to_ours(ends)[0], after.to_ours(ends)[1]])
            slope = float(np.ptp(times) / np.ptp(ends))
            bridge = Fit(float(times[0] - slope * ends[0]), slope, before.slope_error, ends, times)
            step, inside = abs(after.offset - before.offset), bridge.to_ours(self._between(self.theirs, *ends))
            agree = np.all(np.abs(self.ours[nearest(inside, self.ours)] - inside) < self.least_step + self.noise)
            joined += [bridge] * bool(agree and step <= min(WANDER * np.ptp(ends), 3 * self.least_step)) + [after]
        return joined

    def _round(self, slope: float) -> list[Fit]:
        theirs, ours = self.theirs, self.ours
        line = slope * theirs + np.median(self.fit.ours - slope * self.fit.theirs)
        shifts, sure = _likeliest_shifts(line, ours, self.noise, self.least_step)
        partners = nearest(line + shifts, ours)
        errors = ours[partners] - line - shifts
        matched = sure & (np.abs(errors) < 3 * self.noise)
        first, last = densest(np.isin(np.arange(len(ours)), partners[matched]))
        kept = np.flatnonzero(matched & (partners >= first) & (partners <= last))
        if not len(kept):
            return []
        # Two neighbours that miss alike, or five on each side that miss at all, show a shift that was not followed.
        near_miss = ~matched & (np.abs(errors) >= 3 * self.noise) & (np.abs(errors) < 2 * REACH_SECONDS)
        alike = np.cumsum(np.r_[False, near_miss[1:] & near_miss[:-1] & (np.abs(np.diff(errors)) < 4 * self.noise)])
        breaks = (np.diff(alike[kept]) > 0) | ((np.diff(kept) > 5) & (np.diff(partners[kept]) > 5))
        stretches = np.split(kept, np.flatnonzero(breaks | (np.abs(np.diff(shifts[kept])) >= self.least_step)) + 1)
        parts = [(theirs[part], ours[partners[part]]) for part in _credible(stretches)]
        return self._rejoined(_parallel_lines(parts, self.noise)) if parts else []

    def _rejoined(self, fits: list[Fit]) -> list[Fit]:
        """A loss shifts all that follows it. Where the offset comes back, a few markers were merely stamped late."""
        parts, first = [], 0
        while first < len(fits):
            own = [first]
            for later in range(first + 1, len(fits)):
                if abs(fits[later].offset - fits[first].offset) < self.least_step / 2:
                    own.append(later)
                elif len(fits[later]) >= LEAST_MATCHES:
                    break
            parts.append((np.concatenate([fits[i].theirs for i in own]), np.concatenate([fits[i].ours for i in own])))
            first = own[-1] + 1
        return _parallel_lines(parts, self.noise)

    @staticmethod
    def _between(times: Times, start: float, end: float) -> Times:
        return times[(times > start) & (times < end)]


def _credible(stretches: list[Samples]) -> list[Samples]:
    """Beyond a long pause, a trial can match by chance, and after one as long as a step, a part of every trial."""
    least_share = 0.75 * _share(max(stretches, key=len))
    dense = [part for part in stretches if len(part) >= 3 and _share(part) >= least_share]
    # So a short stretch counts only if it links two long ones, with next to no marker left over.
    ends = [place for place, (before, after) in enumerate(pairwise(dense), 1) if after[0] - before[-1] > 4]
    credible = []
    for start, stop in pairwise([0, *ends, len(dense)]):
        long = [place for place in range(start, stop) if len(dense[place]) >= LEAST_MATCHES]
        credible += dense[long[0] : long[-1] + 1] if long else []
    return credible


def _share(matched: Samples) -> float:
    return len(matched) / int(matched[-1] - matched[0] + 1)


def _likeliest_shifts(line: Times, ours: Times, noise: float, least_step: float) -> tuple[Times, Samples]:
    """By Viterbi from both ends: each marker's shift from the line, and whether no other shift comes close."""
    grid = np.linspace(-REACH_SECONDS, REACH_SECONDS, 2 * round(2 * REACH_SECONDS / noise) + 1)
    gains = np.empty((len(line), len(grid)), np.float32)
    for row, time in zip(gains, line, strict=True):
        errors = (ours[nearest(time + grid, ours)] - time - grid) / noise
        row[:] = np.maximum(MATCH_GAIN - errors**2 / 2, 0)
    scores = gains.copy()
    for order in (range(len(line)), reversed(range(len(line)))):
        so_far = np.zeros(len(grid))
        for index in order:
            scores[index] += so_far
            so_far += gains[index]
            so_far = np.maximum(so_far - so_far.max(), -JUMP_COST)
    shifts = grid[scores.argmax(axis=1)]
    rivals = scores.max(axis=1, where=np.abs(grid - shifts[:, None].astype(np.float32)) >= least_step, initial=-np.inf)
    return shifts, scores.max(axis=1) - rivals >= SURE_MARGIN


def _parallel_lines(parts: list[tuple[Times, Times]], noise: float) -> list[Fit]:
    since = np.concatenate([theirs - theirs.mean() for theirs, _ in parts])
    lead = np.concatenate([ours - theirs - (ours - theirs).mean() for theirs, ours in parts])
    weight = float(since @ since) + (noise / DRIFT) ** 2
    slope = 1 + float(since @ lead) / weight
    return [
        Fit(float(np.mean(ours - slope * theirs)), slope, noise / float(np.sqrt(weight)), theirs, ours)
        for theirs, ours in parts
    ]
