"""A saved model, which turns calibrated features into a rating. Its file is plain JSON, and holds no code."""

import json
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from affectrig.data.recording import Samples
from affectrig.errors import UserError
from affectrig.io.files import require_file
from affectrig_signals.causal.inputs import ModelInput

MODEL_FORMAT = 1
"""It changes with the file's layout, and with any change to a transform that calibration does not cancel."""
LIMIT_MB = 20


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class Linear(_Part):
    kind: Literal["linear"] = "linear"
    intercept: float
    weights: list[float]

    def fits(self, features: int) -> bool:
        return len(self.weights) == features

    def predict(self, features: Samples) -> Samples:
        return np.asarray(self.intercept + features @ self.weights)


class Tree(_Part):
    """A regression tree, as a list for each property of its nodes. A leaf has −1 for its children."""

    feature: list[int]
    threshold: list[float]
    below: list[int]
    above: list[int]
    value: list[float]


class Forest(_Part):
    kind: Literal["forest"] = "forest"
    trees: Annotated[list[Tree], Field(min_length=1)]

    def fits(self, features: int) -> bool:
        """Whether each tree is well formed. Children follow their parent, so that every descent ends."""
        return all(
            len({len(part) for _, part in tree}) == 1
            and len(tree.value) > 0
            and all(
                below < 0
                or (0 <= feature < features and node < min(below, above) <= max(below, above) < len(tree.value))
                for node, (feature, below, above) in enumerate(zip(tree.feature, tree.below, tree.above, strict=True))
            )
            for tree in self.trees
        )

    def predict(self, features: Samples) -> Samples:
        feature, threshold, below, above, value, roots = self._nodes
        rounded, rows = features.astype(np.float32), np.arange(len(features))[:, None]  # as scikit-learn compares them
        nodes = np.tile(roots, (len(features), 1))
        while (is_inner := below[nodes] >= 0).any():
            children = np.where(rounded[rows, feature[nodes]] <= threshold[nodes], below[nodes], above[nodes])
            nodes = np.where(is_inner, children, nodes)
        return np.asarray(value[nodes].mean(axis=1))

    @cached_property
    def _nodes(self) -> tuple[Samples, ...]:
        """The nodes of all trees in one numbering, and the number of each tree's root."""
        sizes = [len(tree.value) for tree in self.trees]
        roots = np.cumsum([0, *sizes[:-1]])
        feature, threshold, below, above, value = (
            np.concatenate([getattr(t, name) for t in self.trees]) for name in Tree.model_fields
        )
        is_leaf, offsets = below < 0, np.repeat(roots, sizes)
        below, above = (np.where(is_leaf, -1, child + offsets) for child in (below, above))
        return np.where(is_leaf, 0, feature), threshold, below, above, value, roots


class HeldOutScore(_Part):
    """How well the model's method predicted what it was not trained on."""

    held_out: str
    r: float | None
    """The mean over participants of the correlation between ratings and predictions."""
    rmse: float
    rmse_of_mean: float
    """The error of always predicting the training ratings' mean."""


class SavedModel(_Part):
    """The contents of a model's file. docs/closed-loop.md describes it."""

    model_format: int = MODEL_FORMAT
    target: str
    scale: tuple[float, float]
    inputs: Annotated[list[ModelInput], Field(min_length=1)]
    preprocessing: dict[str, str]
    calibration: str
    """The block whose mean was subtracted from each session's features."""
    features: list[str]
    regressor: Annotated[Linear | Forest, Field(discriminator="kind")]
    scores: list[HeldOutScore]
    participants: int
    simulated: bool
    trained_on: list[str]
    """The fingerprint of each session, by which a withdrawal finds this model. It names nobody."""

    @model_validator(mode="after")
    def _check_regressor(self) -> Self:
        if not (self.regressor.fits(len(self.features)) and self.scale[0] < self.scale[1]):
            raise ValueError("the regressor does not fit the features or the scale")
        return self

    def predict(self, features: Samples, levels: Samples) -> Samples:
        """Return the rating for each row of features, within the scale. It is NaN if any feature is."""
        ratings, is_known = np.full(len(features), np.nan), np.isfinite(features).all(axis=1)
        ratings[is_known] = self.regressor.predict(features[is_known] - levels).clip(*self.scale)
        return ratings


def is_model_file(path: Path) -> bool:
    """Whether `train` wrote this file, in whichever format."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return b'"model_format"' in file.read(100)


def load_model(path: Path) -> SavedModel:
    """Read a model's file, or raise UserError."""
    if not path.is_file():
        raise UserError("there is no such model.", "Make one with 'affectrig train STUDY -o FILE'.", file=path)
    require_file(path, LIMIT_MB)
    try:
        data = json.loads(path.read_bytes())
        if data["model_format"] != MODEL_FORMAT:
            cause = f"this model has format {data['model_format']}, and this affectrig reads {MODEL_FORMAT}."
            raise UserError(cause, "Upgrade affectrig, or train it again.", file=path)
        return SavedModel.model_validate(data)
    except (ValueError, KeyError, TypeError, RecursionError, ValidationError) as error:
        raise UserError(
            "this is no model of 'affectrig train', or it is damaged.", "Train it again.", file=path
        ) from error
