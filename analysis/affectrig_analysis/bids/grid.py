"""Lays a recording's segments on one regular grid of samples, as BIDS's formats need."""

from dataclasses import dataclass

import numpy as np

from affectrig.data.recording import Recording, Samples, Times

LONGEST_PADDING_SECONDS = 60.0
"""After a longer gap, a new file begins."""


@dataclass(frozen=True)
class Grid:
    rate: float
    values: Samples
    """The recorded samples, unchanged. A gap repeats the sample before it."""
    times: Times
    positions: Times
    """Each recorded sample's time on the run's clock, and its place in `values`."""
    padding: list[tuple[int, int]]
    """Where made-up samples begin, and how many there are."""

    def seconds(self, time: float) -> float:
        """From the run's clock to the file's, by way of the samples, so that no drift lies between them."""
        beyond = time - min(max(time, self.times[0]), self.times[-1])
        return float(np.interp(time, self.times, self.positions) / self.rate + beyond)

    def covers(self, start: float, end: float) -> bool:
        return bool(start <= self.times[-1] and end >= self.times[0])


def grids(recording: Recording, columns: list[int]) -> list[Grid]:
    groups: list[list[slice]] = []
    for segment in recording.segments:
        gap = recording.times[segment.start] - recording.times[groups[-1][-1].stop - 1] if groups else np.inf
        if -1 < gap <= LONGEST_PADDING_SECONDS:
            groups[-1].append(segment)
        else:
            groups.append([segment])
    return [_grid(recording, columns, group) for group in groups if group[-1].stop - group[0].start > 1]


def _grid(recording: Recording, columns: list[int], segments: list[slice]) -> Grid:
    part = slice(segments[0].start, segments[-1].stop)
    times, repeats = np.maximum.accumulate(recording.times[part]), np.ones(part.stop - part.start, int)
    for segment in segments[1:]:
        before = segment.start - part.start - 1
        # At least one, so that every break is marked.
        repeats[before] = max(round((times[before + 1] - times[before]) * recording.rate), 2)
    positions = np.cumsum(repeats) - repeats
    padding = [(int(positions[i]) + 1, int(repeats[i]) - 1) for i in np.flatnonzero(repeats > 1)]
    values = np.repeat(recording.samples[part][:, columns].astype(float), repeats, axis=0)
    # None of the formats can hold a missing number, so such samples are marked like a gap.
    absent = ~np.isfinite(values)
    edges = np.flatnonzero(np.diff(absent.any(axis=1), prepend=False, append=False)).reshape(-1, 2)
    padding += [(int(start), int(stop - start)) for start, stop in edges]
    values[absent] = 0
    return Grid(float(f"{recording.rate:.9g}"), values, times, positions.astype(float), sorted(padding))
