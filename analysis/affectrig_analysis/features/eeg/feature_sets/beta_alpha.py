"""The ratio of beta to alpha power, an index of arousal."""

import numpy as np

from affectrig.data.recording import Samples
from affectrig_analysis.features.eeg.bands import BANDS, half_overlapping_seconds, log_band_power


def features(values: Samples, rate: float) -> dict[str, float]:
    """Of the power in each band, which is its density times its width."""
    density = dict(zip(BANDS, np.exp(log_band_power(half_overlapping_seconds(values[None], rate))[0]), strict=True))
    beta, alpha = (density[band] * (BANDS[band][1] - BANDS[band][0]) for band in ("beta", "alpha"))
    return {"beta_alpha": float(beta / alpha)}
