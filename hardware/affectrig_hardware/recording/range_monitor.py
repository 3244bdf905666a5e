"""Watches whether a stream's values are plausible in their unit, so that a wrong one is found before the session."""

from collections import deque

import numpy as np

from affectrig.data import quality
from affectrig.data.plausibility import implausible_amplitudes
from affectrig.data.recording import Recording, Samples
from affectrig.io.formats.xdf_layout import StreamHeader

EVERY_SECONDS, WHILE_IN_DOUBT_SECONDS = 5.0, 0.5
LEAST_SAMPLES = 30
RESPIRATION_SECONDS = 35
MOST_VALUES = 500_000


class RangeMonitor:
    """For one connection."""

    def __init__(self, header: StreamHeader):
        self._header = header
        self._recent: deque[Samples] = deque()
        self._count = 0
        self._due = 0.0
        self._suspect: set[str] = set()
        self.doubts: dict[str, str] = {}
        """By kind. Each was found twice in a row, so that one jolt of the electrodes raises no alarm."""

    def add(self, values: Samples, rate: float, now: float) -> None:
        channels = self._header.channels
        least = max(quality.window_length(rate), LEAST_SAMPLES)
        has_belt = any(channel.kind == "resp" for channel in channels)
        wanted = max(least, min(round(RESPIRATION_SECONDS * rate), MOST_VALUES // len(channels))) if has_belt else least
        self._recent.append(values)
        self._count += len(values)
        while self._count - len(self._recent[0]) >= wanted:
            self._count -= len(self._recent.popleft())
        if now < self._due or self._count < least or not rate:
            return
        samples = np.concatenate(self._recent)
        recording = Recording("", np.arange(len(samples)) / rate, samples, list(channels), rate, [slice(len(samples))])
        found = implausible_amplitudes(recording)
        self.doubts = {kind: doubt for kind, doubt in found.items() if kind in self._suspect}
        self._suspect = set(found)
        self._due = now + (WHILE_IN_DOUBT_SECONDS if found else EVERY_SECONDS)
