"""Tracks the participant's face through video frames, with MediaPipe's face detector and its mesh of 478 landmarks."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from affectrig.data.recording import Samples
from affectrig_signals.face import CANONICAL_FACE_FILE
from affectrig_signals.face.geometry import pose_angles, procrustes
from affectrig_signals.face.networks import built_in_expression_network, custom_expression_network, landmarker_network
from affectrig_signals.face.track import POSE, Track

# Indices into the mesh: the 41 points of `face_points.POINTS`, the points that no expression moves, and the input of
# MediaPipe's blendshape model.
# fmt: off
MESH_POINTS = [
    70, 63, 105, 66, 107, 336, 296, 334, 293, 300, 33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380,
    37, 0, 267, 314, 17, 84, 13, 14, 61, 40, 91, 78, 81, 291, 270, 321, 308, 311, 1,
]
RIGID_POINTS = [
    33, 133, 362, 263, 10, 151, 168, 6, 197, 195, 5, 4, 109, 338, 67, 297, 54, 284, 21, 251, 127, 356, 234, 454,
]
BLENDSHAPE_POINTS = [
    0, 1, 4, 5, 6, 7, 8, 10, 13, 14, 17, 21, 33, 37, 39, 40, 46, 52, 53, 54, 55, 58, 61, 63, 65, 66, 67, 70, 78, 80, 81,
    82, 84, 87, 88, 91, 93, 95, 103, 105, 107, 109, 127, 132, 133, 136, 144, 145, 146, 148, 149, 150, 152, 153, 154,
    155, 157, 158, 159, 160, 161, 162, 163, 168, 172, 173, 176, 178, 181, 185, 191, 195, 197, 234, 246, 249, 251, 263,
    267, 269, 270, 276, 282, 283, 284, 285, 288, 291, 293, 295, 296, 297, 300, 308, 310, 311, 312, 314, 317, 318, 321,
    323, 324, 332, 334, 336, 338, 356, 361, 362, 365, 373, 374, 375, 377, 378, 379, 380, 381, 382, 384, 385, 386, 387,
    388, 389, 390, 397, 398, 400, 402, 405, 409, 415, 454, 466, *range(468, 478),
]
ACTION_UNIT_PROXIES = {
    "AU01": [3], "AU02": [4, 5], "AU04": [1, 2], "AU05": [21, 22], "AU07": [19, 20], "AU10": [48, 49], "AU12": [44, 45],
    "AU14": [28, 29], "AU15": [30, 31], "AU16": [34, 35], "AU17": [42], "AU18": [38], "AU20": [46, 47], "AU22": [32],
    "AU24": [36, 37], "AU26": [25], "AU28": [40, 41], "AU45": [9, 10],
}
"""The blendshapes whose mean stands in for each action unit. Those for AU6 and AU9 are always 0, and are omitted."""
# fmt: on
RIGHT_EYE, LEFT_EYE = 33, 263
EYE_CORNERS_AND_IRIS = ((33, 133, 468), (362, 263, 473))
EYEBALL_RADIUS, IRIS_HEIGHT = 0.42, 0.08
"""Both are shares of the eye's width. The height is that of the iris above the eye's corners when it looks ahead."""

DETECTOR_PIXELS, MESH_PIXELS, MESH_MARGIN = 128, 256, 1.5
FRAMES_BETWEEN_DETECTIONS = 10
NEARER_FACE_RATIO = 1.25
"""A face this many times as large as the tracked one is nearer to the camera, and is taken to be the participant's."""
_DETECTOR_ANCHORS = np.concatenate(
    [np.repeat((np.argwhere(np.ones((n, n)))[:, ::-1] + 0.5) / n, count, axis=0) for n, count in ((16, 2), (8, 6))]
)


@dataclass(frozen=True)
class Crop:
    """A square region of a picture, in pixels, rotated by `angle` radians so that the eyes are level."""

    centre: Samples
    side: float
    angle: float

    @classmethod
    def around(cls, mesh: Samples, scale: float = 1.0) -> "Crop":
        """The smallest crop that holds all landmarks, enlarged by `scale`."""
        angle = float(np.arctan2(*(mesh[LEFT_EYE] - mesh[RIGHT_EYE])[1::-1]))
        level = mesh[:, :2] @ _rotation(angle)
        centre = _rotation(angle) @ (level.min(axis=0) + level.max(axis=0)) / 2
        return cls(centre, scale * np.ptp(level, axis=0).max(), angle)

    def to_picture(self, pixels: int) -> Samples:
        """The affine map from a crop of this size to the picture. Each origin is its first pixel's outer corner."""
        linear = _rotation(self.angle) * self.side / pixels
        return np.column_stack([linear, self.centre - linear @ (pixels / 2, pixels / 2)])

    def extract(self, picture: Samples, pixels: int) -> Samples:
        """Resamples this region of the picture to `pixels` × `pixels`."""
        # A large face is oversampled and then averaged down, since sparse sampling would keep all of its noise.
        oversampling = min(max(round(self.side / pixels), 1), 4)
        size, affine = pixels * oversampling, self.to_picture(pixels * oversampling)
        affine[:, 2] += affine[:, :2] @ (0.5, 0.5) - 0.5
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        face = cv2.warpAffine(picture, affine, (size, size), flags=flags, borderMode=cv2.BORDER_REPLICATE)
        return face if oversampling == 1 else cv2.resize(face, (pixels, pixels), interpolation=cv2.INTER_AREA)


def _rotation(angle: float) -> Samples:
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


class MeshTracker:
    """Follows the largest face through successive frames.

    Each frame's landmarks give the crop for the next frame, so the detector is needed only now and then.
    """

    def __init__(self, weights: Path):
        self._detector = landmarker_network(weights, "face_detector")
        self._landmarker = landmarker_network(weights, "face_landmarks_detector")
        self._crop: Crop | None = None
        self._frame_count = 0
        self._largest_side = 0.0

    def process(self, picture: Samples) -> Samples | None:
        """Returns the next RGB frame's landmarks as 478 × 3 pixel coordinates, or None if it shows no face."""
        self._frame_count += 1
        mesh = self._fit_mesh(picture, self._crop) if self._crop else None
        may_be_bystander = not self._crop or NEARER_FACE_RATIO * self._crop.side < self._largest_side
        if mesh is None or may_be_bystander or self._frame_count % FRAMES_BETWEEN_DETECTIONS == 0:
            detected = self._detect_largest(picture)
            is_new = detected and (mesh is None or not self._crop or _is_another_face(detected, self._crop))
            new_mesh = self._fit_mesh(picture, detected) if detected and is_new else None
            if new_mesh is not None and (
                mesh is None or Crop.around(new_mesh).side > NEARER_FACE_RATIO * Crop.around(mesh).side
            ):
                mesh, self._crop = new_mesh, detected
        # The landmarker is most accurate on a well-centred crop, so it runs again after a large movement.
        if mesh is not None and self._crop and _has_moved(self._crop, crop := Crop.around(mesh, MESH_MARGIN)):
            mesh = self._fit_mesh(picture, crop)
        self._crop = None if mesh is None else Crop.around(mesh, MESH_MARGIN)
        self._largest_side = max(self._largest_side, self._crop.side if self._crop else 0)
        return mesh

    def _fit_mesh(self, picture: Samples, crop: Crop) -> Samples | None:
        coordinates, presence, *_ = self._landmarker(crop.extract(picture, MESH_PIXELS).astype(np.float32) / 255)
        if not presence[0] > 0:
            return None
        mesh, affine = coordinates.reshape(-1, 3), crop.to_picture(MESH_PIXELS)
        return np.column_stack([mesh[:, :2] @ affine[:, :2].T + affine[:, 2], mesh[:, 2] * crop.side / MESH_PIXELS])

    def _detect_largest(self, picture: Samples) -> Crop | None:
        """Runs the detector on the letterboxed picture, and averages the detections that overlap the largest one."""
        side = max(picture.shape[:2])
        size = [max(round(DETECTOR_PIXELS * length / side), 1) for length in picture.shape[1::-1]]
        boxed = np.zeros((DETECTOR_PIXELS, DETECTOR_PIXELS, 3), np.float32)
        left, top = ((DETECTOR_PIXELS - length) // 2 for length in size)
        boxed[top : top + size[1], left : left + size[0]] = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
        boxes, logits = self._detector(boxed / 127.5 - 1)
        if not (found := logits > 0).any():
            return None
        boxes = boxes.reshape(-1, 8, 2)[found]  # each has a centre, a size and six key points
        points = (boxes + _DETECTOR_ANCHORS[found, None] * DETECTOR_PIXELS - (left, top)) * side / DETECTOR_PIXELS
        sides = boxes[:, 1].max(axis=1) * side / DETECTOR_PIXELS
        same = np.linalg.norm(points[:, 0] - points[sides.argmax(), 0], axis=1) < 0.3 * sides.max()
        centre, _, right_eye, left_eye, *_ = points[same].mean(axis=0)
        return Crop(centre, MESH_MARGIN * float(sides[same].mean()), float(np.arctan2(*(left_eye - right_eye)[::-1])))


def _is_another_face(detected: Crop, tracked: Crop) -> bool:
    return bool(np.linalg.norm(detected.centre - tracked.centre) > 0.3 * tracked.side)


def _has_moved(old: Crop, new: Crop) -> bool:
    shift = np.linalg.norm(new.centre - old.centre) + abs(new.side - old.side)
    return bool(shift / new.side + abs(new.angle - old.angle) / 2 > 0.06)


def track_pictures(pictures: Iterable[Samples | None], weights: Path, model: Path | None = None) -> Track:
    """Tracks the face through consecutive RGB frames. None stands for a frame that could not be decoded.

    `weights` is the folder of the networks' files, and `model` is the YAML description of a lab's ONNX model.
    """
    tracker, blendshape_network = MeshTracker(weights), landmarker_network(weights, "face_blendshapes")
    networks = [custom_expression_network(model)] if model else []
    # A lab's model may give only valence and arousal. The emotions then come from the built-in network.
    if not networks or "happiness" not in networks[0].model.outputs:
        networks.insert(0, built_in_expression_network(weights))
    kept_points = MESH_POINTS + RIGID_POINTS
    landmarks, outputs = [], list[dict[str, float]]()
    for picture in pictures:
        # The median filter removes hot and dead pixels, which mislead the networks.
        picture = None if picture is None else cv2.medianBlur(picture, 3)
        mesh = None if picture is None else tracker.process(picture)
        if picture is None or mesh is None:
            landmarks.append(np.full((len(kept_points), 3), np.nan, np.float32))
            outputs.append({})
            continue
        row, face = dict[str, float](), Crop.around(mesh)
        for network in networks:
            crop = replace(face, side=face.side * network.model.scale)
            row |= network.predict(crop.extract(picture, network.model.size))
        blendshapes = blendshape_network(mesh[BLENDSHAPE_POINTS, :2].astype(np.float32))[0].tolist()
        for unit, indices in ACTION_UNIT_PROXIES.items():
            row[f"{unit}_proxy"] = sum(blendshapes[index] for index in indices) / len(indices)
        landmarks.append(mesh[kept_points].astype(np.float32))
        outputs.append(row | _gaze(mesh))
    points, anchors = np.split(np.reshape(landmarks, (len(landmarks), len(kept_points), 3)), [len(MESH_POINTS)], axis=1)
    track = Track(points, anchors, pd.DataFrame(outputs, dtype=np.float32).reindex(range(len(landmarks))))
    if (seen := track.has_points).any():
        rotations = procrustes(anchors[seen], _canonical_face(weights)[RIGID_POINTS])[0]
        track.outputs.loc[seen, list(POSE)] = pose_angles(rotations)
    return track


@cache
def _canonical_face(weights: Path) -> Samples:
    """MediaPipe's average mesh. Its y and z axes are flipped to point down and away, as they do in a picture."""
    lines = (weights / CANONICAL_FACE_FILE).read_text().splitlines()
    return np.asarray(np.array([line.split()[1:] for line in lines if line.startswith("v ")], float) * (1, -1, -1))


def _gaze(mesh: Samples) -> dict[str, float]:
    """Estimates gaze from the irises, in degrees from the head's direction towards the picture's right and bottom."""
    offsets = []
    for first, second, iris in EYE_CORNERS_AND_IRIS:
        axis, offset = (mesh[second] - mesh[first])[:2], (mesh[iris] - (mesh[first] + mesh[second]) / 2)[:2]
        along_and_across = np.array([axis @ offset, axis[0] * offset[1] - axis[1] * offset[0]])
        offsets.append(along_and_across / (axis @ axis) / EYEBALL_RADIUS)
    sines = np.mean(offsets, axis=0) + np.array([0, IRIS_HEIGHT / EYEBALL_RADIUS])
    x, y = np.degrees(np.arcsin(np.clip(sines, -1, 1)))
    return {"gaze_x": float(x), "gaze_y": float(y)}


def track_points(tracker: MeshTracker, picture: Samples | None) -> Samples:
    """Returns the 41 landmarks of the next RGB frame in the order of POINT_CHANNELS, or NaN without a face."""
    mesh = None if picture is None else tracker.process(cv2.medianBlur(picture, 3))
    return (
        np.full(3 * len(MESH_POINTS), np.nan, np.float32)
        if mesh is None
        else mesh[MESH_POINTS].astype(np.float32).ravel()
    )
