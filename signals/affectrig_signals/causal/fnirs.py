"""Causal features of fNIRS."""

from collections.abc import Sequence

import numpy as np

from affectrig.data.channels import Channel
from affectrig.data.optodes import optodes_of, short_separation
from affectrig.data.recording import Samples
from affectrig.errors import UserError
from affectrig_signals.causal.transform import CausalFilter, WindowTransform, butterworth
from affectrig_signals.fnirs.haemoglobin import conversion_matrix, optode_signals

BAND_HZ = (0.01, 0.2)
LARGEST_MICROMOLAR = 5
"""A larger change within the window is taken for motion."""


class FnirsTransform(WindowTransform):
    description = (
        "HbO and HbR of each source–detector pair over 1 s, by the modified Beer–Lambert law and after a Butterworth "
        "filter of 0.01 to 0.2 Hz. A pair with no signal, or a change of over 5 µM in that second, counts as "
        "unchanged, and half of the pairs are needed."
    )

    def __init__(self, channels: Sequence[Channel], rate: float, mains_hz: float):
        super().__init__(channels, rate, mains_hz)
        optodes = optodes_of(channels)
        self._optodes = [optode for optode in optodes if optode.name not in short_separation(optodes)]
        for optode in (optode for optode in self._optodes if optode.description_fault):
            raise UserError(f"the optode {optode.name} cannot be used: {optode.description_fault}.")
        self.names = [f"{optode.name.casefold()}_{what}" for optode in self._optodes for what in ("hbo", "hbr")]
        self._conversions = [conversion_matrix(optode) for optode in self._optodes]
        self._band_pass = CausalFilter(butterworth(*BAND_HZ, rate))
        self._latest = np.full((1, len(self.names)), np.nan)

    def _filter(self, values: Samples) -> Samples:
        """Return the filtered concentrations, followed by the unfiltered ones."""
        micromolar = np.hstack(
            [
                (-np.log(signals) if optode.channel.unit == "intensity" else signals) @ conversion
                for optode, conversion in zip(self._optodes, self._conversions, strict=True)
                for signals in [optode_signals(optode, values)]
            ]
        )
        # Lost light keeps its last value, since a step would ring in the filter for minutes.
        held = np.concatenate([self._latest, micromolar])
        rows = np.maximum.accumulate(np.where(np.isfinite(held), np.arange(len(held))[:, None], 0), axis=0)
        held = np.take_along_axis(held, rows, axis=0)
        self._latest = held[-1:]
        return np.hstack([self._band_pass.process(held[1:]), micromolar])

    def _measure(self, windows: Samples, is_intact: Samples) -> Samples:
        filtered, unfiltered = np.split(windows, 2, axis=1)
        is_still = (np.ptp(unfiltered, axis=2) <= LARGEST_MICROMOLAR).reshape(len(windows), -1, 2).all(axis=2)
        has_light = np.column_stack([is_intact[:, list(o.signals.values())].all(axis=1) for o in self._optodes])
        is_good = is_still & has_light
        means = np.where(is_good.repeat(2, axis=1), filtered.mean(axis=2), 0)
        return np.where(is_good.mean(axis=1, keepdims=True) >= 0.5, means, np.nan)
