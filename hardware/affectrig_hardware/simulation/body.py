"""The parts that all simulated signals share: seeded noise, artifacts and responses to stimuli.

Each signal is a function of the sample number, so it is the same whether it is streamed live or written at once.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import fft

from affectrig.data.channels import Channel
from affectrig.data.recording import Samples, Times
from affectrig.io.formats.xdf_layout import StreamHeader
from affectrig_hardware.messages import Shown
from affectrig_hardware.simulation.feelings import LEVELS, Feelings, seeded

STIMULUS_EFFECT_SD = 0.06
"""The standard deviation of each stimulus's own effect on each channel, which is the same for all participants."""


class Body:
    """One simulated participant's physiology, which responds to the stimuli that they have been shown."""

    def __init__(self, feelings: Feelings, seconds: float = 120):
        """The participant's noise repeats after `seconds`."""
        self.feelings = feelings
        self.seconds = seconds
        self._shown: list[Shown] = []
        self._probes: list[float] = []
        self._visit_key = [feelings.visit] if feelings.visit > 1 else []

    def sees(self, shown: Shown) -> None:
        self._shown.append(shown)

    def hears(self, time: float) -> None:
        self._probes.append(time)

    def since_probes(self, times: Times, seconds: float) -> Iterator[tuple[slice, Times, float, np.random.Generator]]:
        """Yield, for the `seconds` after each probe: its slice of `times`, and the time since the probe.

        With them come the valence of the stimulus that was showing, times the effect size, and a random generator.
        """
        for number, probe in enumerate(self._probes):
            first, last = np.searchsorted(times, (probe, probe + seconds))
            if first < last:
                labels = (shown.label for shown in self._shown if 0 <= probe - shown.start < shown.seconds)
                valence = self.feelings.effect * LEVELS.get(next(labels, ""), 0)
                yield (
                    slice(first, last),
                    times[first:last] - probe,
                    valence,
                    self.rng("probe", number, *self._visit_key),
                )

    def rng(self, *keys: object) -> np.random.Generator:
        """Return a random generator that depends only on the seed, the participant and the keys."""
        return seeded(self.feelings.seed, self.feelings.person, *keys)

    def noise(self, name: str, rate: float, channels: int, shape: Callable[[Times], Times]) -> Samples:
        """Return noise of unit variance, as samples × channels, whose amplitude spectrum follows `shape`."""
        length = fft.next_fast_len(1024 * math.ceil(self.seconds * rate / 1024), real=True)
        white = self.rng(name, *self._visit_key).standard_normal((channels, length), dtype=np.float32)
        noise = fft.irfft(fft.rfft(white) * shape(np.fft.rfftfreq(length, 1 / rate).astype(float)).astype("f4"), length)
        return np.ascontiguousarray((noise / (noise.std() or 1)).T)  # a short session has no slow waves

    def responses(
        self, name: str, times: Times, weights: Times, tail: float = 0
    ) -> Iterator[tuple[slice, Shown, Samples]]:
        """Yield each stimulus that overlaps `times`: its slice of them, the stimulus, and the response.

        The response (samples × channels) is the stimulus's own effect plus the felt valence times each channel's
        weight. It lasts until `tail` seconds after the stimulus ends.
        """
        for shown in self._shown:
            first, last = np.searchsorted(times, (shown.start, shown.start + shown.seconds + tail))
            if first < last:
                clip_times = np.minimum(times[first:last] - shown.start, shown.seconds)
                felt = self.feelings.trace("valence", shown.stimulus, shown.label, clip_times, shown.norm)
                stimulus_effect = seeded(self.feelings.seed, name, shown.stimulus).normal(
                    0, STIMULUS_EFFECT_SD, len(weights)
                )
                yield slice(first, last), shown, stimulus_effect + self.feelings.effect * felt[:, None] * weights

    def since_onsets(self, times: Times, seconds: float) -> Iterator[tuple[slice, Times, float]]:
        """Yield, for the `seconds` after each onset: its slice of `times`, the time since onset, and the effect size.

        The effect size is 0 for a neutral stimulus.
        """
        for shown in self._shown:
            first, last = np.searchsorted(times, (shown.start, shown.start + seconds))
            if first < last:
                yield (
                    slice(first, last),
                    times[first:last] - shown.start,
                    self.feelings.effect * (LEVELS.get(shown.label) != 0),
                )

    def bumps(self, name: str, every: float, width: float) -> Callable[[Times], Times]:
        """Return a function of time with Gaussian artifacts of height 1, on average one in `every` seconds."""
        moments = np.cumsum(self.rng(name, *self._visit_key).exponential(every, int(30_000 / every)))

        def at(times: Times) -> Times:
            after = np.clip(np.searchsorted(moments, times), 1, len(moments) - 1)
            distance = np.minimum(np.abs(moments[after] - times), np.abs(times - moments[after - 1]))
            return np.asarray(np.exp(-(np.minimum(distance / width, 6) ** 2)))

        return at


@dataclass(frozen=True)
class Signal:
    """A simulated stream. `samples(start, stop)` returns its values for that range of sample numbers."""

    header: StreamHeader
    samples: Callable[[int, int], Samples]


def header_of(kind: str, rate: float, channels: list[Channel]) -> StreamHeader:
    return StreamHeader(f"simulated-{kind}", kind.upper(), rate, "float32", tuple(channels), uid=kind)


def looped(noise: Samples, start: int, stop: int) -> Samples:
    """Return a range of samples from noise that repeats endlessly."""
    return np.take(noise, np.arange(start, stop), axis=0, mode="wrap")


def band(low: float, high: float) -> Callable[[Times], Times]:
    """Return a flat amplitude spectrum from `low` to `high` Hz."""
    return lambda hz: ((hz >= low) & (hz <= high)).astype(float)
