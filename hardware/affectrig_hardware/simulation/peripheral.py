"""Simulated peripheral physiology: facial EMG, skin conductance and ECG."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from affectrig.config.simulated_devices import MUSCLES
from affectrig.data.channels import Channel
from affectrig.data.recording import Samples
from affectrig_hardware.simulation.body import Body, Signal, band, header_of, looped

EMG_EFFECT = 0.3
CUE_EFFECT = -0.2
STARTLE_UV, STARTLE_EFFECT, STARTLE_SD = 80, -0.25, 0.3
"""The blink's amplitude, and the change in its logarithm for a valence of +1 and from trial to trial."""
MAINS_HZ = 50

RESPONSE_US = 0.3
SLOWING_BPM = 3.0
# The P, Q, R, S and T waves: position and width as fractions of a beat, and amplitude in µV.
_WAVES = ((0.2, 0.025, 120), (0.37, 0.008, -120), (0.4, 0.01, 1100), (0.43, 0.009, -250), (0.68, 0.05, 280))
_PULSE_WAVES = ((0.3, 0.07, 1000), (0.5, 0.15, 500))


def emg(body: Body, muscles: Sequence[str] = MUSCLES) -> Signal:
    """Simulate raw EMG. The corrugator, zygomaticus and orbicularis are recognised by name, and no others respond."""
    rate, rng, count = 1000, body.rng("emg"), len(muscles)
    frowns, smiles, blinks = (
        np.array([float(part in name.casefold()) for name in muscles]) for part in ("cor", "zyg", "orb")
    )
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
        amplitude = rest_uv * np.exp(gain)
        for part, since, valence, random in body.since_probes(times, 0.15):
            size = STARTLE_UV * np.exp(STARTLE_EFFECT * valence + random.normal(0, STARTLE_SD))
            amplitude[part] += size * np.exp(-(((since[:, None] - 0.07) / 0.015) ** 2) / 2) * blinks
        mains = 3 * np.sin(2 * np.pi * MAINS_HZ * times)[:, None]
        return np.asarray(amplitude * looped(carrier, start, stop) + mains + offset_uv, np.float32)

    return Signal(header_of("emg", rate, [Channel(name, unit="uV") for name in muscles]), samples)


def eda(body: Body) -> Signal:
    """Simulate skin conductance, with a response to each stimulus that is not neutral."""
    rate, level = 32, body.rng("eda").uniform(3, 12)
    drift, sensor = body.noise("eda drift", rate, 1, band(0.001, 0.02)), body.noise("eda sensor", rate, 1, band(0, 16))

    def samples(start: int, stop: int) -> Samples:
        values = level + 0.1 * looped(drift, start, stop) + 0.003 * looped(sensor, start, stop)
        for part, since, size in body.since_onsets(np.arange(start, stop) / rate, 20):
            rise = np.maximum(since - 2, 0) / 2  # it begins after 2 s, and peaks at 4 s
            values[part, 0] += RESPONSE_US * size * (rise * np.exp(1 - rise)) ** 2
        return np.asarray(values, np.float32)

    return Signal(header_of("eda", rate, [Channel("eda", unit="uS")]), samples)


def heart(body: Body, kind: Literal["ecg", "ppg"] = "ecg") -> Signal:
    """Simulate an ECG or a pulse, with a heart rate deceleration after each stimulus that is not neutral."""
    rate, bpm = 256, body.rng("ecg").uniform(60, 80)
    shape = _WAVES if kind == "ecg" else _PULSE_WAVES
    sensor = body.noise("ecg sensor", rate, 1, band(0.1, 100))

    def samples(start: int, stop: int) -> Samples:
        times = np.arange(start, stop) / rate
        beats = bpm / 60 * times + 0.02 * np.sin(2 * np.pi * 0.23 * times)
        # The heart slows from 0.5 to 4.5 s after onset, and then speeds up until it has caught up.
        for part, since, size in body.since_onsets(times, 8.5):
            beats[part] -= SLOWING_BPM / 60 * size * np.interp(since, (0.5, 4.5, 8.5), (0, 4, 0))
        waves = sum(height * np.exp(-(((beats % 1 - position) / width) ** 2) / 2) for position, width, height in shape)
        return np.asarray(np.reshape(waves, (-1, 1)) + 15 * looped(sensor, start, stop), np.float32)

    return Signal(header_of(kind, rate, [Channel(kind, unit="uV" if kind == "ecg" else "")]), samples)
