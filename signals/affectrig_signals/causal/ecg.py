"""The causal heart rate, from an ECG or a pulse."""

from collections.abc import Sequence

import numpy as np
from scipy import fft

from affectrig.data.channels import Channel
from affectrig.data.recording import Samples
from affectrig_signals.causal.transform import CausalFilter, WindowTransform, butterworth, logarithm

QRS_HZ, SMOOTHING_HZ, PULSE_HZ = (8, 20), 3, (0.7, 4)
BEATS_A_MINUTE = (40, 180)
WORKING_HZ = 50
LEAST_CORRELATION = 0.3


class HeartTransform(WindowTransform):
    description = (
        "The log heart rate over 5 s, from the first strong peak in the autocorrelation of the pulse wave or of the "
        "ECG's QRS envelope. It is missing if that peak is under 0.3."
    )
    window_seconds = 5.0

    def __init__(self, channels: Sequence[Channel], rate: float, mains_hz: float):
        super().__init__(channels, rate, mains_hz)
        self.names = ["heart_rate"]
        is_ecg = channels[0].kind == "ecg"
        low, high = QRS_HZ if is_ecg else PULSE_HZ
        self._band_pass = CausalFilter(butterworth(low, high, rate))
        self._smoothing = CausalFilter(butterworth(None, SMOOTHING_HZ, rate)) if is_ecg else None
        self._stride = max(int(rate // WORKING_HZ), 1)

    def _filter(self, values: Samples) -> Samples:
        filtered = self._band_pass.process(values[:, :1])
        return self._smoothing.process(np.abs(filtered)) if self._smoothing else filtered

    def _measure(self, windows: Samples, is_intact: Samples) -> Samples:
        waves, rate = windows[:, 0, :: self._stride], self.rate / self._stride
        spectra = fft.rfft(waves - waves.mean(axis=1, keepdims=True), 2 * waves.shape[1])
        products = fft.irfft(np.abs(spectra) ** 2)
        correlations = products / np.maximum(products[:, :1], 1e-300)
        lags = np.arange(int(60 * rate / BEATS_A_MINUTE[1]), int(60 * rate / BEATS_A_MINUTE[0]) + 1)
        before, at, after = (correlations[:, lags + shift] for shift in (-1, 0, 1))
        peaks = np.where((at > before) & (at >= after), at, 0)
        # Two beats match about as well as one, so the first peak that is nearly the highest is taken.
        best = (np.arange(len(peaks)), (peaks >= 0.7 * peaks.max(axis=1, keepdims=True)).argmax(axis=1))
        is_good = is_intact[:, 0] & (peaks[best] >= LEAST_CORRELATION)
        curvature = np.where(is_good, before[best] - 2 * at[best] + after[best], np.nan)
        return logarithm(60 * rate / (lags[best[1]] + 0.5 * (before[best] - after[best]) / curvature))[:, None]
