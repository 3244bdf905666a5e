"""Stores, loads and applies the models that a lab has trained with `affectrig face-train`.

They are stored as plain numbers in JSON, so loading one cannot run code. The field names are part of that format.
"""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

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
    """What all kinds of model file have in common."""

    format: int = 1
    held_out: dict[str, float] = {}
    """The model's cross-validated scores."""
    folds: str = "participants"
    """What was held out for them."""

    def save(self, path: Path) -> None:
        write_atomically(path, msgspec.json.encode(self))


class UnitRegressors(StoredModel, tag="units"):
    """A linear regression for each action unit, from the face's shape and texture to the unit's intensity."""

    units: list[str]
    weights: Matrix
    """Units × features: those of the shape, and then those of the texture."""
    intercepts: list[float]
    texture: Matrix = []
    """The principal components of the texture, as components × pixels. It is empty for a model of the shape alone."""

    def texture_reducer(self) -> Callable[[Samples], Samples] | None:
        """Returns the function from a frame's texture to its principal components, if the model uses them."""
        return np.array(self.texture, np.float32).dot if self.texture else None

    def predict(self, shapes: Samples, textures: Samples) -> pd.DataFrame:
        """`textures` holds each frame's principal components. A tracker's table has none."""
        if textures.shape[1] != len(self.texture):
            cause = "the model of action units was trained with texture, and a tracker's table has none."
            raise UserError(cause, "Score the video itself, or train a model on trackers' tables.")
        features = np.hstack([shape_features(shapes), from_median(textures)])
        return pd.DataFrame((features @ np.array(self.weights).T + self.intercepts).clip(0), columns=self.units)


class Array(msgspec.Struct):
    shape: list[int]
    values: list[float]


class PointModel(StoredModel, tag="points"):
    """A constrained local model or an active appearance model of some of the 41 landmarks."""

    points: list[str]
    method: Literal["clm", "aam"]
    arrays: dict[str, Array]
    """The fields of the classes in `point_fitting`."""

    @classmethod
    def of(
        cls, points: list[str], method: Literal["clm", "aam"], fitter: Any, held_out: dict[str, float]
    ) -> "PointModel":
        fields = asdict(fitter)
        arrays = {name: Array(list(a.shape), a.ravel().tolist()) for name, a in (fields.pop("shape") | fields).items()}
        return cls(points, method, arrays, held_out=held_out)

    def fitter(self) -> Any:
        from affectrig_signals.face.point_fitting import FITTERS, ShapeModel

        arrays: dict[str, Any] = {name: np.reshape(array.values, array.shape) for name, array in self.arrays.items()}
        return FITTERS[self.method](ShapeModel(arrays.pop("offset"), arrays.pop("modes")), **arrays)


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
    points: PointModel | None = None


def load_trained(paths: list[Path]) -> TrainedModels:
    """Reads these model files. No two may be of the same kind."""
    trained = TrainedModels()
    for path in paths:
        require_file(path, limit_mb=200)
        try:
            model: Any = msgspec.json.decode(
                path.read_bytes(), type=UnitRegressors | EmotionSvm | EmotionHmms | PointModel
            )
        except msgspec.DecodeError:
            raise UserError("it is not a model from 'affectrig face-train'.", "Check the path.", file=path) from None
        if model.format > 1:
            raise UserError(f"it is in format {model.format}.", "Upgrade affectrig.", file=path)
        if getattr(trained, kind := model.__struct_config__.tag):
            raise UserError(f"it is a second model of the kind '{kind}'.", "Give one of each kind.", file=path)
        trained = replace(trained, **{kind: model})
    return trained


def shape_features(shapes: Samples) -> Samples:
    """Each landmark's displacement from the person's median. Depth is omitted, since trackers differ most in it."""
    return from_median(shapes[..., :2].reshape(len(shapes), -1))


def from_median(frames: Samples) -> Samples:
    return np.asarray(frames - np.median(frames, axis=0))


def _emotion_table(probabilities: Samples, index: pd.Index, emotions: list[str]) -> pd.DataFrame:
    """Has a column for each of the seven emotions, with 0 for those that the model was not trained on."""
    return pd.DataFrame(probabilities, index, emotions).reindex(columns=list(EMOTIONS), fill_value=0.0)
