"""Simulated fNIRS: a haemodynamic response, turned into light intensities by the modified Beer–Lambert law."""

import math
import re
from collections.abc import Callable, Sequence

import numpy as np

from affectrig.config.simulated_devices import OPTODES
from affectrig.data.channels import Channel
from affectrig.data.recording import Samples, Times
from affectrig_hardware.simulation.body import Body, Signal, band, header_of, looped

HBO_EFFECT = 0.25
LIGHT_PATH = math.log(10) * 1e-6 * 3 * 6
"""Converts extinction in 1/(M·cm) to natural-log absorbance per µM, over 3 cm with a pathlength factor of 6."""

_NAME = re.compile(r"(.*?)[ _\[-]*(\d{3}|hbo|hbr|ambient)\s*(?:nm)?\]?", re.IGNORECASE)
# The extinction of HbO and HbR in 1/(M·cm), by wavelength in nm, from Prahl's table.
_EXTINCTION = {
    650: (368, 3750), 670: (294, 2795), 690: (276, 2052), 710: (314, 1540), 730: (390, 1102), 740: (446, 1116),
    750: (518, 1405), 760: (586, 1549), 770: (650, 1312), 780: (710, 1075), 800: (816, 762), 830: (974, 693),
    850: (1058, 691), 900: (1198, 762), 950: (1204, 602),
}  # fmt: skip


def _gamma_cdf(seconds: Times, shape: int) -> Times:
    """Return the cumulative gamma distribution for an integer shape and a scale of 1 s."""
    seconds = np.maximum(seconds, 0)
    return np.asarray(1 - np.exp(-seconds) * sum(seconds**k / math.factorial(k) for k in range(shape)))


def _haemoglobin(body: Body, rate: float, effect_size: float) -> Callable[[int, int], Samples]:
    """Return a function that gives concentration changes in µM, as samples × four optodes × (HbO, HbR)."""
    weights = HBO_EFFECT * np.array([1.0, 1.0, -1.0, -1.0]) * effect_size
    waves = body.noise("fnirs waves", rate, 8, lambda hz: (hz > 0) / np.maximum(hz, 0.02) + 15 * (abs(hz - 1.1) < 0.05))

    def micromolar(start: int, stop: int) -> Samples:
        times = np.arange(start, stop) / rate
        response = np.zeros((len(times), 4))
        for part, shown, size in body.responses("fnirs", times, weights, tail=32):
            since = times[part] - shown.start
            peak, undershoot = (_gamma_cdf(since, k) - _gamma_cdf(since - shown.seconds, k) for k in (6, 16))
            response[part] += (0.3 + size) * (peak - undershoot / 6)[:, None]
        slow = looped(waves, start, stop)
        return np.stack([response + 0.15 * slow[:, :4], -0.3 * response + 0.05 * slow[:, 4:]], axis=-1)

    return micromolar


def fnirs(body: Body) -> Signal:
    """Simulate four optodes, each with 730 nm, ambient and 850 nm light, and with motion artifacts."""
    rate, rng = 4, body.rng("fnirs")
    light, ambient = rng.uniform(900, 2600, (4, 2)), rng.uniform(40, 90, (4, 1))
    micromolar = _haemoglobin(body, rate, rng.uniform(0.7, 1.3))
    sensor = body.noise("fnirs sensor", rate, 12, band(0, 2))
    motion = body.bumps("head movements", every=200, width=0.4)
    absorption = np.array([_absorption(730), _absorption(850)])

    def samples(start: int, stop: int) -> Samples:
        movement = 0.04 * motion(np.arange(start, stop) / rate)[:, None, None]
        detected = light * np.exp(-micromolar(start, stop) @ absorption.T + movement) + ambient
        triplets = np.stack(
            [detected[..., 0], np.broadcast_to(ambient[:, 0], detected.shape[:2]), detected[..., 1]], axis=-1
        )
        return np.asarray(triplets.reshape(-1, 12) + 0.8 * looped(sensor, start, stop), np.float32)

    return Signal(header_of("fnirs", rate, [Channel(name, unit="intensity") for name in OPTODES]), samples)


def named_optodes(body: Body, names: Sequence[str]) -> Signal:
    """Simulate fNIRS under a rig's own channel names, such as 'S2_D1 760' or 'S2_D1 hbo'.

    The optodes take the responses of the four default optodes in turn. A name without a wavelength gets 850 nm.
    """
    rate, rng = 4, body.rng("fnirs")
    parsed = [(match[1], match[2].lower()) if (match := _NAME.fullmatch(name)) else (name, "850") for name in names]
    optodes = list(dict.fromkeys(optode for optode, _ in parsed))
    light, micromolar = rng.uniform(900, 2600, len(names)), _haemoglobin(body, rate, rng.uniform(0.7, 1.3))
    sensor = body.noise("fnirs sensor", rate, len(names), band(0, 2))

    def samples(start: int, stop: int) -> Samples:
        changes, values = micromolar(start, stop), 0.8 * looped(sensor, start, stop)
        for column, (optode, quantity) in enumerate(parsed):
            change = changes[:, optodes.index(optode) % 4]
            if quantity.isdigit():
                values[:, column] += light[column] * np.exp(-change @ _absorption(int(quantity)))
            elif quantity != "ambient":
                values[:, column] = 0.01 * values[:, column] + change[:, int(quantity == "hbr")]
        return np.asarray(values, np.float32)

    units = ("uM" if quantity.startswith("hb") else "intensity" for _, quantity in parsed)
    channels = [Channel(name, unit=unit) for name, unit in zip(names, units, strict=True)]
    return Signal(header_of("fnirs", rate, channels), samples)


def _absorption(nanometres: int) -> Samples:
    """Return the absorbance per µM of HbO and of HbR at a wavelength."""
    by_chromophore = np.array(list(_EXTINCTION.values())).T
    return np.array([np.interp(nanometres, list(_EXTINCTION), row) for row in by_chromophore]) * LIGHT_PATH
