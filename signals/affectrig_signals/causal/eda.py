"""Causal features of skin conductance."""

from collections.abc import Sequence

import numpy as np

from affectrig.data.channels import Channel
from affectrig.data.recording import Samples
from affectrig_signals.causal.transform import WindowTransform, logarithm

LARGEST_CHANGE = 0.3
"""Skin cannot lose this much of its log conductance within a second, so the electrode must have moved."""


class EdaTransform(WindowTransform):
    description = "The log of the mean skin conductance over 1 s, and its rise from the second before."
    window_seconds = 2.0

    def __init__(self, channels: Sequence[Channel], rate: float, mains_hz: float):
        super().__init__(channels, rate, mains_hz)
        self.names = [f"{channel.name.casefold()}_{what}" for what in ("level", "rise") for channel in channels]
        self._signs = np.array([-1 if channel.is_resistance else 1 for channel in channels])

    def _filter(self, values: Samples) -> Samples:
        return values

    def _measure(self, windows: Samples, is_intact: Samples) -> Samples:
        before, level = (self._signs * logarithm(half.mean(axis=2)) for half in np.array_split(windows, 2, axis=2))
        is_good = (is_intact & (level - before > -LARGEST_CHANGE)).all(axis=1, keepdims=True)
        return np.where(is_good, np.hstack([level, np.maximum(level - before, 0)]), np.nan)
