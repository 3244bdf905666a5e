"""An estimate's interval and its p, made together so that they cannot disagree.

A score can be high by luck in the choice of participants or of stimuli. A t-test over participants allows for the
first, and a permutation test for the second. p is the larger of their two p-values, and the interval spans both of
their intervals. So the interval excludes the null value exactly when p is under 0.05.
"""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from affectrig.data.recording import Samples
from affectrig_analysis.models.evaluation.comparison import fisher_z

ALPHA = 0.05
LEAST_PERMUTATIONS = round(1 / ALPHA)
"""With fewer, p cannot fall below ALPHA."""
WIDENING = float(np.sqrt(2))
"""Folds share training data, so their results vary less than independent ones would."""
_TIE = 1e-9
"""A permutation that falls short of the estimate only by rounding counts as reaching it."""


@dataclass(frozen=True)
class Null:
    """What an estimate is tested against."""

    draws: Samples
    """The same estimate, the mean over participants, in each permutation."""
    value: float = 0.0
    """What no effect means: 0, or the accuracy of chance."""
    is_correlation: bool = False
    """Distances are then measured in Fisher's z, since a correlation varies less near 1."""
    comparisons: int = 1
    """For Bonferroni's correction of both p and the interval."""


def estimate_mean(
    by_participant: Samples, bounds: tuple[float, float], null: Null | None = None
) -> dict[str, float | None]:
    """Return the `value`, `low`, `high`, `p` and `participants` of the mean over those who have a value.

    p is two-sided. Without a null there is no p, and the interval shows only the spread over participants.
    """
    values = by_participant[np.isfinite(by_participant)]
    mean = float(values.mean()) if len(values) else None
    (low, high), p = interval(values, alpha=ALPHA / (null.comparisons if null else 1)), None
    if null and mean is not None and len(null.draws) and len(values) > 1:
        permutation_low, permutation_high, permutation_p = _permutation_test(mean, null)
        low, high = min(low, permutation_low), max(high, permutation_high)
        p = min(max(permutation_p, null.comparisons * _t_test(values, null.value)), 1.0)
    low, high = np.clip((low, high), *bounds).tolist()
    return {"value": mean, "low": low, "high": high, "p": p, "participants": len(values)}


def interval(values: Samples, widening: float = WIDENING, alpha: float = ALPHA) -> tuple[float, float]:
    """The t interval of the mean."""
    if len(values) < 2:
        return np.nan, np.nan
    reach = widening * stats.t.ppf(1 - alpha / 2, len(values) - 1) * stats.sem(values)
    return float(values.mean() - reach), float(values.mean() + reach)


def _t_test(values: Samples, null_value: float) -> float:
    distance, error = abs(values.mean() - null_value), WIDENING * stats.sem(values)
    if not error:
        return 0.0 if distance else 1.0
    return float(2 * stats.t.sf(distance / error, len(values) - 1))


def _permutation_test(mean: float, null: Null) -> tuple[float, float, float]:
    """The interval reaches as far from the estimate as an estimate must lie from the null value to be significant."""
    scaled = np.concatenate([[mean, null.value], null.draws])
    scaled = fisher_z(scaled) if null.is_correlation else scaled
    observed, centre = scaled[:2]
    distances = np.sort(np.abs(scaled[2:] - centre))[::-1] + _TIE
    p_by_count = null.comparisons * np.arange(1, len(distances) + 2) / (len(distances) + 1)
    significant = int(np.sum(p_by_count < ALPHA))
    reach = distances[significant - 1] if significant else np.inf
    ends = np.array([observed - reach, observed + reach])
    low, high = np.tanh(ends) if null.is_correlation else ends
    return float(low), float(high), float(p_by_count[np.sum(distances >= abs(observed - centre))])
