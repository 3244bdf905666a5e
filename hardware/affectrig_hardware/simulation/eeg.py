"""Simulated EEG: a 14-channel headset with frontal alpha asymmetry, and a cap with a late positive potential (LPP)."""

import re
from collections.abc import Sequence

import numpy as np

from affectrig.config.simulated_devices import CAP, HEADSET
from affectrig.data.channels import Channel
from affectrig.data.recording import Samples, Times
from affectrig_hardware.simulation.body import Body, Signal, header_of, looped

ALPHA_EFFECT = 0.15

LPP_UV = 5.0
_LPP_SHAPE = ((0.25, 0.4, 1.0, 1.6), (0, 1, 1, 0))
"""The LPP's waveform, as seconds from onset and relative amplitudes."""
# Each electrode's share of the LPP, and the amplitude of a blink there in µV.
_ELECTRODES = {
    "Fp1": (0, 150), "Fp2": (0, 150), "F3": (0.2, 45), "Fz": (0.3, 45), "F4": (0.2, 45), "C3": (0.6, 14),
    "Cz": (1, 14), "C4": (0.6, 14), "CPz": (1, 9), "P3": (0.7, 6), "Pz": (1, 6), "P4": (0.7, 6),
    "O1": (0.3, 2), "O2": (0.3, 2), "TP9": (0, 0), "TP10": (0, 0),
}  # fmt: skip
# The same for any other electrode, by the letters that its name begins with.
_REGIONS = {"FP": (0, 150), "AF": (0.1, 110), "FC": (0.4, 20), "F": (0.2, 45), "C": (0.6, 12), "P": (0.5, 5)}


def frontal_sides(electrodes: Sequence[str]) -> Times:
    """Return 1 for each right frontal electrode, -1 for each left frontal one, and 0 for any other."""
    sides = [
        (-1 if int(name[-1]) % 2 else 1) if re.fullmatch(r"(?i)(a?f|f[pct])\d+", name) else 0 for name in electrodes
    ]
    return np.array(sides, dtype=float)


def eeg(body: Body) -> Signal:
    """Simulate an Emotiv EPOC, with blinks and a frontal alpha asymmetry that follows valence."""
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


def _topography(name: str) -> tuple[float, float]:
    """Return an electrode's share of the LPP, and the amplitude of a blink there in µV."""
    known = (sizes for site, sizes in _ELECTRODES.items() if site.upper() == name.upper())
    regional = (sizes for region, sizes in _REGIONS.items() if name.upper().startswith(region))
    return next(known, None) or next(regional, (0, 0))


def cap(body: Body, electrodes: Sequence[str] = CAP, alpha_effect: float = 0.0) -> Signal:
    """Simulate an EEG cap, with blinks and an LPP after each stimulus that is not neutral."""
    rate, rng, count = 256, body.rng("cap"), len(electrodes)
    shares, blink_uv = np.array([_topography(name) for name in electrodes]).T
    alpha_uv, peak, level_uv = 5 * rng.lognormal(0, 0.15, count), rng.uniform(9, 11), rng.normal(0, 300, count)
    weights = alpha_effect * frontal_sides(electrodes) * rng.uniform(0.7, 1.3)
    # The last channel is the online reference, whose activity is in every channel until they are re-referenced.
    background = body.noise("cap background", rate, count + 1, lambda hz: (hz < 70) / np.sqrt(np.maximum(hz, 0.3)))
    alpha = body.noise("cap alpha", rate, count, lambda hz: np.exp(-((hz - peak) ** 2) / 2))
    blink = body.bumps("blinks", every=5, width=0.08)

    def samples(start: int, stop: int) -> Samples:
        times, noise = np.arange(start, stop) / rate, 8 * looped(background, start, stop)
        gain = np.zeros((len(times), count))
        for part, _, response in body.responses("eeg", times, weights) if alpha_effect else ():
            gain[part] += response
        values = level_uv + noise[:, :-1] - noise[:, -1:] + alpha_uv * np.exp(gain) * looped(alpha, start, stop)
        for part, since, size in body.since_onsets(times, _LPP_SHAPE[0][-1]):
            values[part] += LPP_UV * size * np.interp(since, *_LPP_SHAPE)[:, None] * shares
        return np.asarray(values + blink(times)[:, None] * blink_uv, np.float32)

    return Signal(header_of("eeg", rate, [Channel(name, unit="uV") for name in electrodes]), samples)
