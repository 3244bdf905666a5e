"""Causal features of facial EMG."""

from collections.abc import Sequence

import numpy as np
from scipy import signal

from affectrig.data.channels import Channel
from affectrig.data.recording import Samples
from affectrig_signals.causal.transform import CausalFilter, WindowTransform, butterworth, logarithm
from affectrig_signals.filtering import HIGHEST_SHARE_OF_RATE

BAND_HZ = (20, 400)
NOTCH_WIDTH_HZ, HARMONICS = 2, 3
PARTS, BURST_RATIO = 10, 2.5
"""Movement is a tenth of the window in which every muscle exceeds its median by this factor."""
LARGEST_MICROVOLTS = 2000


class EmgTransform(WindowTransform):
    description = (
        "The log of each muscle's mean rectified amplitude over 1 s, after a Butterworth filter of 20 to 400 Hz and "
        "notches at 50 and 60 Hz and their main harmonics. It is missing after a brief burst on all muscles at once, "
        "or a value over 2 mV."
    )

    def __init__(self, channels: Sequence[Channel], rate: float, mains_hz: float):
        super().__init__(channels, rate, mains_hz)
        self.names = [channel.name.casefold() for channel in channels]
        self._microvolts = np.array([channel.microvolts or 0 for channel in channels])
        self._band_pass = None
        if channels[0].kind == "emg":  # an envelope has been filtered and rectified already
            highest = HIGHEST_SHARE_OF_RATE * rate
            # Hum that a wrong `mains_hz` let through would hide the muscle, so the other mains' strongest lines go too.
            other_mains_hz = 60 if mains_hz == 50 else 50
            lines = [*(mains_hz * np.arange(1, HARMONICS + 1)), other_mains_hz, 3 * other_mains_hz]
            harmonics = [hz for hz in lines if hz < highest]
            notches = (signal.tf2sos(*signal.iirnotch(hz, hz / NOTCH_WIDTH_HZ, rate)) for hz in harmonics)
            self._band_pass = CausalFilter(butterworth(BAND_HZ[0], min(BAND_HZ[1], highest), rate, 4), *notches)

    def _filter(self, values: Samples) -> Samples:
        return np.abs(self._band_pass.process(values) if self._band_pass else values)

    def _measure(self, windows: Samples, is_intact: Samples) -> Samples:
        is_good = is_intact.all(axis=1) & (windows.max(axis=2) * self._microvolts < LARGEST_MICROVOLTS).all(axis=1)
        if len(self.names) > 1 and (length := windows.shape[2] // PARTS):
            parts = windows[:, :, -PARTS * length :].reshape(*windows.shape[:2], PARTS, length).mean(axis=3)
            medians = np.sort(parts, axis=2)[:, :, PARTS // 2, None]
            is_good &= ~(parts > BURST_RATIO * medians).all(axis=1).any(axis=1)
        return np.where(is_good[:, None], logarithm(windows.mean(axis=2)), np.nan)
