"""Notices lost samples while they are lost, so that a flaky link does not spoil a whole session unseen."""

import numpy as np

from affectrig.data.packet_counter import skipped_samples
from affectrig_hardware.messages import Chunk

LEAST_SECONDS = 0.03
"""Shorter losses cannot be told from jitter at once. Scoring still finds them."""
LEAST_FRAME_SECONDS = 0.5


class LossDetector:
    """For one connection. Like scoring, it takes a jump in time for a loss only if the stream stays late."""

    def __init__(self) -> None:
        self._times = np.zeros(0)
        self._judged = 0
        self._counts = np.zeros(0)

    def add(self, chunk: Chunk) -> float:
        """The seconds of signal that are now known to be lost; 0 if none."""
        self._times = np.concatenate([self._times, chunk.times])
        rate = chunk.header.rate
        if not rate:
            longest = float(np.diff(self._times).max(initial=0))
            self._times = self._times[-1:]
            return longest if longest > LEAST_FRAME_SECONDS else 0.0
        return max(self._by_counter(chunk) / rate, self._by_times(rate))

    def _by_times(self, rate: float) -> float:
        second, least = max(round(rate), 2), max(0.6 / rate, LEAST_SECONDS)
        times, end, lost = self._times, len(self._times) - second, 0.0
        if end <= self._judged:
            return 0.0
        jumps = np.diff(times[self._judged : end + 1]) - 1 / rate
        for index, jump in zip(np.flatnonzero(jumps > least) + self._judged + 1, jumps[jumps > least], strict=True):
            lateness = times - np.arange(len(times)) / rate
            shift = float(lateness[index : index + second].min() - lateness[max(index - second, 0) : index].min())
            if index >= second // 2 and shift > max(least, 0.3 * jump):
                lost = max(lost, shift)
        dropped = max(end - second, 0)
        self._times, self._judged = times[dropped:], end - dropped
        return lost

    def _by_counter(self, chunk: Chunk) -> int:
        column = next((i for i, channel in enumerate(chunk.header.channels) if channel.is_counter), None)
        if column is None:
            return 0
        self._counts = np.concatenate([self._counts[-300:], chunk.values[:, column]])
        if len(self._counts) <= 21:
            return 0
        # A loss across the point where the counter starts over is left to the timestamps.
        return int(skipped_samples(self._counts)[len(self._counts) - len(chunk.times) :].sum())
