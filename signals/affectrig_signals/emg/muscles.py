"""The EMG channels of a run, and their rectified amplitude in any time window."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from weakref import WeakKeyDictionary

import numpy as np

from affectrig.data import quality
from affectrig.data.channels import Channel
from affectrig.data.recording import Recording, Samples, Times
from affectrig.data.scorability import unscorable_channels
from affectrig_signals.emg.filtering import BAND_HZ, Band, Lines, find_line_noise, rectified
from affectrig_signals.faults import channel_faults
from affectrig_signals.windows import Window, samples_in_window, window_slice

MARGIN_SECONDS = 1.5
"""So much signal is filtered on either side of a window, for the filters to settle in."""


@dataclass
class _ChannelCache:
    """Lets the search for movement, the features and the named measures share their work on one channel."""

    lines: Lines = ()
    latest: dict[Band, tuple[Window, Times, Samples]] = field(default_factory=dict)


_caches: WeakKeyDictionary[Recording, dict[tuple[int, float], _ChannelCache]] = WeakKeyDictionary()
_faults: WeakKeyDictionary[Recording, dict[tuple[int, float, float], str | None]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Muscle:
    """One channel of raw or already rectified EMG."""

    name: str
    recording: Recording
    column: int

    @property
    def channel(self) -> Channel:
        return self.recording.channels[self.column]

    @property
    def unscorable(self) -> str | None:
        """Why the channel cannot be used anywhere in the recording, or None if it can."""
        return unscorable_channels([self.channel], self.recording.rate).get(0)

    def line_noise(self, mains_hz: float) -> Lines:
        """The frequencies that are notched in this channel."""
        cache = self._cache(mains_hz)
        if not cache.lines:
            cache.lines = find_line_noise(self.recording.samples[:, self.column], self.recording.rate, mains_hz)
        return cache.lines

    def fault(self, start: float, end: float) -> str | None:
        """Why the channel cannot be used between these times, or None if it can."""
        known = _faults.setdefault(self.recording, {})
        if (key := (self.column, start, end)) not in known:
            known[key] = channel_faults(self.recording, [self.column], start, end)[self.column] or (
                "the signal is saturated" if self._is_saturated_at_an_edge(start, end) else None
            )
        return known[key]

    def amplitude_around(self, window: Window, mains_hz: float, band: Band = BAND_HZ) -> tuple[Times, Samples]:
        """The rectified signal in the channel's unit, in a window without faults and in its faultless margins."""
        latest = self._cache(mains_hz).latest
        if band in latest and latest[band][0] == window:
            return latest[band][1:]
        (start, end), recording, segment = window, self.recording, self.recording.segment_over(*window)
        assert segment
        # A saturated margin would make the filter ring into the window, so the filter does without it.
        before = max(start - MARGIN_SECONDS, recording.times[segment.start])
        after = min(end + MARGIN_SECONDS, recording.times[segment.stop - 1] + 1 / recording.rate)
        first = start if self.fault(before, min(start + 1, end)) else before
        last = end if self.fault(max(end - 1, start), after) else after
        part = samples_in_window(recording, segment, (first, last))
        values = recording.samples[part, self.column].astype(float)
        if self.channel.kind == "emg":
            can_filter = len(values) > 1
            values = (
                rectified(values, recording.rate, self.line_noise(mains_hz), band) if can_filter else values * np.nan
            )
        latest[band] = window, recording.times[part], values
        return latest[band][1:]

    def amplitude(self, window: Window, mains_hz: float, band: Band = BAND_HZ) -> tuple[Times, Samples]:
        """The rectified signal in a window without faults. A wider window that was just filtered is reused."""
        latest = self._cache(mains_hz).latest
        start, end = latest[band][0] if band in latest else window
        wider = (start, end) if start <= window[0] and window[1] <= end else window
        times, values = self.amplitude_around(wider, mains_hz, band)
        return times[part := window_slice(times, window)], values[part]

    def mean_amplitudes(
        self, windows: list[Window], mains_hz: float, ignored: Callable[[Window, Times], Samples] | None = None
    ) -> list[float]:
        """The mean amplitude in consecutive windows without faults, or NaN for one that holds no sample.

        `ignored` takes a window and its samples' times, and returns a mask of those to leave out.
        """
        times, values = self.amplitude_around((windows[0][0], windows[-1][1]), mains_hz)
        means = []
        for window in windows:
            inside = window_slice(times, window)
            piece = values[inside][~ignored(window, times[inside])] if ignored else values[inside]
            means.append(float(piece.mean()) if len(piece) else math.nan)
        return means

    def _cache(self, mains_hz: float) -> _ChannelCache:
        return _caches.setdefault(self.recording, {}).setdefault((self.column, mains_hz), _ChannelCache())

    def _is_saturated_at_an_edge(self, start: float, end: float) -> bool:
        """Saturation may reach too few samples into the window to be detected there, and still make the filter ring."""
        recording, segment = self.recording, self.recording.segment_over(start, end)
        assert segment
        part, length = samples_in_window(recording, segment, (start, end)), quality.window_length(recording.rate)
        values = recording.samples[:, self.column]
        before, after = values[max(part.start - length, segment.start) : part.start], values[part.stop : segment.stop]
        return any(
            np.sum(outside[:, None] == edge) >= quality.AT_RAIL * len(outside)
            and quality.fault(outside, self.channel, recording.rate)
            for outside, edge in ((before, values[part][:1]), (after[:length], values[part][-1:]))
        )


def muscles(recordings: list[Recording]) -> list[Muscle]:
    """Every EMG channel. Where two devices use the same name, each gets its device's name as a prefix."""
    found = [
        Muscle(channel.name, recording, column)
        for recording in recordings
        for column, channel in enumerate(recording.channels)
        if channel.kind in ("emg", "emg-envelope")
    ]
    devices = Counter(name for name, _ in {(muscle.name, muscle.recording.device) for muscle in found})
    return [m if devices[m.name] == 1 else replace(m, name=f"{m.recording.device}_{m.name}") for m in found]


def facial_muscles(names: list[str]) -> list[str]:
    """The names that stand for the corrugator and the zygomaticus, or all names unless both are among them."""
    found = [[name for name in names if part in name.casefold()] for part in ("cor", "zyg")]
    return [name for name in names if not all(found) or any(name in matches for matches in found)]
