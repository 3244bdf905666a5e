"""Simulated fNIRS under a rig's own channel names, such as 'S2_D1 760' or 'S2_D1 hbo'."""

import re
from collections.abc import Sequence

import numpy as np

from affectrig.data.channels import Channel
from affectrig.data.recording import Samples
from affectrig_hardware.simulation.body import LIGHT_PATH, Body, Signal, band, haemoglobin, header_of, looped

_NAME = re.compile(r"(.*?)[ _\[-]*(\d{3}|hbo|hbr|ambient)\s*(?:nm)?\]?", re.IGNORECASE)
# The extinction of HbO and HbR in 1/(M·cm), by wavelength in nm, from Prahl's table.
_EXTINCTION = {
    650: (368, 3750), 670: (294, 2795), 690: (276, 2052), 710: (314, 1540), 730: (390, 1102), 740: (446, 1116),
    750: (518, 1405), 760: (586, 1549), 770: (650, 1312), 780: (710, 1075), 800: (816, 762), 830: (974, 693),
    850: (1058, 691), 900: (1198, 762), 950: (1204, 602),
}  # fmt: skip


def named_optodes(body: Body, names: Sequence[str]) -> Signal:
    """The optodes respond in turn like the usual four. A name that gives no wavelength gets light of 850 nm."""
    rate, rng = 4, body.rng("fnirs")
    parsed = [(match[1], match[2].lower()) if (match := _NAME.fullmatch(name)) else (name, "850") for name in names]
    optodes = list(dict.fromkeys(optode for optode, _ in parsed))
    light, micromolar = rng.uniform(900, 2600, len(names)), haemoglobin(body, rate, rng.uniform(0.7, 1.3))
    sensor = body.noise("fnirs sensor", rate, len(names), band(0, 2))

    def samples(start: int, stop: int) -> Samples:
        changes, values = micromolar(start, stop), 0.8 * looped(sensor, start, stop)
        for column, (optode, what) in enumerate(parsed):
            change = changes[:, optodes.index(optode) % 4]
            if what.isdigit():
                values[:, column] += light[column] * np.exp(-change @ _absorption(int(what)))
            elif what != "ambient":
                values[:, column] = 0.01 * values[:, column] + change[:, int(what == "hbr")]
        return np.asarray(values, np.float32)

    units = ("uM" if what.startswith("hb") else "intensity" for _, what in parsed)
    channels = [Channel(name, unit=unit) for name, unit in zip(names, units, strict=True)]
    return Signal(header_of("fnirs", rate, channels), samples)


def _absorption(nanometres: int) -> Samples:
    by_pigment = np.array(list(_EXTINCTION.values())).T
    return np.array([np.interp(nanometres, list(_EXTINCTION), row) for row in by_pigment]) * LIGHT_PATH
