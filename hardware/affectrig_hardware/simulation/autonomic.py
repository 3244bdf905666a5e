"""A simulated participant's skin conductance and ECG."""

import numpy as np

from affectrig.data.channels import Channel
from affectrig.data.recording import Samples
from affectrig_hardware.simulation.body import Body, Signal, band, header_of, looped

RESPONSE_US = 0.3
SLOWING_BPM = 3.0
# P, Q, R, S and T: each wave's place and width as shares of a beat, and its height in µV.
_WAVES = ((0.2, 0.025, 120), (0.37, 0.008, -120), (0.4, 0.01, 1100), (0.43, 0.009, -250), (0.68, 0.05, 280))


def eda(body: Body) -> Signal:
    rate, level = 32, body.rng("eda").uniform(3, 12)
    drift, sensor = body.noise("eda drift", rate, 1, band(0.001, 0.02)), body.noise("eda sensor", rate, 1, band(0, 16))

    def samples(start: int, stop: int) -> Samples:
        values = level + 0.1 * looped(drift, start, stop) + 0.003 * looped(sensor, start, stop)
        for part, since, size in body.since_onsets(np.arange(start, stop) / rate, 20):
            rise = np.maximum(since - 1, 0) / 2  # it begins after 1 s, and peaks at 3 s
            values[part, 0] += RESPONSE_US * size * (rise * np.exp(1 - rise)) ** 2
        return np.asarray(values, np.float32)

    return Signal(header_of("eda", rate, [Channel("eda", unit="uS")]), samples)


def ecg(body: Body) -> Signal:
    rate, bpm = 256, body.rng("ecg").uniform(60, 80)
    sensor = body.noise("ecg sensor", rate, 1, band(0.1, 100))

    def samples(start: int, stop: int) -> Samples:
        times = np.arange(start, stop) / rate
        beats = bpm / 60 * times + 0.02 * np.sin(2 * np.pi * 0.23 * times)
        # Slower from 0.5 to 4.5 s, and then faster until the lag is made up.
        for part, since, size in body.since_onsets(times, 8.5):
            beats[part] -= SLOWING_BPM / 60 * size * np.interp(since, (0.5, 4.5, 8.5), (0, 4, 0))
        waves = sum(height * np.exp(-(((beats % 1 - place) / width) ** 2) / 2) for place, width, height in _WAVES)
        return np.asarray(np.reshape(waves, (-1, 1)) + 15 * looped(sensor, start, stop), np.float32)

    return Signal(header_of("ecg", rate, [Channel("ecg", unit="uV")]), samples)
