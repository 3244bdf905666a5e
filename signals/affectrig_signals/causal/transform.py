"""The base of all causal transforms, which keep their state from one chunk of samples to the next."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import signal

from affectrig.data import quality
from affectrig.data.channels import Channel
from affectrig.data.recording import Samples, Times
from affectrig_signals.causal import TICKS_A_SECOND

SLOW_TICKS = 50
"""Each feature also has a slow version: its mean over this many ticks, as far as it was known."""
SETTLING_SECONDS = 0.3
"""After a gap or a fault, the filters get this long before a window may begin."""
JITTER_SECONDS = 0.1
"""A longer hole in the timestamps is a gap."""
_VALUES_AT_ONCE = 4_000_000


class CausalFilter:
    """An IIR filter of samples × channels. It starts at rest, as each channel's first finite value is subtracted."""

    def __init__(self, *sections: Samples):
        self._sections = np.vstack(sections)
        self._state: Samples | None = None
        self._first: Samples | None = None

    def process(self, values: Samples) -> Samples:
        if self._state is None or self._first is None:
            self._state, self._first = np.zeros((len(self._sections), values.shape[1], 2)), values[0].copy()
        if not np.isfinite(changes := values - self._first).all():
            for column in np.flatnonzero(~np.isfinite(self._first)):
                self._first[column] = values[np.isfinite(values[:, column]).argmax(), column]
            changes = _finite(values - self._first)
        filtered, self._state = signal.sosfilt(self._sections, changes.T, zi=self._state)
        return np.asarray(filtered.T)


def butterworth(low: float | None, high: float | None, rate: float, order: int = 2) -> Samples:
    kind = "bandpass" if low and high else "highpass" if low else "lowpass"
    return np.asarray(signal.butter(order, (low, high) if low and high else low or high, kind, fs=rate, output="sos"))


def _finite(values: Samples) -> Samples:
    return np.where(np.isfinite(values), values, 0.0)


class Transform:
    """Turns one stream into features. A subclass sets `names` and `kept_samples`, and implements the two steps."""

    description = ""
    """What its features are, for the model's file."""
    names: list[str]
    kept_samples: int
    """How many samples before a tick it needs."""

    def __init__(self) -> None:
        self._parts: list[tuple[Times, Samples, Samples]] = []
        """The times, the raw and the filtered samples that are still needed."""
        self._recent: Samples | None = None
        self.next_tick: int | None = None

    @property
    def feature_names(self) -> list[str]:
        return [*self.names, *(f"{name}_slow" for name in self.names)]

    def process(self, times: Times, values: Samples) -> tuple[int, Samples]:
        """Take the next samples, and return the first of the ticks that they complete and ticks × features.

        A tick is complete once a sample at or after it has come, and uses the samples before it. A feature is NaN
        during a gap or an artifact.
        """
        if len(times):
            raw = np.asarray(values, float)  # it is filtered at once, so that little is left to do at the tick
            self._parts.append((times, raw, self._filter(raw)))
            if self.next_tick is None:
                self.next_tick = math.floor(times[0] * TICKS_A_SECOND) + 1
        first = self.next_tick or 0
        if not len(times) or (last := math.floor(times.max() * TICKS_A_SECOND)) < first:
            return first, np.empty((0, 2 * len(self.names)))
        times, raw, filtered = map(np.concatenate, zip(*self._parts, strict=True))
        times, ticks = np.maximum.accumulate(times), np.arange(first, last + 2)
        ends = (times * TICKS_A_SECOND).searchsorted(ticks)
        features = self._features(ticks[:-1] / TICKS_A_SECOND, ends[:-1], times, raw, filtered)
        start = max(int(ends[-1]) - self.kept_samples, 0)
        self._parts, self.next_tick = [(times[start:], raw[start:], filtered[start:])], last + 1
        return first, np.hstack([features, self._slow(features)])

    def _filter(self, values: Samples) -> Samples:
        """Process the next samples × channels, sample by sample."""
        raise NotImplementedError

    def _features(self, ticks: Times, ends: Samples, times: Times, raw: Samples, filtered: Samples) -> Samples:
        """Return ticks × features. `ends` counts the buffered samples that lie before each tick."""
        raise NotImplementedError

    def _slow(self, features: Samples) -> Samples:
        before = np.full((SLOW_TICKS - 1, features.shape[1]), np.nan) if self._recent is None else self._recent
        history = np.concatenate([before, features])
        self._recent = history[1 - SLOW_TICKS :]
        windows = history[np.arange(len(features))[:, None] + np.arange(SLOW_TICKS)]
        is_known = np.isfinite(windows)
        means = np.where(is_known, windows, 0).sum(axis=1) / np.maximum(is_known.sum(axis=1), 1)
        return np.where(np.isfinite(features), means, np.nan)


class WindowTransform(Transform):
    """A transform of a regularly sampled stream, whose features come from a window that ends at the tick."""

    window_seconds = 1.0

    def __init__(self, channels: Sequence[Channel], rate: float, mains_hz: float):
        super().__init__()
        self.channels, self.rate = list(channels), rate
        self.window_samples = max(round(self.window_seconds * rate), 1)
        self.kept_samples = max(self.window_samples + round(SETTLING_SECONDS * rate), quality.window_length(rate))

    def _measure(self, windows: Samples, is_intact: Samples) -> Samples:
        """Turn ticks × channels × samples into ticks × features. `is_intact` is ticks × the stream's channels."""
        raise NotImplementedError

    def _features(self, ticks: Times, ends: Samples, times: Times, raw: Samples, filtered: Samples) -> Samples:
        features, count = np.full((len(ticks), len(self.names)), np.nan), self.kept_samples
        starts = ends - count
        is_whole = (starts >= 0) & (ticks - times[np.maximum(starts, 0)] <= (count + 1) / self.rate + JITTER_SECONDS)
        usable, step = np.flatnonzero(is_whole), 1 + _VALUES_AT_ONCE // (count * raw.shape[1])
        for rows in (usable[first : first + step] for first in range(0, len(usable), step)):
            recorded = _windows(raw, ends[rows], count)
            faults = quality.faults(recorded.reshape(-1, count), self.channels * len(rows), self.rate)
            is_intact = np.reshape([fault is None for fault in faults], recorded.shape[:2])
            windows = _windows(filtered, ends[rows], self.window_samples)
            features[rows] = self._measure(windows, is_intact)
        return features


def _windows(values: Samples, ends: Samples, length: int) -> Samples:
    """Cut samples × channels into windows × channels × samples."""
    return np.array([values[end - length : end].T for end in ends.tolist()])


def logarithm(values: Samples) -> Samples:
    """The natural logarithm, which is NaN where a value is not above zero."""
    return np.asarray(np.log(np.where(values > 0, values, np.nan)))
