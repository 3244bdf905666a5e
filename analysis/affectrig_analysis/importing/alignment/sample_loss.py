"""Splits a clock fit wherever a file has lost samples without recording that it did.

Such a loss shifts all later markers. A single straight line would mistake a small shift for drift, and a shift of 40 ms
would match each code to the other code of the same screen flip. So every marker is matched again here, with an offset
that is allowed to jump.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from affectrig.data.recording import Samples, Times
from affectrig_analysis.importing.alignment.matching import MAX_DRIFT, ClockFit, densest, fit_parallel_lines, nearest

MAX_SHIFT_SECONDS = 0.1
"""The largest shift that is followed here. After a larger one, the rest of the file gets a separate placement."""
MIN_MATCHES = 8
WANDER = 4e-5
"""How much a clock's rate can change as the device warms up."""
MATCH_GAIN, JUMP_COST, SURE_MARGIN = 4.5, 12.0, 3.5
"""Log likelihoods. Three markers that agree establish a jump, and two are enough to make the offset uncertain."""


def split_at_losses(fit: ClockFit, file_times: Times, run_times: Times, resolution: float) -> list[ClockFit]:
    """Return one fit for each section between losses. A marker that could lie on either side is in neither."""
    if len(fit) < MIN_MATCHES:
        return [fit]
    noise = max(1.4826 * float(np.median(np.abs(np.diff(fit.residuals)))) / np.sqrt(2), resolution / np.sqrt(12), 5e-4)
    fitter = _SectionFitter(fit, file_times, run_times, noise, min_jump=max(1.25 * max(resolution, 0.002), 2 * noise))
    best = fitter.lines(fit.slope)
    predicted = fit.to_run_clock(file_times)
    near = np.flatnonzero(np.abs(run_times[nearest(predicted, run_times)] - predicted) < MAX_SHIFT_SECONDS)
    if len(best) != 1 or len(best[0]) < len(near):
        # The overall slope may be biased by the losses, whereas most slopes between neighbouring markers are not.
        best = max([best, *map(fitter.lines, _local_slopes(fit, file_times[near], run_times))], key=_score)
    return fitter.bridged(best)


def _local_slopes(fit: ClockFit, file_times: Times, run_times: Times) -> list[float]:
    """Return candidate slopes, from the intervals between nearby markers."""
    pairs = np.array([file_times, run_times[nearest(fit.to_run_clock(file_times), run_times)]])
    slopes = []
    for lag in {1, len(file_times) // 6 or 1}:
        apart, gained = pairs[:, lag:] - pairs[:, :-lag]
        slopes += np.quantile(gained / apart, (0.15, 0.5), weights=apart, method="inverted_cdf").tolist()
    return [slope for slope in slopes if abs(slope - 1) < 2 * MAX_DRIFT]


def _score(fits: list[ClockFit]) -> float:
    """Score a set of fits by its number of matches, with a penalty for each section."""
    return sum(len(fit) - 1.5 for fit in fits)


@dataclass(frozen=True)
class _SectionFitter:
    """Fits parallel lines to the sections of a file. A jump in offset of `min_jump` or more starts a new section."""

    fit: ClockFit
    file_times: Times
    run_times: Times
    noise: float
    min_jump: float

    def lines(self, slope: float) -> list[ClockFit]:
        """Return one fit per section, all with the same slope. A second pass uses the slope that the first found."""
        fits = self._fit_sections(slope)
        return self._fit_sections(fits[0].slope) if fits else []

    def bridged(self, fits: list[ClockFit]) -> list[ClockFit]:
        """Add a connecting fit between sections whose difference in offset can be explained by clock wander.

        During a long film, a clock can wander by as much as a small loss would shift it, and that should not cause a
        gap.
        """
        joined = fits[:1]
        for before, after in pairwise(fits):
            ends = np.array([before.file_times[-1], after.file_times[0]])
            times = np.array([before.to_run_clock(ends)[0], after.to_run_clock(ends)[1]])
            slope = float(np.ptp(times) / np.ptp(ends))
            bridge = ClockFit(float(times[0] - slope * ends[0]), slope, before.slope_error, ends, times)
            step = abs(after.offset - before.offset)
            inside = bridge.to_run_clock(self.file_times[(self.file_times > ends[0]) & (self.file_times < ends[1])])
            errors = np.abs(self.run_times[nearest(inside, self.run_times)] - inside)
            agree = np.all(errors < self.min_jump + self.noise)
            if agree and step <= min(WANDER * np.ptp(ends), 3 * self.min_jump):
                joined.append(bridge)
            joined.append(after)
        return joined

    def _fit_sections(self, slope: float) -> list[ClockFit]:
        """Match every marker at this slope, and split the matches wherever the offset jumps."""
        file_times, run_times = self.file_times, self.run_times
        line = slope * file_times + np.median(self.fit.run_times - slope * self.fit.file_times)
        shifts, sure = _likeliest_shifts(line, run_times, self.noise, self.min_jump)
        partners = nearest(line + shifts, run_times)
        errors = run_times[partners] - line - shifts
        matched = sure & (np.abs(errors) < 3 * self.noise)
        first, last = densest(np.isin(np.arange(len(run_times)), partners[matched]))
        kept = np.flatnonzero(matched & (partners >= first) & (partners <= last))
        if not len(kept):
            return []
        # A shift was overlooked if two neighbouring markers miss by the same amount, or if five in a row on both sides
        # have no match.
        near_miss = ~matched & (np.abs(errors) >= 3 * self.noise) & (np.abs(errors) < 2 * MAX_SHIFT_SECONDS)
        alike = np.cumsum(np.r_[False, near_miss[1:] & near_miss[:-1] & (np.abs(np.diff(errors)) < 4 * self.noise)])
        breaks = (np.diff(alike[kept]) > 0) | ((np.diff(kept) > 5) & (np.diff(partners[kept]) > 5))
        sections = np.split(kept, np.flatnonzero(breaks | (np.abs(np.diff(shifts[kept])) >= self.min_jump)) + 1)
        parts = [(file_times[part], run_times[partners[part]]) for part in _credible(sections)]
        return self._rejoined(fit_parallel_lines(parts, self.noise)) if parts else []

    def _rejoined(self, fits: list[ClockFit]) -> list[ClockFit]:
        """Merge sections that have the same offset.

        A loss shifts everything after it. If the offset returns, a few markers were only timestamped late.
        """
        parts, first = [], 0
        while first < len(fits):
            same_offset = [first]
            for later in range(first + 1, len(fits)):
                if abs(fits[later].offset - fits[first].offset) < self.min_jump / 2:
                    same_offset.append(later)
                elif len(fits[later]) >= MIN_MATCHES:
                    break
            group = [fits[index] for index in same_offset]
            parts.append((np.concatenate([f.file_times for f in group]), np.concatenate([f.run_times for f in group])))
            first = same_offset[-1] + 1
        return fit_parallel_lines(parts, self.noise)


def _credible(sections: list[Samples]) -> list[Samples]:
    """Drop sections of marker indices that may have matched by chance.

    Beyond a long pause, a whole trial can match by chance. After a pause as long as one step, part of every trial can.
    """
    min_share = 0.75 * _matched_share(max(sections, key=len))
    dense = [part for part in sections if len(part) >= 3 and _matched_share(part) >= min_share]
    # A short section is kept only if it links two long ones with almost no unmatched markers in between.
    ends = [index for index, (before, after) in enumerate(pairwise(dense), 1) if after[0] - before[-1] > 4]
    credible = []
    for start, stop in pairwise([0, *ends, len(dense)]):
        long = [index for index in range(start, stop) if len(dense[index]) >= MIN_MATCHES]
        if long:
            credible += dense[long[0] : long[-1] + 1]
    return credible


def _matched_share(matched: Samples) -> float:
    """Return the fraction of the markers within a section that were matched."""
    return len(matched) / int(matched[-1] - matched[0] + 1)


def _likeliest_shifts(line: Times, run_times: Times, noise: float, min_jump: float) -> tuple[Times, Samples]:
    """Return each marker's most likely shift from the line, and whether that shift is clearly the best.

    The scores come from a forward and a backward Viterbi pass over a grid of shifts.
    """
    grid = np.linspace(-MAX_SHIFT_SECONDS, MAX_SHIFT_SECONDS, 2 * round(2 * MAX_SHIFT_SECONDS / noise) + 1)
    gains = np.empty((len(line), len(grid)), np.float32)
    for row, time in zip(gains, line, strict=True):
        errors = (run_times[nearest(time + grid, run_times)] - time - grid) / noise
        row[:] = np.maximum(MATCH_GAIN - errors**2 / 2, 0)
    scores = gains.copy()
    for order in (range(len(line)), reversed(range(len(line)))):
        so_far = np.zeros(len(grid))
        for index in order:
            scores[index] += so_far
            so_far += gains[index]
            so_far = np.maximum(so_far - so_far.max(), -JUMP_COST)
    shifts = grid[scores.argmax(axis=1)]
    rivals = scores.max(axis=1, where=np.abs(grid - shifts[:, None].astype(np.float32)) >= min_jump, initial=-np.inf)
    return shifts, scores.max(axis=1) - rivals >= SURE_MARGIN
