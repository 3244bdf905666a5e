"""Follows a microphone's level, for the console and for the alarms on silence and clipping."""

from collections import deque
from typing import NamedTuple

import numpy as np

from affectrig_hardware.messages import SignalPreview
from affectrig_hardware.sources.audio_input import SoundBlock

DEAD_DB, QUIET_DB = -85, -55
"""No working microphone in a room is below the first level, and no usable speech is below the second."""
DEAD_SECONDS, QUIET_SECONDS = 2, 8
"""How much of the time for speaking may pass below each level."""
FULL_SCALE = 32768
CLIPPED = 0.99 * FULL_SCALE
RECENT_SECONDS = 3
CLIPPED_WHILE_SPEAKING_SECONDS, CLIPPED_OTHERWISE_SECONDS = 0.1, 1.5
"""A startle probe or a loud film may clip at other times, and that does no harm."""


class _Level(NamedTuple):
    time: float
    seconds: float
    db: float
    is_clipped: bool
    is_speaking: bool


class LevelMonitor:
    """Measures the level of each block of sound, and how long the microphone has been silent."""

    def __init__(self, device: str):
        self._device = device
        self._recent: deque[_Level] = deque()
        self._unshown: list[_Level] = []
        self._dead_seconds = self._quiet_seconds = 0.0
        self._has_heard = False

    def add(self, block: SoundBlock, rate: int, is_speaking: bool) -> None:
        samples, seconds = block.samples.astype(float), len(block.samples) / rate
        db = 20 * np.log10(max(samples.std() / FULL_SCALE, 1e-5))
        self._recent.append(_Level(block.time, seconds, db, np.abs(samples).max() >= CLIPPED, is_speaking))
        self._unshown.append(self._recent[-1])
        while self._recent[0].time < block.time - RECENT_SECONDS:
            self._recent.popleft()
        # Some microphones suppress the room's noise altogether. Silence then only counts while speech is due.
        self._has_heard |= db > DEAD_DB
        self._dead_seconds = 0 if db > DEAD_DB else self._dead_seconds + seconds * (is_speaking or not self._has_heard)
        self._quiet_seconds = 0 if db > QUIET_DB else self._quiet_seconds + seconds * is_speaking

    @property
    def level_db(self) -> float | None:
        """The highest level of the last half second, in dBFS."""
        return max((level.db for level in self._recent if level.time > self._recent[-1].time - 0.5), default=None)

    def problems(self) -> dict[str, str]:
        """Return the text of each active alarm, by its subject."""
        found, clipped = {}, [level for level in self._recent if level.is_clipped]
        if self._dead_seconds > DEAD_SECONDS / (1 if self._has_heard else 2):
            found["silence"] = "the microphone is silent. Check that it is plugged in and not muted, and speak into it"
        elif self._quiet_seconds > QUIET_SECONDS:
            found["silence"] = "no speech is heard. Move the microphone closer or raise its gain, and speak into it"
        if (
            sum(level.seconds for level in clipped if level.is_speaking) > CLIPPED_WHILE_SPEAKING_SECONDS
            or sum(level.seconds for level in clipped) > CLIPPED_OTHERWISE_SECONDS
        ):
            found["clipping"] = "the sound is clipping. Lower the microphone's gain"
        return {f"{self._device}/{subject}": text for subject, text in found.items()}

    def preview(self) -> SignalPreview | None:
        """Return the levels since the last call, for the console's trace."""
        levels, self._unshown = self._unshown, []
        times, values = np.array([level.time for level in levels]), np.array([[level.db] for level in levels])
        return SignalPreview(self._device, ["level"], ["dB"], times, values, values) if levels else None
