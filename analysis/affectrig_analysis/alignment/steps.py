"""Follows a line through samples that a file lost without showing it.

Such a loss shifts all later markers. One straight line takes a small shift for drift, and a shift of 40 ms lays
each code on the one that shared its flip. So every marker is matched anew, with an offset that may jump.
"""

import numpy as np

from affectrig.recording import Samples, Times
from affectrig_analysis.alignment.matching import DRIFT, Fit, densest, nearest

REACH_SECONDS = 0.1
"""A larger shift is beyond any one line, and is placed by itself."""
LEAST_MATCHES = 8
MATCH_GAIN, JUMP_COST, SURE_MARGIN = 4.5, 12.0, 3.5
"""In log likelihood. A jump takes three markers that agree on it, and two are enough to raise a doubt."""


def follow_steps(fit: Fit, theirs: Times, ours: Times, resolution: float) -> list[Fit]:
    """A line for each stretch between losses, all of one slope. A marker that could be on either side is in none."""
    if len(fit) < 2 * LEAST_MATCHES:
        return [fit]
    noise = max(1.4826 * float(np.median(np.abs(np.diff(fit.residuals)))) / np.sqrt(2), resolution / np.sqrt(12), 5e-4)
    least_step = max(1.25 * max(resolution, 0.002), 2 * noise)
    lag = len(fit) // 6
    slope = float(np.median((fit.ours[lag:] - fit.ours[:-lag]) / (fit.theirs[lag:] - fit.theirs[:-lag])))
    fits = [fit]
    for _ in range(2):  # the second time with the slope that the first gave
        line = slope * theirs + np.median(fit.ours - slope * fit.theirs)
        shifts, sure = _likeliest_shifts(line, ours, noise, least_step)
        partners = nearest(line + shifts, ours)
        matched = sure & (np.abs(ours[partners] - line - shifts) < 3 * noise)
        first, last = densest(np.isin(np.arange(len(ours)), partners[matched]))
        kept = np.flatnonzero(matched & (partners >= first) & (partners <= last))
        jumps = np.flatnonzero(np.abs(np.diff(shifts[kept])) >= least_step) + 1
        stretches = [part for part in np.split(kept, jumps) if len(part) >= LEAST_MATCHES]
        if not stretches:
            return []
        # After a pause as long as one step of a trial, some of each trial's markers fall on others.
        least_share = 0.75 * _share(max(stretches, key=len))
        parts = [(theirs[part], ours[partners[part]]) for part in stretches if _share(part) >= least_share]
        fits = _parallel_lines(parts, noise)
        slope = fits[0].slope
    return fits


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
