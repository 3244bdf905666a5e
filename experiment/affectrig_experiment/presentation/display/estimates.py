"""The live estimates that the window has received."""

from collections import deque
from itertools import takewhile
from statistics import mean

from affectrig.config.steps import LONGEST_STEP
from affectrig_hardware.messages import Estimate
from affectrig_signals.causal import TICKS_A_SECOND

STALE_SECONDS = 0.6
RESPONSE_SECONDS = 1.0
"""The features reach this far back, so a stimulus is observed from this long after its onset."""
LEAST_SHARE = 0.5


class RecentEstimates:
    """Keeps enough estimates to cover the longest possible step."""

    def __init__(self) -> None:
        self._estimates: deque[Estimate] = deque(maxlen=round(LONGEST_STEP * TICKS_A_SECOND))

    def add(self, estimate: Estimate) -> None:
        self._estimates.append(estimate)

    def current(self, now: float) -> float | None:
        """Return the latest value, or None if that is missing or old."""
        return (
            self._estimates[-1].value if self._estimates and now - self._estimates[-1].time <= STALE_SECONDS else None
        )

    def mean_during(self, span: tuple[float, float] | None) -> float | None:
        """Return the mean estimate for a stimulus, or None unless half of that time has one."""
        if not span:
            return None
        start, end = span[0] + min(RESPONSE_SECONDS, (span[1] - span[0]) / 2), span[1]
        recent = takewhile(lambda estimate: estimate.time >= start, reversed(self._estimates))
        values = [estimate.value for estimate in recent if estimate.time <= end and estimate.value is not None]
        return mean(values) if values and len(values) >= LEAST_SHARE * (end - start) * TICKS_A_SECOND else None
