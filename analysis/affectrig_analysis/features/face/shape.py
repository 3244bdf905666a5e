"""The 3D point distribution model: a rigid pose, and modes of shape under a Gaussian prior."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from affectrig.data.recording import Samples

MOST_MODES = 20


@dataclass(frozen=True)
class Shapes:
    points: Samples
    """Frames × 41 × 3, as if the head were still and faced the camera. The eyes' outer corners are 1 apart."""
    pose: Samples
    """Frames × pitch, yaw and roll in degrees."""


def superimpose(points: Samples, reference: Samples) -> tuple[Samples, Samples, Samples]:
    """For frames × points × 3: the rotation, scale and centre that take the centred reference to each frame."""
    centres, reference = points.mean(axis=1, keepdims=True), reference - reference.mean(axis=0)
    left, strengths, right = np.linalg.svd(np.einsum("fpi,pj->fij", points - centres, reference))
    signs = np.ones_like(strengths)
    signs[:, 2] = np.sign(np.linalg.det(left @ right))  # never a mirror image
    return left * signs[:, None] @ right, (strengths * signs).sum(axis=1) / np.sum(reference**2), centres


def angles(rotations: Samples) -> Samples:
    """Pitch is positive for looking up, yaw towards the picture's right, and roll clockwise in the picture."""
    yaw, pitch, roll = Rotation.from_matrix(rotations).as_euler("YXZ", degrees=True).T
    return np.column_stack([-pitch, -yaw, roll])


def fit_shapes(points: Samples, anchors: Samples) -> Shapes:
    """The mean and the modes are this person's own. So pitch is against their usual one."""

    def held_still(values: Samples, fit: tuple[Samples, Samples, Samples]) -> Samples:
        return np.asarray((values - fit[2]) @ fit[0] / fit[1][:, None, None])

    points, anchors = points.astype(float), anchors.astype(float)
    usual = np.median(anchors - anchors.mean(axis=1, keepdims=True), axis=0)
    usual = np.median(held_still(anchors, fit := superimpose(anchors, _levelled(usual))), axis=0)
    fit = superimpose(anchors, _levelled(usual))
    flat = held_still(points, fit).reshape(len(points), -1)
    mean = flat.mean(axis=0)
    variances, modes = (part[..., ::-1] for part in np.linalg.eigh((flat - mean).T @ (flat - mean) / len(flat)))
    # The prior draws a mode towards the mean as far as its variance is only the tracker's noise.
    noise = max(float(variances[MOST_MODES:].mean()), 1e-12)
    kept, shrinking = modes[:, :MOST_MODES], np.clip(1 - noise / np.maximum(variances[:MOST_MODES], 1e-12), 0, 1)
    return Shapes((mean + (flat - mean) @ kept * shrinking @ kept.T).reshape(points.shape), angles(fit[0]))


def _levelled(anchors: Samples) -> Samples:
    across = anchors[3] - anchors[0]
    turn = Rotation.align_vectors([[1, 0, 0]], [across])[0]
    return np.asarray(turn.apply(anchors) / np.linalg.norm(across))
