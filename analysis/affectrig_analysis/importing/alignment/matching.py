"""Fits a clock offset and drift to two lists of marker times, either of which may have missing and extra markers.

Only the times are compared, so masked codes and bare pulses work as well as full codes. Short seed sequences from the
file vote for candidate offsets, and each candidate is then extended outwards by robust linear regression.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from affectrig.data.recording import Times
from affectrig.data.timeline import Indices

MAX_DRIFT = 1e-3
"""The largest expected relative difference between the rates of two clocks."""
SEED_LENGTH = 14
SEEDS = 12
OFFSETS_PER_SEED = 4
MISS_COST = 0.35
"""The penalty for an unmatched marker, relative to a gain of 1 for a matched one."""


@dataclass(frozen=True)
class ClockFit:
    """A linear map from the file's clock to the run's: `run time = offset + slope × file time`.

    `file_times` and `run_times` are the matched pairs of markers, and the length of a fit is their number.
    """

    offset: float
    slope: float
    slope_error: float
    file_times: Times
    run_times: Times

    def __len__(self) -> int:
        return len(self.file_times)

    @property
    def residuals(self) -> Times:
        return self.to_run_clock(self.file_times) - self.run_times

    def to_run_clock(self, file_times: Times) -> Times:
        return self.offset + self.slope * file_times

    def to_file_clock(self, run_times: Times) -> Times:
        return (run_times - self.offset) / self.slope

    def agrees_with(self, file_time: float, run_time: float, tolerance: float) -> bool:
        return abs(self.offset + self.slope * file_time - run_time) < tolerance


def fit_line(file_times: Times, run_times: Times, noise: float) -> ClockFit:
    return fit_parallel_lines([(file_times, run_times)], noise)[0]


def fit_parallel_lines(parts: list[tuple[Times, Times]], noise: float) -> list[ClockFit]:
    """Fit one slope to all sections of matched times by least squares, and a separate offset to each.

    The slope is shrunk towards 1, which matters for short spans.
    """
    centred = np.concatenate([file_times - file_times.mean() for file_times, _ in parts])
    differences = [run_times - file_times for file_times, run_times in parts]
    offsets = np.concatenate([difference - difference.mean() for difference in differences])
    weight = float(centred @ centred) + (noise / MAX_DRIFT) ** 2
    drift, slope_error = float(centred @ offsets) / weight, noise / float(np.sqrt(weight))
    return [
        ClockFit(float(difference.mean() - drift * file_times.mean()), 1 + drift, slope_error, file_times, run_times)
        for (file_times, run_times), difference in zip(parts, differences, strict=True)
    ]


def nearest(times: Times, among: Times) -> Indices:
    """Return, for each time, the index of the nearest value in the sorted array `among`."""
    after = np.clip(np.searchsorted(among, times), 0, len(among) - 1)
    before = np.maximum(after - 1, 0)
    return np.where(np.abs(among[before] - times) <= np.abs(among[after] - times), before, after)


def find_fits(file_times: Times, run_times: Times, tolerance: float, resolution: float) -> list[ClockFit]:
    """Return every distinct fit that was found, in descending order of the number of matches."""
    if len(file_times) < 3 or len(run_times) < 3:
        return []
    fits: list[ClockFit] = []
    for seed in _seeds(file_times):
        centre, seed_span = float(np.median(seed)), float(np.ptp(seed))
        width = 2 * tolerance + MAX_DRIFT * seed_span
        for offset in _likely_offsets(seed, run_times, width):
            if any(fit.agrees_with(centre, centre + offset, width) for fit in fits):
                continue
            start = ClockFit(offset, 1.0, MAX_DRIFT / 3, seed, seed + offset)
            fit = _grow(start, file_times, run_times, tolerance, resolution)
            if fit is not None:
                fits.append(fit)
    distinct: list[ClockFit] = []
    for fit in sorted(fits, key=len, reverse=True):
        middle = len(fit) // 2
        if not any(
            better.agrees_with(fit.file_times[middle], fit.run_times[middle], 1.5 * tolerance) for better in distinct
        ):
            distinct.append(fit)
    return distinct


def _seeds(file_times: Times) -> list[Times]:
    """Return sequences of markers that are short enough for drift not to matter.

    Some are the densest bursts, which are likely to be pulse patterns. The others are spread evenly over the file.
    """
    length = min(SEED_LENGTH, len(file_times))
    burst = min(8, length)
    starts: list[int] = []
    for start in np.argsort(file_times[burst - 1 :] - file_times[: len(file_times) - burst + 1])[: SEEDS * SEED_LENGTH]:
        if len(starts) < SEEDS // 2 and all(abs(start - other) >= length for other in starts):
            starts.append(int(start))
    spread = np.unique(np.linspace(0, len(file_times) - length, SEEDS).astype(int))
    return [file_times[start : start + burst] for start in starts] + [
        file_times[start : start + length] for start in spread
    ]


def _likely_offsets(seed: Times, run_times: Times, width: float) -> list[float]:
    """Return the offsets at which the most markers of the seed fall within `width` of a marker of the run."""
    offsets = np.sort((run_times[:, None] - seed).ravel())
    ends = np.searchsorted(offsets, offsets + width)
    votes = ends - np.arange(len(offsets))
    likely = []
    for _ in range(OFFSETS_PER_SEED):
        best = int(votes.argmax())
        if votes[best] < 3:
            break
        likely.append(float(np.median(offsets[best : ends[best]])))
        votes[np.abs(offsets - offsets[best]) < width] = 0
    return likely


def _grow(fit: ClockFit, file_times: Times, run_times: Times, tolerance: float, resolution: float) -> ClockFit | None:
    """Extend a seed's fit over all markers, doubling its radius at each step. Return None if too few match."""
    centre, radius = float(np.median(fit.file_times)), float(np.ptp(fit.file_times)) + 1
    distance = np.abs(file_times - centre)
    while True:
        inside = distance <= radius
        pairs = _pairs(fit, file_times[inside], run_times, tolerance + 3 * fit.slope_error * distance[inside])
        if len(pairs[0]) < 3:
            return None
        fit = _robust_fit(*pairs, resolution)
        if inside.all():
            break
        radius *= 2
    matched_file, matched_run = _pairs(fit, file_times, run_times, np.full(len(file_times), tolerance))
    if len(matched_run) < 3:
        return None
    first, last = densest(np.isin(run_times, matched_run))
    core = (matched_run >= run_times[first]) & (matched_run <= run_times[last])
    return _robust_fit(matched_file[core], matched_run[core], resolution) if core.sum() >= 3 else None


def _pairs(fit: ClockFit, file_times: Times, run_times: Times, allowance: Times) -> tuple[Times, Times]:
    """Pair each of the file's markers with the run's nearest marker, if that is within its allowance."""
    predicted = fit.to_run_clock(file_times)
    partners = nearest(predicted, run_times)
    errors = np.abs(run_times[partners] - predicted)
    close = np.flatnonzero(errors <= allowance)
    close = close[np.argsort(errors[close], kind="stable")]
    kept = close[np.unique(partners[close], return_index=True)[1]]  # the closest for each of the run's markers
    return file_times[kept], run_times[partners[kept]]


def _robust_fit(file_times: Times, run_times: Times, resolution: float) -> ClockFit:
    """Fit a line after rejecting outliers, which are pairs that matched by chance."""
    floor = resolution / np.sqrt(12) + 0.0003
    fit, noise = fit_line(file_times, run_times, floor), floor
    for _ in range(3):
        residuals = fit.to_run_clock(file_times) - run_times
        errors = np.abs(residuals - np.median(residuals))
        noise = max(1.4826 * float(np.median(errors)), floor)
        fit = fit_line(file_times[errors <= 4 * noise], run_times[errors <= 4 * noise], noise)
    return fit


def densest(matched: NDArray[np.bool_]) -> tuple[int, int]:
    """Return the first and last index of the section in which markers match consistently.

    Beyond an unmarked pause in the recording, markers match only by chance.
    """
    totals = np.concatenate([[0], np.cumsum(np.where(matched, 1, -MISS_COST))])
    last = int((totals - np.minimum.accumulate(totals)).argmax())
    return int(totals[: last + 1].argmin()), last - 1
