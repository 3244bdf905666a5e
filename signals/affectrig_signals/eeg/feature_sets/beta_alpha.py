"""The ratio of beta to alpha power, an index of arousal."""

import numpy as np

from affectrig.data.recording import Samples
from affectrig_signals.eeg.band_power import BANDS, STANDARD_BINS, log_band_power
from affectrig_signals.windows import half_overlapping


def features(values: Samples, rate: float) -> dict[str, float]:
    """The ratio of total powers. A band's total power is its mean spectral density times its width."""
    log_power = log_band_power(half_overlapping(values[None], round(rate)), rate, STANDARD_BINS)[0]
    density = dict(zip(BANDS, np.exp(log_power), strict=True))
    beta, alpha = (density[band] * (BANDS[band][1] - BANDS[band][0]) for band in ("beta", "alpha"))
    return {"beta_alpha": float(beta / alpha)}
