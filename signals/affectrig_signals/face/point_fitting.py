"""Fits landmarks as a lab marks them, by a constrained local model (CLM) or an active appearance model (AAM).

Both start from the mesh's points, in a grey crop of the face. Their shape model describes how the marks deviate from
the mesh, and not the marks themselves. An expression that the marked frames lack is thus still followed.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import cv2
import numpy as np
from scipy.special import expit

from affectrig.data.recording import Samples
from affectrig_signals.face.texture import Warp

Method = Literal["clm", "aam"]
CROP_PIXELS, CROP_MARGIN = 192, 1.25
SHAPE_VARIANCE_KEPT = 0.98
PATCH_PIXELS, SEARCH_PIXELS = 15, 8
KERNEL_SDS = (4, 4, 2, 2, 2, 1, 1, 1)
"""The width of the mean shift's Gaussian kernel at each iteration, in pixels."""
NEGATIVE_PATCHES = 24
AAM_SCALE, AAM_ITERATIONS, APPEARANCE_MODES = 0.5, 6, 20


class MarkedFace(NamedTuple):
    """One training example. Points are in pixels of the crop."""

    grey: Samples
    mesh_points: Samples
    marks: Samples


@dataclass(frozen=True)
class ShapeModel:
    """A point distribution model. Its parameters have a standard normal prior."""

    offset: Samples
    """The mean deviation of the marks from the mesh, as points × 2."""
    modes: Samples
    """Points × 2 × parameters."""

    @classmethod
    def train(cls, faces: list[MarkedFace]) -> "ShapeModel":
        deviations = np.array([face.marks - face.mesh_points for face in faces])
        _, singular, directions = np.linalg.svd((deviations - deviations.mean(axis=0)).reshape(len(faces), -1), False)
        count = int(np.searchsorted(np.cumsum(singular**2), SHAPE_VARIANCE_KEPT * np.sum(singular**2))) + 1
        modes = directions[:count].T * singular[:count].clip(1e-6) / np.sqrt(len(faces))
        return cls(deviations.mean(axis=0), modes.reshape(-1, 2, count))

    @property
    def jacobian(self) -> Samples:
        return self.modes.reshape(-1, self.modes.shape[2])

    def points(self, mesh_points: Samples, parameters: Samples) -> Samples:
        return np.asarray(mesh_points + self.offset + self.modes @ parameters)


@dataclass(frozen=True)
class Clm:
    """A logistic patch expert for each point, fitted by regularised landmark mean shift (Saragih et al., 2011)."""

    shape: ShapeModel
    experts: Samples
    """Points × the weights of a patch."""
    intercepts: Samples

    @classmethod
    def train(cls, faces: list[MarkedFace]) -> "Clm":
        from sklearn.linear_model import LogisticRegression

        rng, fits = np.random.default_rng(0), []
        for point in range(len(faces[0].marks)):
            patches, is_on_mark = [], []
            for face in faces:
                angles, distances = rng.uniform((0, 2), (2 * np.pi, SEARCH_PIXELS), (NEGATIVE_PATCHES, 2)).T
                wrong = distances[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
                for shift in (*rng.uniform(-0.5, 0.5, (3, 2)), *wrong):
                    patch = _patch(face.grey, face.marks[point] + shift, PATCH_PIXELS).ravel()
                    patches.append((patch - patch.mean()) / max(np.linalg.norm(patch - patch.mean()), 1e-6))
                    is_on_mark.append(np.abs(shift).max() < 1)
            fits.append(LogisticRegression(C=10, max_iter=300).fit(patches, is_on_mark))
        experts = np.array([fit.coef_[0] for fit in fits]).reshape(-1, PATCH_PIXELS, PATCH_PIXELS)
        return cls(ShapeModel.train(faces), experts, np.array([fit.intercept_[0] for fit in fits]))

    def fit(self, grey: Samples, mesh_points: Samples) -> Samples:
        jacobian, parameters = self.shape.jacobian, np.zeros(self.shape.modes.shape[2])
        starts, steps = self.shape.points(mesh_points, parameters), np.arange(-SEARCH_PIXELS, SEARCH_PIXELS + 1)
        responses = np.array([self._response(grey, point, start).ravel() for point, start in enumerate(starts)])
        candidates = starts[:, None] + np.stack(np.meshgrid(steps, steps), axis=2).reshape(-1, 2)
        for sd in KERNEL_SDS:
            offsets = candidates - self.shape.points(mesh_points, parameters)[:, None]
            weights = responses * np.exp(-np.sum(offsets**2, axis=2) / (2 * sd**2)) + 1e-300
            shifts = np.einsum("pc,pci->pi", weights, offsets) / weights.sum(axis=1, keepdims=True)
            curvature = jacobian.T @ jacobian + sd**2 * np.eye(len(parameters))
            parameters = parameters + np.linalg.solve(curvature, jacobian.T @ shifts.ravel() - sd**2 * parameters)
        return self.shape.points(mesh_points, parameters)

    def _response(self, grey: Samples, point: int, centre: Samples) -> Samples:
        """The probability that the point lies at each pixel around `centre`."""
        region, expert = _patch(grey, centre, PATCH_PIXELS + 2 * SEARCH_PIXELS), self.experts[point].astype(np.float32)
        correlations = cv2.matchTemplate(region, expert, cv2.TM_CCOEFF_NORMED)
        return np.asarray(expit(np.linalg.norm(expert - expert.mean()) * correlations + self.intercepts[point]))


def _patch(grey: Samples, centre: Samples, pixels: int) -> Samples:
    return cv2.getRectSubPix(grey, (pixels, pixels), (float(centre[0] - 0.5), float(centre[1] - 0.5)))


@dataclass(frozen=True)
class Aam:
    """Fits shape and texture together by Gauss–Newton steps, with the texture's principal components projected out."""

    shape: ShapeModel
    mean_points: Samples
    mean_texture: Samples
    regression: Samples
    """Parameters × texture: the error of the parameters that a difference from the mean texture points to."""
    gain: Samples
    """Parameters × parameters: how far that estimate is trusted over the prior."""

    @classmethod
    def train(cls, faces: list[MarkedFace]) -> "Aam":
        shape, nothing = ShapeModel.train(faces), np.zeros(0)
        model = cls(shape, np.mean([face.marks for face in faces], axis=0), nothing, nothing, nothing)

        def textures(shift: Samples) -> Samples:
            return np.array([model._texture(_smoothed(f.grey), f.mesh_points, f.marks + shift) for f in faces])

        marked = textures(np.zeros(2))
        slopes = [(textures(mode) - textures(-mode)).mean(axis=0) / 2 for mode in shape.modes.transpose(2, 0, 1)]
        residuals = marked - marked.mean(axis=0)

        def regression_from(examples: Samples) -> Samples:
            appearance = np.linalg.svd(examples, False)[2][: min(APPEARANCE_MODES, len(examples) // 3)]
            return np.linalg.pinv((slopes - slopes @ appearance.T @ appearance).T)

        # The noise is that of faces whose appearance the model has not seen, as a participant's will be.
        parts = np.array_split(np.arange(len(faces)), 4)
        errors = np.vstack([residuals[part] @ regression_from(np.delete(residuals, part, axis=0)).T for part in parts])
        regression, noise = regression_from(residuals), errors.T @ errors / len(errors)
        gain = np.linalg.inv(np.eye(len(noise)) + noise)
        return replace(model, mean_texture=marked.mean(axis=0), regression=regression, gain=gain)

    def fit(self, grey: Samples, mesh_points: Samples) -> Samples:
        grey, parameters = _smoothed(grey), np.zeros(len(self.gain))
        for _ in range(AAM_ITERATIONS):
            texture = self._texture(grey, mesh_points, self.shape.points(mesh_points, parameters))
            parameters = self.gain @ (parameters - self.regression @ (texture - self.mean_texture))
        return self.shape.points(mesh_points, parameters)

    @cached_property
    def _warp(self) -> Warp:
        return Warp(AAM_SCALE * np.vstack([self.mean_points, _frame_around(self.mean_points)]))

    def _texture(self, grey: Samples, mesh_points: Samples, points: Samples) -> Samples:
        return self._warp.texture(grey, np.vstack([points, _frame_around(mesh_points + self.shape.offset)]))


def _frame_around(points: Samples) -> Samples:
    """Four corners around the points, so that the texture includes the edges on both sides of the outermost ones."""
    low, high = points.min(axis=0) - SEARCH_PIXELS, points.max(axis=0) + SEARCH_PIXELS
    return np.array([low, (low[0], high[1]), high, (high[0], low[1])])


def _smoothed(grey: Samples) -> Samples:
    return cv2.GaussianBlur(grey, (0, 0), 1)


FITTERS: dict[Method, type[Clm] | type[Aam]] = {"clm": Clm, "aam": Aam}
