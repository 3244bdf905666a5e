"""Models that a lab trained on its own data. They are stored as JSON: plain numbers, which can run no code."""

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
from affectrig_analysis.features.face.regions import REGIONS

Matrix = list[list[float]]
WINDOW_SECONDS = 1.0


class _Stored(msgspec.Struct, tag_field="kind", kw_only=True):
    format: int = 1
    held_out: dict[str, float] = {}
    """Its scores on people whom it had not seen."""


class UnitRegressors(_Stored, tag="units"):
    units: list[str]
    weights: Matrix
    intercepts: list[float]

    def predict(self, shapes: Samples) -> pd.DataFrame:
        values = shape_features(shapes) @ np.array(self.weights).T + self.intercepts
        return pd.DataFrame(values.clip(0), columns=self.units)


class EmotionSvm(_Stored, tag="emotions"):
    units: list[str]
    emotions: list[str]
    centre: list[float]
    spread: list[float]
    gamma: float
    support: Matrix
    weights: Matrix
    """Each emotion against the rest."""
    intercepts: list[float]

    def predict(self, table: pd.DataFrame) -> pd.DataFrame | None:
        """None if the table lacks its action units."""
        from sklearn.metrics.pairwise import rbf_kernel

        if not set(self.units) <= set(table) or not len(known := table[self.units].dropna()):
            return None
        parts = np.array_split((known.to_numpy() - self.centre) / self.spread, 1 + len(known) // 2000)
        support, weights = np.array(self.support), np.array(self.weights)
        margins = np.vstack([rbf_kernel(part, support, self.gamma) @ weights.T for part in parts]) + self.intercepts
        return _seven(softmax(3 * margins, axis=1), known.index, self.emotions)


class Hmm(msgspec.Struct):
    start: list[float]
    moves: Matrix
    means: Matrix
    variances: Matrix

    def model(self) -> Any:
        from hmmlearn.hmm import GaussianHMM

        model = GaussianHMM(len(self.start), "diag")
        model.startprob_, model.transmat_, model.means_ = map(np.array, (self.start, self.moves, self.means))
        model.covars_ = np.array(self.variances)
        return model


class EmotionHmms(_Stored, tag="hmms"):
    models: dict[str, dict[str, Hmm]]
    """By emotion and region."""

    def predict(self, changes: pd.DataFrame, parts: list[slice], rate: float) -> pd.DataFrame:
        """Each second goes to the emotions by how likely their models find its frames."""
        values = {name: changes[list(region.measures)].to_numpy() for name, region in REGIONS.items()}
        models = [{name: own[name].model() for name in REGIONS} for own in self.models.values()]
        scores, step = np.zeros((len(changes), len(models))), max(round(WINDOW_SECONDS * rate), 1)
        for window in (
            slice(at, min(at + step, part.stop)) for part in parts for at in range(part.start, part.stop, step)
        ):
            totals = [sum(own[name].score(values[name][window]) for name in REGIONS) for own in models]
            scores[window] = np.array(totals) / (window.stop - window.start)
        return _seven(softmax(scores, axis=1), changes.index, list(self.models))


@dataclass(frozen=True)
class Trained:
    units: UnitRegressors | None = None
    emotions: EmotionSvm | None = None
    hmms: EmotionHmms | None = None


def shape_features(shapes: Samples) -> Samples:
    """Each point's place against this person's median one. Depth is left out, since trackers differ most in it."""
    flat = shapes[..., :2].reshape(len(shapes), -1)
    return np.asarray(flat - np.median(flat, axis=0))


def save_model(path: Path, model: _Stored) -> None:
    write_atomically(path, msgspec.json.encode(model))


def load_trained(paths: list[Path]) -> Trained:
    trained = Trained()
    for path in paths:
        require_file(path, limit_mb=200)
        try:
            model: Any = msgspec.json.decode(path.read_bytes(), type=UnitRegressors | EmotionSvm | EmotionHmms)
        except msgspec.DecodeError:
            raise UserError("it is no model from 'affectrig face-train'.", "Check the path.", file=path) from None
        if model.format > 1:
            raise UserError(f"it is in format {model.format}.", "Upgrade affectrig.", file=path)
        trained = replace(trained, **{model.__struct_config__.tag: model})
    return trained


def _seven(shares: Samples, index: pd.Index, names: list[str]) -> pd.DataFrame:
    return pd.DataFrame(shares, index, names).reindex(columns=list(EMOTIONS), fill_value=0.0)
