"""Causal features of EEG."""

from collections.abc import Sequence

import numpy as np

from affectrig.data.channels import Channel
from affectrig.data.recording import Samples
from affectrig.errors import UserError
from affectrig_signals.causal.transform import CausalFilter, WindowTransform, butterworth
from affectrig_signals.eeg.regions import regional_names, regional_power, scalp_regions

HIGH_PASS_HZ, LARGEST_MICROVOLTS = 1, 150
LEAST_FOR_REFERENCE = 8


class EegTransform(WindowTransform):
    description = (
        "The log theta, alpha and beta power over 1 s, averaged over each region of the scalp, after a high-pass at "
        "1 Hz and, with 8 electrodes or more, re-referencing to their median. An electrode is left out of a second in "
        "which it exceeds 150 µV from peak to peak, and a region needs half of its electrodes."
    )

    def __init__(self, channels: Sequence[Channel], rate: float, mains_hz: float):
        super().__init__(channels, rate, mains_hz)
        if unknown := [channel.name for channel in channels if not channel.microvolts]:
            raise UserError(f"the EEG channel {unknown[0]} has no known unit, so its artifacts cannot be found.")
        self._regions = scalp_regions([channel.name for channel in channels])
        self.names = regional_names(self._regions)
        self._microvolts = np.array([channel.microvolts for channel in channels])
        self._high_pass = CausalFilter(butterworth(HIGH_PASS_HZ, None, rate))
        self._needs_reference = len(channels) >= LEAST_FOR_REFERENCE or channels[0].unreferenced

    def _filter(self, values: Samples) -> Samples:
        microvolts = self._high_pass.process(values) * self._microvolts
        # Unlike the average, the median is not spoilt by an electrode that comes loose.
        return np.asarray(microvolts - (np.median(microvolts, axis=1, keepdims=True) if self._needs_reference else 0))

    def _measure(self, windows: Samples, is_intact: Samples) -> Samples:
        is_good = is_intact & (np.ptp(windows, axis=2) <= LARGEST_MICROVOLTS)
        return regional_power(windows, is_good, self.rate, self._regions)
