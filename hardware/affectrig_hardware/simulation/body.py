"""A simulated participant's EMG, EEG and fNIRS. docs/simulation.md gives the planted sizes.

Each signal is a function of the sample number, so it is the same streamed live or written at once.
"""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft

from affectrig.config.simulated_devices import HEADSET, MUSCLES, OPTODES
from affectrig.data.channels import Channel
from affectrig.data.recording import Samples, Times
from affectrig.io.formats.xdf_layout import StreamHeader
from affectrig_hardware.messages import Shown
from affectrig_hardware.simulation.feelings import Feelings, seeded

EMG_EFFECT = 0.3
CUE_EFFECT = -0.2
ALPHA_EFFECT = 0.15
HBO_EFFECT = 0.25
SIGNATURE = 0.06
MAINS_HZ = 50
LIGHT_PATH = math.log(10) * 1e-6 * 3 * 6
"""Turns extinction in 1/(M·cm) into natural absorbance for each µM, over 3 cm with a path factor of 6."""
_ABSORPTION = np.array([[390, 1102], [1058, 691]]) * LIGHT_PATH  # of HbO and HbR, at 730 and 850 nm


class Body:
    def __init__(self, feelings: Feelings, seconds: float = 120):
        """Its noise repeats after `seconds`."""
        self.feelings = feelings
        self.seconds = seconds
        self._shown: list[Shown] = []
        self._later_visit = [feelings.visit] * (feelings.visit > 1)

    def sees(self, shown: Shown) -> None:
        self._shown.append(shown)

    def rng(self, *keys: object) -> np.random.Generator:
        return seeded(self.feelings.seed, self.feelings.person, *keys)

    def noise(self, name: str, rate: float, channels: int, shape: Callable[[Times], Times]) -> Samples:
        """Noise of unit variance whose amplitude spectrum follows `shape`."""
        length = fft.next_fast_len(1024 * math.ceil(self.seconds * rate / 1024), real=True)
        white = self.rng(name, *self._later_visit).standard_normal((channels, length), dtype=np.float32)
        noise = fft.irfft(fft.rfft(white) * shape(np.fft.rfftfreq(length, 1 / rate).astype(float)).astype("f4"), length)
        return np.ascontiguousarray((noise / (noise.std() or 1)).T)  # a short session has no slow waves

    def responses(
        self, name: str, times: Times, weights: Times, tail: float = 0
    ) -> Iterator[tuple[slice, Shown, Samples]]:
        """For each stimulus in these times: its samples, and each channel's signature plus valence effect."""
        for shown in self._shown:
            first, last = np.searchsorted(times, (shown.start, shown.start + shown.seconds + tail))
            if first < last:
                clip_times = np.minimum(times[first:last] - shown.start, shown.seconds)
                felt = self.feelings.trace("valence", shown.stimulus, shown.label, clip_times)
                signature = seeded(self.feelings.seed, name, shown.stimulus).normal(0, SIGNATURE, len(weights))
                yield slice(first, last), shown, signature + self.feelings.effect * felt[:, None] * weights

    def since_onsets(self, times: Times, seconds: float) -> Iterator[tuple[slice, Times, float]]:
        """After each onset: its samples, their times from it, and the effect unless the stimulus is neutral."""
        for shown in self._shown:
            first, last = np.searchsorted(times, (shown.start, shown.start + seconds))
            if first < last:
                yield (
                    slice(first, last),
                    times[first:last] - shown.start,
                    self.feelings.effect * (shown.label != "neutral"),
                )

    def bumps(self, name: str, every: float, width: float) -> Callable[[Times], Times]:
        """Artefacts of height 1 at random moments."""
        moments = np.cumsum(self.rng(name, *self._later_visit).exponential(every, int(30_000 / every)))

        def at(times: Times) -> Times:
            after = np.clip(np.searchsorted(moments, times), 1, len(moments) - 1)
            distance = np.minimum(np.abs(moments[after] - times), np.abs(times - moments[after - 1]))
            return np.asarray(np.exp(-(np.minimum(distance / width, 6) ** 2)))

        return at


@dataclass(frozen=True)
class Signal:
    header: StreamHeader
    samples: Callable[[int, int], Samples]


def header_of(kind: str, rate: float, channels: list[Channel]) -> StreamHeader:
    return StreamHeader(f"simulated-{kind}", kind.upper(), rate, "float32", tuple(channels), uid=kind)


def looped(noise: Samples, start: int, stop: int) -> Samples:
    return np.take(noise, np.arange(start, stop), axis=0, mode="wrap")


def band(low: float, high: float) -> Callable[[Times], Times]:
    return lambda hz: ((hz >= low) & (hz <= high)).astype(float)


def emg(body: Body, muscles: Sequence[str] = MUSCLES) -> Signal:
    """Only a corrugator and a zygomaticus respond to valence. They are known by their names, as in scoring."""
    rate, rng, count = 1000, body.rng("emg"), len(muscles)
    frowns, smiles = (np.array([float(part in name.casefold()) for name in muscles]) for part in ("cor", "zyg"))
    rest_uv, offset_uv = rng.lognormal(np.log(6), 0.4, count), rng.normal(0, 30, count)
    weights = EMG_EFFECT * (smiles - frowns) * rng.uniform(0.7, 1.3, count)
    carrier = body.noise("emg carrier", rate, count, band(20, 400))
    tone = body.noise("emg tone", 10, count, band(0.002, 0.5))
    twitch = body.bumps("twitches", every=90, width=0.1)

    def samples(start: int, stop: int) -> Samples:
        index = np.arange(start, stop)
        times = index / rate
        gain = 0.12 * np.take(tone, index // 100, axis=0, mode="wrap") + 1.2 * twitch(times)[:, None]
        for part, shown, response in body.responses("emg", times, weights):
            gain[part] += response + CUE_EFFECT * frowns * shown.is_regulated * body.feelings.effect
        mains = 3 * np.sin(2 * np.pi * MAINS_HZ * times)[:, None]
        return np.asarray(rest_uv * np.exp(gain) * looped(carrier, start, stop) + mains + offset_uv, np.float32)

    return Signal(header_of("emg", rate, [Channel(name, unit="uV") for name in muscles]), samples)


def frontal_sides(electrodes: Sequence[str]) -> Times:
    """1 for a right frontal electrode, -1 for a left one, and 0 for any other."""
    sides = [
        (-1 if int(name[-1]) % 2 else 1) if re.fullmatch(r"(?i)(a?f|f[pct])\d+", name) else 0 for name in electrodes
    ]
    return np.array(sides, dtype=float)


def eeg(body: Body) -> Signal:
    rate, rng, frontal = 128, body.rng("eeg"), frontal_sides(HEADSET)
    weights = ALPHA_EFFECT * frontal * rng.uniform(0.7, 1.3)
    alpha_uv = rng.lognormal(np.log(7), 0.3) * rng.lognormal(0, 0.15, 14) * np.where(frontal, 1, 1.6)
    peak, level_uv = rng.uniform(9, 11), rng.normal(4200, 60, 14)
    background = body.noise("eeg background", rate, 14, lambda hz: (hz < 45) / np.sqrt(np.maximum(hz, 1)))
    alpha = body.noise("eeg alpha", rate, 14, lambda hz: np.exp(-((hz - peak) ** 2) / 2))
    blink, blink_uv = body.bumps("blinks", every=5, width=0.08), np.array([130, 60, 50, 20, 5, 0, 0])

    def samples(start: int, stop: int) -> Samples:
        times = np.arange(start, stop) / rate
        gain = np.zeros((len(times), 14))
        for part, _, response in body.responses("eeg", times, weights):
            gain[part] += response
        values = level_uv + 9 * looped(background, start, stop) + alpha_uv * np.exp(gain) * looped(alpha, start, stop)
        return np.asarray(values + blink(times)[:, None] * np.concatenate([blink_uv, blink_uv[::-1]]), np.float32)

    return Signal(header_of("eeg", rate, [Channel(name, unit="uV") for name in HEADSET]), samples)


def risen(seconds: Times, shape: int) -> Times:
    """The distribution function of a gamma with a whole shape and a scale of 1 s."""
    seconds = np.maximum(seconds, 0)
    return np.asarray(1 - np.exp(-seconds) * sum(seconds**k / math.factorial(k) for k in range(shape)))


def haemoglobin(body: Body, rate: float, effect_size: float) -> Callable[[int, int], Samples]:
    """Gives samples × four optodes × HbO and HbR, in µM."""
    weights = HBO_EFFECT * np.array([1.0, 1.0, -1.0, -1.0]) * effect_size
    waves = body.noise("fnirs waves", rate, 8, lambda hz: (hz > 0) / np.maximum(hz, 0.02) + 15 * (abs(hz - 1.1) < 0.05))

    def micromolar(start: int, stop: int) -> Samples:
        times = np.arange(start, stop) / rate
        response = np.zeros((len(times), 4))
        for part, shown, size in body.responses("fnirs", times, weights, tail=32):
            since = times[part] - shown.start
            peak, dip = (risen(since, k) - risen(since - shown.seconds, k) for k in (6, 16))
            response[part] += (0.3 + size) * (peak - dip / 6)[:, None]
        slow = looped(waves, start, stop)
        return np.stack([response + 0.15 * slow[:, :4], -0.3 * response + 0.05 * slow[:, 4:]], axis=-1)

    return micromolar


def fnirs(body: Body) -> Signal:
    rate, rng = 4, body.rng("fnirs")
    light, ambient = rng.uniform(900, 2600, (4, 2)), rng.uniform(40, 90, (4, 1))
    micromolar = haemoglobin(body, rate, rng.uniform(0.7, 1.3))
    sensor = body.noise("fnirs sensor", rate, 12, band(0, 2))
    motion = body.bumps("head movements", every=200, width=0.4)

    def samples(start: int, stop: int) -> Samples:
        movement = 0.04 * motion(np.arange(start, stop) / rate)[:, None, None]
        seen = light * np.exp(-micromolar(start, stop) @ _ABSORPTION.T + movement) + ambient
        triplets = np.stack([seen[..., 0], np.broadcast_to(ambient[:, 0], seen.shape[:2]), seen[..., 1]], axis=-1)
        return np.asarray(triplets.reshape(-1, 12) + 0.8 * looped(sensor, start, stop), np.float32)

    return Signal(header_of("fnirs", rate, [Channel(name, unit="intensity") for name in OPTODES]), samples)
