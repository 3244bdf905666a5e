"""Six statistics of the signal and its differences."""

import numpy as np

from affectrig.data.recording import Samples


def features(values: Samples, rate: float) -> dict[str, float]:
    """The six statistics of Picard, Vyzas and Healey. Their second difference is between samples two apart."""
    sd = float(values.std(ddof=1))
    first, second = (float(np.abs(values[lag:] - values[:-lag]).mean()) for lag in (1, 2))
    standardised = {"diff1_z": first / sd if sd else 0.0, "diff2_z": second / sd if sd else 0.0}
    return {"mean": float(values.mean()), "sd": sd, "diff1": first, "diff2": second} | standardised
