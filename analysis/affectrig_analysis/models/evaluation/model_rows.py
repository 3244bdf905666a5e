"""The rows of models.csv."""

from dataclasses import asdict, dataclass, fields

import numpy as np

from affectrig.data.recording import Samples
from affectrig_analysis.features.trials import Row
from affectrig_analysis.models.evaluation.inference import Null, estimate_mean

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

    def row(self, metric: str, by_participant: Samples, null: Null | None = None) -> Row:
        """The mean over the participants who have a value, with its 95% interval, and its p if there is a null."""
        return asdict(self) | {"metric": metric} | estimate_mean(by_participant, _BOUNDS.get(metric, (-1, 1)), null)


MODEL_COLUMNS = (*(field.name for field in fields(ModelName)), "metric", "value", "low", "high", "p", "participants")
