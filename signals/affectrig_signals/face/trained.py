"""Stores, loads and applies the models that a lab has trained with `affectrig face-train`.

They are stored as plain numbers in JSON, so loading one cannot run code. The field names are part of that format.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd
from scipy.special import softmax

from affectrig.data.face_points import EMOTIONS
from affectrig.data.recording import Samples
from affectrig.errors import UserError
from affectrig.io.files import require_file, write_atomically
from affectrig_signals.face.regions import REGIONS

Matrix = list[list[float]]
HMM_WINDOW_SECONDS = 1.0


class StoredModel(msgspec.Struct, tag_field="kind", kw_only=True):
    """What all three kinds of model file have in common."""

    format: int = 1
    held_out: dict[str, float] = {}
    """The model's cross-validated scores."""

    def save(self, path: Path) -> None:
        write_atomically(path, msgspec.json.encode(self))


class UnitRegressors(StoredModel, tag="units"):
    """A linear regression for each action unit, from the shape of the face to the unit's intensity."""

    units: list[str]
    weights: Matrix
    intercepts: list[float]

    def predict(self, shapes: Samples) -> pd.DataFrame:
        intensities = shape_features(shapes) @ np.array(self.weights).T + self.intercepts
        return pd.DataFrame(intensities.clip(0), columns=self.units)


class EmotionSvm(StoredModel, tag="emotions"):
    """One-versus-rest support vector machines with an RBF kernel, from standardized action units to emotions."""

    units: list[str]
    emotions: list[str]
    centre: list[float]
    spread: list[float]
    gamma: float
    support: Matrix
    weights: Matrix
    """The dual coefficients, as emotions × support vectors."""
    intercepts: list[float]

    def predict(self, frames: pd.DataFrame) -> pd.DataFrame | None:
        """Returns the emotions of the frames that have all of the model's action units, or None if no frame has."""
        from sklearn.metrics.pairwise import rbf_kernel

        if not set(self.units) <= set(frames) or not len(known := frames[self.units].dropna()):
            return None
        batches = np.array_split((known.to_numpy() - self.centre) / self.spread, 1 + len(known) // 2000)
        support, weights = np.array(self.support), np.array(self.weights)
        margins = np.vstack([rbf_kernel(batch, support, self.gamma) @ weights.T for batch in batches]) + self.intercepts
        return _emotion_table(softmax(3 * margins, axis=1), known.index, self.emotions)


class Hmm(msgspec.Struct):
    """A Gaussian hidden Markov model. `start` and `moves` are its initial and transition probabilities."""

    start: list[float]
    moves: Matrix
    means: Matrix
    variances: Matrix

    def to_hmmlearn(self) -> Any:
        from hmmlearn.hmm import GaussianHMM

        model = GaussianHMM(len(self.start), "diag")
        model.startprob_, model.transmat_, model.means_ = map(np.array, (self.start, self.moves, self.means))
        model.covars_ = np.array(self.variances)
        return model


class EmotionHmms(StoredModel, tag="hmms"):
    """A hidden Markov model for each emotion and each region of the face."""

    models: dict[str, dict[str, Hmm]]

    def predict(self, changes: pd.DataFrame, segments: list[slice], rate: float) -> pd.DataFrame:
        """Returns frames × emotions, from the mean log-likelihood of each second under each emotion's models."""
        values = {name: changes[list(region.distances)].to_numpy() for name, region in REGIONS.items()}
        models = [{name: hmms[name].to_hmmlearn() for name in REGIONS} for hmms in self.models.values()]
        scores, step = np.zeros((len(changes), len(models))), max(round(HMM_WINDOW_SECONDS * rate), 1)
        for segment in segments:
            for start in range(segment.start, segment.stop, step):
                window = slice(start, min(start + step, segment.stop))
                totals = [sum(hmms[name].score(values[name][window]) for name in REGIONS) for hmms in models]
                scores[window] = np.array(totals) / (window.stop - window.start)
        return _emotion_table(softmax(scores, axis=1), changes.index, list(self.models))


@dataclass(frozen=True)
class TrainedModels:
    """At most one model of each kind. Each field is named after the `kind` in the model's file."""

    units: UnitRegressors | None = None
    emotions: EmotionSvm | None = None
    hmms: EmotionHmms | None = None


def load_trained(paths: list[Path]) -> TrainedModels:
    """Reads these model files. Of two of the same kind, the later one is used."""
    trained = TrainedModels()
    for path in paths:
        require_file(path, limit_mb=200)
        try:
            model: Any = msgspec.json.decode(path.read_bytes(), type=UnitRegressors | EmotionSvm | EmotionHmms)
        except msgspec.DecodeError:
            raise UserError("it is not a model from 'affectrig face-train'.", "Check the path.", file=path) from None
        if model.format > 1:
            raise UserError(f"it is in format {model.format}.", "Upgrade affectrig.", file=path)
        trained = replace(trained, **{model.__struct_config__.tag: model})
    return trained


def shape_features(shapes: Samples) -> Samples:
    """Each landmark's displacement from the person's median. Depth is omitted, since trackers differ most in it."""
    flat = shapes[..., :2].reshape(len(shapes), -1)
    return np.asarray(flat - np.median(flat, axis=0))


def _emotion_table(probabilities: Samples, index: pd.Index, emotions: list[str]) -> pd.DataFrame:
    """Has a column for each of the seven emotions, with 0 for those that the model was not trained on."""
    return pd.DataFrame(probabilities, index, emotions).reindex(columns=list(EMOTIONS), fill_value=0.0)
