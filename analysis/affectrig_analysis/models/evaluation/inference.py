"""Computes the confidence interval and the p-value of a model's score together, so that they cannot disagree.

A score can be high by luck in the sampling of participants or of stimuli. A t-test over participants allows for the
first, and a permutation test for the second. p is the larger of their two p-values, and the interval spans both of
their intervals. The interval therefore excludes the null value exactly when p is below 0.05.
"""

from dataclasses import asdict, dataclass, fields

import numpy as np
from scipy import stats

from affectrig.data.recording import Samples
from affectrig_analysis.features.trials import Row

ALPHA = 0.05
LEAST_PERMUTATIONS = round(1 / ALPHA)
"""With fewer permutations than this, p cannot fall below ALPHA."""
WIDENING = float(np.sqrt(2))
"""Standard errors are multiplied by this, because folds share training data and so vary less than independent ones."""
_TIE = 1e-9
"""A permutation that falls short of the estimate only by rounding counts as reaching it."""
_BOUNDS = {"mse": (0, np.inf), "accuracy": (0, 1), "balanced_accuracy": (0, 1), "auc": (0, 1)}
"""The range of each metric that is no correlation. Intervals are clipped to it."""


@dataclass(frozen=True)
class Null:
    """The null distribution that an estimate is tested against."""

    draws: Samples
    """The mean over participants in each permutation."""
    value: float = 0.0
    """The expected value without an effect: 0, or chance accuracy."""
    is_correlation: bool = False
    """If so, distances are measured in Fisher's z, because a correlation varies less near 1."""
    comparisons: int = 1
    """The number of comparisons, for a Bonferroni correction of both p and the interval."""


@dataclass(frozen=True)
class ModelName:
    """The columns of models.csv that identify one model under one cross-validation scheme."""

    analysis: str
    block: str
    target: str
    recipe: str
    inputs: str
    features: str
    model: str
    held_out: str

    def row(self, metric: str, by_participant: Samples, null: Null | None = None) -> Row:
        """Return the row of models.csv for one metric, from each participant's value."""
        return asdict(self) | {"metric": metric} | estimate_mean(by_participant, _BOUNDS.get(metric, (-1, 1)), null)


MODEL_COLUMNS = (*(field.name for field in fields(ModelName)), "metric", "value", "low", "high", "p", "participants")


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
    """Return the t confidence interval of the mean, with its half-width multiplied by `widening`."""
    if len(values) < 2:
        return np.nan, np.nan
    half_width = widening * stats.t.ppf(1 - alpha / 2, len(values) - 1) * stats.sem(values)
    return float(values.mean() - half_width), float(values.mean() + half_width)


def fisher_z(r: Samples) -> Samples:
    return np.asarray(np.arctanh(np.clip(r, -0.9999, 0.9999)))


def _t_test(values: Samples, null_value: float) -> float:
    distance, error = abs(values.mean() - null_value), WIDENING * stats.sem(values)
    if not error:
        return 0.0 if distance else 1.0
    return float(2 * stats.t.sf(distance / error, len(values) - 1))


def _permutation_test(mean: float, null: Null) -> tuple[float, float, float]:
    """Return low, high and p. The half-width is the least distance from the null value that would be significant."""
    scaled = np.concatenate([[mean, null.value], null.draws])
    scaled = fisher_z(scaled) if null.is_correlation else scaled
    observed, centre = scaled[:2]
    distances = np.sort(np.abs(scaled[2:] - centre))[::-1] + _TIE
    p_by_count = null.comparisons * np.arange(1, len(distances) + 2) / (len(distances) + 1)
    significant = int(np.sum(p_by_count < ALPHA))
    half_width = distances[significant - 1] if significant else np.inf
    ends = np.array([observed - half_width, observed + half_width])
    low, high = np.tanh(ends) if null.is_correlation else ends
    return float(low), float(high), float(p_by_count[np.sum(distances >= abs(observed - centre))])
