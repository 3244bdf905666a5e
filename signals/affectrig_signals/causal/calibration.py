"""A participant's usual level of each feature, which is its mean over the trials of a calibration block."""

from dataclasses import dataclass

import numpy as np

from affectrig.data.recording import Samples
from affectrig_signals.causal import TICKS_A_SECOND

LEAST_TICKS = 20


@dataclass(frozen=True)
class Calibration:
    """The sum and the number of each feature's known values. Trials can be added one by one, also in a later run."""

    sums: tuple[float, ...] = ()
    counts: tuple[int, ...] = ()

    def with_trial(self, ticks: Samples, features: Samples, start: float, end: float) -> "Calibration":
        """Add the rows of ticks × features that lie in a trial."""
        rows = features[(ticks / TICKS_A_SECOND > start) & (ticks / TICKS_A_SECOND <= end)]
        is_known = np.isfinite(rows)
        sums = np.where(is_known, rows, 0).sum(axis=0) + (self.sums or 0)
        return Calibration(tuple(sums.tolist()), tuple((is_known.sum(axis=0) + (self.counts or 0)).tolist()))

    @property
    def levels(self) -> Samples | None:
        """The means, or None until each feature has been known for two seconds."""
        return np.divide(self.sums, self.counts) if min(self.counts, default=0) >= LEAST_TICKS else None
