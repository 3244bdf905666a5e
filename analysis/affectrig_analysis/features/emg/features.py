"""A muscle's channel, and its amplitude over any stretch of time."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from affectrig.data import quality
from affectrig.data.channels import Channel
from affectrig.data.recording import Recording, Samples, Times
from affectrig.data.scorability import unscorable_channels
from affectrig_analysis.features.emg.envelope import Hum, hum_in, rectified
from affectrig_analysis.features.usability import channel_faults

MARGIN_SECONDS = 1.5
"""Signal on either side of a trial, in which the filters settle."""
_ROUNDING = 1e-7

Window = tuple[float, float]


@dataclass(frozen=True)
class Muscle:
    name: str
    recording: Recording
    column: int
    _hums: dict[float, Hum] = field(default_factory=dict)
    _latest: dict[Window, tuple[Times, Samples]] = field(default_factory=dict)
    """A trial is filtered once, for finding movement and for its response."""

    @property
    def channel(self) -> Channel:
        return self.recording.channels[self.column]

    @property
    def unscorable(self) -> str:
        return unscorable_channels([self.channel], self.recording.rate).get(0, "")

    def hum(self, mains_hz: float) -> Hum:
        if mains_hz not in self._hums:
            self._hums[mains_hz] = hum_in(self.recording.samples[:, self.column], self.recording.rate, mains_hz)
        return self._hums[mains_hz]

    def fault(self, start: float, end: float) -> str:
        if fault := channel_faults(self.recording, [self.column], start, end)[self.column]:
            return fault
        return "the signal is saturated" * self._rail_reaches_in(start, end)

    def _rail_reaches_in(self, start: float, end: float) -> bool:
        """Too few of its samples may lie inside to show there, and yet ring through the filter."""
        recording, segment = self.recording, self.recording.segment_over(start, end)
        assert segment
        part, length = recording.between(start, end, segment), quality.window_length(recording.rate)
        values = recording.samples[:, self.column]
        before, after = values[max(part.start - length, segment.start) : part.start], values[part.stop : segment.stop]
        for outside, edge in ((before, values[part][:1]), (after[:length], values[part][-1:])):
            if (
                quality.fault(outside, self.channel, recording.rate)
                and np.isin(outside, edge).mean() >= quality.AT_RAIL
            ):
                return True
        return False

    def amplitude(self, start: float, end: float, mains_hz: float) -> tuple[Times, Samples]:
        """The rectified signal of a stretch within one segment, with what margins it can have."""
        if (start, end) in self._latest:
            return self._latest[start, end]
        recording, segment = self.recording, self.recording.segment_over(start, end)
        assert segment
        # A saturated neighbourhood would ring into the trial, so then the filter does without it.
        before = max(start - MARGIN_SECONDS, recording.times[segment.start])
        after = min(end + MARGIN_SECONDS, recording.times[segment.stop - 1] + 1 / recording.rate)
        first = start if self.fault(before, min(start + 1, end)) else before
        last = end if self.fault(max(end - 1, start), after) else after
        part = recording.between(first, last, segment)
        values = recording.samples[part, self.column].astype(float)
        if self.channel.kind == "emg" and len(values) > 1:
            values = rectified(values, recording.rate, self.hum(mains_hz))
        self._latest.clear()
        return self._latest.setdefault((start, end), (recording.times[part], values))

    def mean_amplitudes(
        self, windows: list[Window], mains_hz: float, left_out: Callable[[Window, Times], Samples] | None = None
    ) -> list[float]:
        """In windows that follow each other within one segment. NaN for one that holds no sample."""
        times, values = self.amplitude(windows[0][0], windows[-1][1], mains_hz)
        means = []
        for window in windows:
            inside = slice(*np.searchsorted(times, np.subtract(window, _ROUNDING)))
            piece = values[inside][~left_out(window, times[inside])] if left_out else values[inside]
            means.append(float(piece.mean()) if len(piece) else math.nan)
        return means


def muscles(recordings: list[Recording]) -> list[Muscle]:
    found = [
        Muscle(channel.name, recording, column)
        for recording in recordings
        for column, channel in enumerate(recording.channels)
        if channel.kind in ("emg", "emg-envelope")
    ]
    # Two devices may name the same muscle.
    uses = Counter(name for name, _ in {(muscle.name, muscle.recording.device) for muscle in found})
    return [m if uses[m.name] == 1 else Muscle(f"{m.recording.device}_{m.name}", m.recording, m.column) for m in found]


def facial_muscles(names: list[str]) -> list[str]:
    """Corrugator and zygomaticus; unless both are found, all."""
    found = [[name for name in names if part in name.casefold()] for part in ("cor", "zyg")]
    return [name for name in names if not all(found) or any(name in matches for matches in found)]
