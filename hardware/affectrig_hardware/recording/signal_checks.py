"""Online checks of a stream's samples: lost samples, implausible amplitudes and poor electrode contact."""

from collections import deque

import numpy as np

from affectrig.data import quality
from affectrig.data.packet_counter import skipped_samples
from affectrig.data.plausibility import implausible_amplitudes
from affectrig.data.quality import is_watched
from affectrig.data.recording import Recording, Samples
from affectrig.io.formats.xdf_layout import StreamHeader
from affectrig_hardware.messages import Chunk

MIN_LOSS_SECONDS = 0.03
"""Shorter losses cannot be told from timestamp jitter online. Scoring still finds them."""
MIN_FRAME_LOSS_SECONDS = 0.5
"""In a stream with no nominal rate, such as a camera's, a longer interval counts as a loss."""

RANGE_CHECK_SECONDS, RANGE_RECHECK_SECONDS = 5.0, 0.5
MIN_RANGE_SAMPLES = 30
RESPIRATION_SECONDS = 35
MAX_BUFFERED_VALUES = 500_000

HUM_MICROVOLTS = 20.0
"""Line noise above this amplitude suggests a loose electrode."""
GOOD_CONTACT = 3
"""The lowest acceptable value on Emotiv's contact quality scale, which runs from 0 to 4."""


class LossDetector:
    """Detects lost samples in one connection, from its packet counter and its timestamps.

    As in scoring, a jump in the timestamps counts as a loss only if the stream stays late afterwards.
    """

    def __init__(self) -> None:
        self._times = np.zeros(0)
        self._checked = 0
        self._counts = np.zeros(0)

    def add(self, chunk: Chunk) -> float:
        """Take the next chunk, and return the duration in seconds of any loss that it confirms, or else 0."""
        self._times = np.concatenate([self._times, chunk.times])
        rate = chunk.header.rate
        if not rate:
            longest = float(np.diff(self._times).max(initial=0))
            self._times = self._times[-1:]
            return longest if longest > MIN_FRAME_LOSS_SECONDS else 0.0
        return max(self._by_counter(chunk) / rate, self._by_times(rate))

    def _by_times(self, rate: float) -> float:
        """Compare the stream's lateness in the second before and the second after each jump in its timestamps."""
        window, threshold = max(round(rate), 2), max(0.6 / rate, MIN_LOSS_SECONDS)
        times, end, lost = self._times, len(self._times) - window, 0.0
        if end <= self._checked:
            return 0.0
        jumps = np.diff(times[self._checked : end + 1]) - 1 / rate
        is_jump = jumps > threshold
        for index, jump in zip(np.flatnonzero(is_jump) + self._checked + 1, jumps[is_jump], strict=True):
            lateness = times - np.arange(len(times)) / rate
            shift = float(lateness[index : index + window].min() - lateness[max(index - window, 0) : index].min())
            if index >= window // 2 and shift > max(threshold, 0.3 * jump):
                lost = max(lost, shift)
        dropped = max(end - window, 0)
        self._times, self._checked = times[dropped:], end - dropped
        return lost

    def _by_counter(self, chunk: Chunk) -> int:
        """Count the samples that the packet counter skipped in the latest chunk."""
        column = next((i for i, channel in enumerate(chunk.header.channels) if channel.is_counter), None)
        if column is None:
            return 0
        self._counts = np.concatenate([self._counts[-300:], chunk.values[:, column]])
        if len(self._counts) <= 21:
            return 0
        # A loss across the point where the counter wraps around is left to the timestamp check.
        return int(skipped_samples(self._counts)[len(self._counts) - len(chunk.times) :].sum())


class RangeMonitor:
    """Checks that one connection's amplitudes are plausible, so that a wrong unit is found before the session."""

    def __init__(self, header: StreamHeader):
        self._header = header
        self._recent: deque[Samples] = deque()
        self._count = 0
        self._next_check = 0.0
        self._suspect: set[str] = set()
        self.warnings: dict[str, str] = {}
        """Warnings by channel kind. Only those found twice in a row are kept, so a brief artifact raises no alarm."""

    def add(self, values: Samples, rate: float, now: float) -> None:
        """Take the next samples, and check the amplitudes again if a check is due."""
        channels = self._header.channels
        minimum = max(quality.window_length(rate), MIN_RANGE_SAMPLES)
        to_keep = minimum
        if any(channel.kind == "resp" for channel in channels):
            to_keep = max(minimum, min(round(RESPIRATION_SECONDS * rate), MAX_BUFFERED_VALUES // len(channels)))
        self._recent.append(values)
        self._count += len(values)
        while self._count - len(self._recent[0]) >= to_keep:
            self._count -= len(self._recent.popleft())
        if now < self._next_check or self._count < minimum or not rate:
            return
        samples = np.concatenate(self._recent)
        recording = Recording("", np.arange(len(samples)) / rate, samples, list(channels), rate, [slice(len(samples))])
        found = implausible_amplitudes(recording)
        self.warnings = {kind: warning for kind, warning in found.items() if kind in self._suspect}
        self._suspect = set(found)
        self._next_check = now + (RANGE_RECHECK_SECONDS if found else RANGE_CHECK_SECONDS)


def contact_quality(header: StreamHeader, window: Samples, rate: float, mains_hz: float) -> dict[str, str]:
    """Describe each electrode's contact from the latest samples (channels × samples). A good one gets no text."""
    pairs = list(zip(header.channels, window, strict=True))
    if header.name.endswith("Contact-Quality"):
        rated = [
            (channel.name, values[-1])
            for channel, values in pairs
            if channel.name[:1].isupper() and len(channel.name) < 5
        ]
        return {name: "poor contact" if rating < GOOD_CONTACT else "" for name, rating in rated}
    wave = np.exp(2j * np.pi * mains_hz * np.arange(window.shape[1]) / rate) if rate > 2.1 * mains_hz else 0
    line_noise = {
        channel.name: 2 * abs(np.mean((values - values.mean()) * wave)) * (channel.microvolts or 0)
        for channel, values in pairs
        if is_watched(channel)
    }
    return {name: "hum" if microvolts > HUM_MICROVOLTS else "" for name, microvolts in line_noise.items()}
