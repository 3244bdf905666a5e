"""A simulated EEG cap with midline and mastoid electrodes, for event-related potentials."""

from collections.abc import Sequence

import numpy as np

from affectrig.config.simulated_devices import CAP
from affectrig.data.channels import Channel
from affectrig.data.recording import Samples
from affectrig_hardware.simulation.body import Body, Signal, frontal_sides, header_of, looped

LATE_POTENTIAL_UV = 5.0
_SHAPE = ((0.25, 0.4, 1.0, 1.6), (0, 1, 1, 0))
# Each electrode's share of the late potential, and a blink's size there in µV.
_ELECTRODES = {
    "Fp1": (0, 150), "Fp2": (0, 150), "F3": (0.2, 45), "Fz": (0.3, 45), "F4": (0.2, 45), "C3": (0.6, 14),
    "Cz": (1, 14), "C4": (0.6, 14), "CPz": (1, 9), "P3": (0.7, 6), "Pz": (1, 6), "P4": (0.7, 6),
    "O1": (0.3, 2), "O2": (0.3, 2), "TP9": (0, 0), "TP10": (0, 0),
}  # fmt: skip
# The same for any other electrode, by the letters that its name begins with.
_REGIONS = {"FP": (0, 150), "AF": (0.1, 110), "FC": (0.4, 20), "F": (0.2, 45), "C": (0.6, 12), "P": (0.5, 5)}


def _site(name: str) -> tuple[float, float]:
    known = (sizes for site, sizes in _ELECTRODES.items() if site.upper() == name.upper())
    regional = (sizes for region, sizes in _REGIONS.items() if name.upper().startswith(region))
    return next(known, None) or next(regional, (0, 0))


def cap(body: Body, electrodes: Sequence[str] = CAP, alpha_effect: float = 0.0) -> Signal:
    rate, rng, count = 256, body.rng("cap"), len(electrodes)
    shares, blink_uv = np.array([_site(name) for name in electrodes]).T
    alpha_uv, peak, level_uv = 5 * rng.lognormal(0, 0.15, count), rng.uniform(9, 11), rng.normal(0, 300, count)
    weights = alpha_effect * frontal_sides(electrodes) * rng.uniform(0.7, 1.3)
    # The last is the amplifier's reference, which is in every channel until they are referenced anew.
    background = body.noise("cap background", rate, count + 1, lambda hz: (hz < 70) / np.sqrt(np.maximum(hz, 0.3)))
    alpha = body.noise("cap alpha", rate, count, lambda hz: np.exp(-((hz - peak) ** 2) / 2))
    blink = body.bumps("blinks", every=5, width=0.08)

    def samples(start: int, stop: int) -> Samples:
        times, noise = np.arange(start, stop) / rate, 8 * looped(background, start, stop)
        gain = np.zeros((len(times), count))
        for part, _, response in body.responses("eeg", times, weights) if alpha_effect else ():
            gain[part] += response
        values = level_uv + noise[:, :-1] - noise[:, -1:] + alpha_uv * np.exp(gain) * looped(alpha, start, stop)
        for part, since, size in body.since_onsets(times, _SHAPE[0][-1]):
            values[part] += LATE_POTENTIAL_UV * size * np.interp(since, *_SHAPE)[:, None] * shares
        return np.asarray(values + blink(times)[:, None] * blink_uv, np.float32)

    return Signal(header_of("eeg", rate, [Channel(name, unit="uV") for name in electrodes]), samples)
