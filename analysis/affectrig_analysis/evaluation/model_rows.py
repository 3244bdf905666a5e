"""The rows of models.csv."""

from dataclasses import asdict, dataclass, fields

import numpy as np
from scipy import stats

from affectrig.recording import Samples
from affectrig_analysis.trials import Row

WIDENING = float(np.sqrt(2))
"""Folds share training data, so their results vary less than independent ones would."""
_BOUNDS = {"mse": (0, np.inf), "accuracy": (0, 1), "balanced_accuracy": (0, 1), "auc": (0, 1)}


@dataclass(frozen=True)
class ModelName:
    analysis: str
    block: str
    target: str
    recipe: str
    inputs: str
    features: str
    model: str
    held_out: str

    def row(self, metric: str, by_participant: Samples, p: float | None = None) -> Row:
        """The mean over the participants who have a value, with its approximate 95% interval."""
        values = by_participant[np.isfinite(by_participant)]
        low, high = np.clip(interval(values), *_BOUNDS.get(metric, (-1, 1)))
        value = float(values.mean()) if len(values) else None
        numbers = {"value": value, "low": float(low), "high": float(high), "p": p, "participants": len(values)}
        return asdict(self) | {"metric": metric} | numbers


MODEL_COLUMNS = (*(field.name for field in fields(ModelName)), "metric", "value", "low", "high", "p", "participants")


def interval(values: Samples, widening: float = WIDENING) -> tuple[float, float]:
    if len(values) < 2:
        return np.nan, np.nan
    reach = widening * stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return float(values.mean() - reach), float(values.mean() + reach)
