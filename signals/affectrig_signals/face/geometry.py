"""Measures a face from its landmarks: head pose, shape, distances within the face, blinks, nods and shakes."""

import numpy as np
import pandas as pd
from scipy import ndimage, signal
from scipy.spatial.transform import Rotation

from affectrig.data.face_points import POINTS
from affectrig.data.recording import Samples, Times

MAX_SHAPE_MODES = 20
CLOSED_EYE_SHARE = 0.6
"""The eyes count as closed below this share of their median opening in the surrounding 2 s."""
MAX_BLINK_SECONDS, BLINK_MARGIN_SECONDS = 0.5, 0.1
MIN_REVERSALS, MIN_REVERSAL_DEGREES, MAX_SECONDS_BETWEEN_REVERSALS = 3, 3.0, 0.6


def procrustes(points: Samples, reference: Samples) -> tuple[Samples, Samples, Samples]:
    """Returns the rotation, scale and centre that map the centred reference onto each frame of frames × points × 3."""
    centres, reference = points.mean(axis=1, keepdims=True), reference - reference.mean(axis=0)
    left, singular_values, right = np.linalg.svd(np.einsum("fpi,pj->fij", points - centres, reference))
    signs = np.ones_like(singular_values)
    signs[:, 2] = np.sign(np.linalg.det(left @ right))  # rules out a reflection
    return left * signs[:, None] @ right, (singular_values * signs).sum(axis=1) / np.sum(reference**2), centres


def pose_angles(rotations: Samples) -> Samples:
    """Converts rotation matrices to frames × (pitch, yaw, roll) in degrees.

    Pitch is positive upwards, yaw towards the picture's right, and roll clockwise in the picture.
    """
    yaw, pitch, roll = Rotation.from_matrix(rotations).as_euler("YXZ", degrees=True).T
    return np.column_stack([-pitch, -yaw, roll])


def fit_shape_model(points: Samples, anchors: Samples) -> tuple[Samples, Samples]:
    """Separates expression from head movement with a 3D point distribution model, which is fitted to these frames.

    Returns the shapes and the pose. The shapes are frames × 41 × 3 landmarks of a still head that faces the camera,
    with the outer eye corners 1 apart. The pose is that of `pose_angles`, with pitch relative to the person's usual.
    """

    def align(landmarks: Samples, transform: tuple[Samples, Samples, Samples]) -> Samples:
        rotations, scales, centres = transform
        return np.asarray((landmarks - centres) @ rotations / scales[:, None, None])

    points, anchors = points.astype(float), anchors.astype(float)
    reference = np.median(anchors - anchors.mean(axis=1, keepdims=True), axis=0)
    reference = np.median(align(anchors, procrustes(anchors, _level_eyes(reference))), axis=0)
    transform = procrustes(anchors, _level_eyes(reference))
    flat = align(points, transform).reshape(len(points), -1)
    mean = flat.mean(axis=0)
    variances, modes = (part[..., ::-1] for part in np.linalg.eigh((flat - mean).T @ (flat - mean) / len(flat)))
    # Under a Gaussian prior, each mode shrinks towards the mean by the share of its variance that is tracking noise.
    noise, modes = max(float(variances[MAX_SHAPE_MODES:].mean()), 1e-12), modes[:, :MAX_SHAPE_MODES]
    shrinkage = np.clip(1 - noise / np.maximum(variances[:MAX_SHAPE_MODES], 1e-12), 0, 1)
    return (mean + (flat - mean) @ modes * shrinkage @ modes.T).reshape(points.shape), pose_angles(transform[0])


def _level_eyes(anchors: Samples) -> Samples:
    """Rotates and scales one frame's anchors, so that the outer eye corners are 1 apart along the x axis."""
    across = anchors[3] - anchors[0]
    rotation = Rotation.align_vectors([[1, 0, 0]], [across])[0]
    return np.asarray(rotation.apply(anchors) / np.linalg.norm(across))


def facial_distances(shapes: Samples) -> pd.DataFrame:
    """Measures the brows, eyes and mouth in each of `fit_shape_model`'s shapes, in units of the outer-eye distance."""

    def mean_y(*prefixes: str) -> Samples:
        chosen = [index for index, point in enumerate(POINTS) if point.startswith(prefixes)]
        return np.asarray(shapes[:, chosen, 1].mean(axis=1))

    eyes = mean_y("eye_right_1", "eye_right_4", "eye_left_1", "eye_left_4")
    upper_lids = mean_y("eye_right_2", "eye_right_3", "eye_left_2", "eye_left_3")
    lower_lids = mean_y("eye_right_5", "eye_right_6", "eye_left_5", "eye_left_6")
    corners = shapes[:, [POINTS.index("corner_right_1"), POINTS.index("corner_left_1")]]
    return pd.DataFrame(
        {
            "brow_height": eyes - mean_y("brow"),
            "eye_opening": lower_lids - upper_lids,
            "mouth_opening": mean_y("mouth_4", "mouth_5", "mouth_6") - mean_y("mouth_1", "mouth_2", "mouth_3"),
            "corner_height": eyes - corners[..., 1].mean(axis=1),
            "mouth_width": np.abs(corners[:, 1, 0] - corners[:, 0, 0]),
        }
    )


def find_blinks(eye_opening: Samples, times: Times, rate: float) -> tuple[Samples, Samples]:
    """Returns masks of the blinks' first frames and of all frames that they disturb, in one continuous segment.

    A longer closure is not a blink, since a smile also narrows the eyes.
    """
    closed = eye_opening < CLOSED_EYE_SHARE * ndimage.median_filter(eye_opening, 2 * round(rate) + 1, mode="reflect")
    onsets, disturbed = np.zeros(len(times), bool), np.zeros(len(times), bool)
    for (closure,) in ndimage.find_objects(ndimage.label(closed)[0]):
        first, last = times[closure.start], times[closure.stop - 1]
        if last - first < MAX_BLINK_SECONDS:
            onsets[closure.start] = True
            margins = first - BLINK_MARGIN_SECONDS - 1e-6, last + BLINK_MARGIN_SECONDS + 1e-6
            disturbed[slice(*np.searchsorted(times, margins))] = True
    return onsets, disturbed


def find_oscillations(angle: Samples, other_angle: Samples, times: Times) -> Samples:
    """Marks the first frame of each nod, given pitch and yaw, or of each head shake, given yaw and pitch.

    The head must reverse its direction at least three times in quick succession, and move more in `angle` than in
    `other_angle`. The frames must form one continuous segment.
    """
    peaks = [signal.find_peaks(sign * angle, prominence=MIN_REVERSAL_DEGREES)[0] for sign in (1, -1)]
    reversals, onsets = np.sort(np.concatenate(peaks)), np.zeros(len(times), bool)
    for bout in np.split(reversals, np.flatnonzero(np.diff(times[reversals]) > MAX_SECONDS_BETWEEN_REVERSALS) + 1):
        if len(bout) >= MIN_REVERSALS:
            frames = slice(bout[0], bout[-1] + 1)
            onsets[bout[0]] = np.ptp(angle[frames]) > np.ptp(other_angle[frames])
    return onsets
