"""Tracks the participant's face through video frames, with MediaPipe's face detector and its mesh of 478 landmarks."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from affectrig.data.face_points import POINTS
from affectrig.data.recording import Samples
from affectrig_signals.face.geometry import facial_distances, pose_angles, procrustes
from affectrig_signals.face.networks import built_in_expression_network, custom_expression_network, landmarker_network
from affectrig_signals.face.point_fitting import CROP_MARGIN, CROP_PIXELS
from affectrig_signals.face.regions import smile_probability
from affectrig_signals.face.texture import TEXTURE_PIXELS, Warp, grey_face
from affectrig_signals.face.track import POSE, SMILE, TEXTURE, Track
from affectrig_signals.face.trained import PointModel
from affectrig_signals.vision.crop import Crop, rotation
from affectrig_signals.vision.detector import Detector
from affectrig_signals.weights import CANONICAL_FACE_FILE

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
MOVED_CROP = 0.06


def face_crop(mesh: Samples, scale: float = 1.0) -> Crop:
    """The smallest crop with level eyes that holds all landmarks, enlarged by `scale`."""
    angle = float(np.arctan2(*(mesh[LEFT_EYE] - mesh[RIGHT_EYE])[1::-1]))
    level = mesh[:, :2] @ rotation(angle)
    centre = rotation(angle) @ (level.min(axis=0) + level.max(axis=0)) / 2
    return Crop(centre, scale * np.ptp(level, axis=0).max(), angle)


class MeshTracker:
    """Follows the largest face through successive frames.

    Each frame's landmarks give the crop for the next frame, so the detector is needed only now and then.
    """

    def __init__(self, weights: Path):
        self._detector = Detector(landmarker_network(weights, "face_detector"), DETECTOR_PIXELS, ((16, 2), (8, 6)))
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
                mesh is None or face_crop(new_mesh).side > NEARER_FACE_RATIO * face_crop(mesh).side
            ):
                mesh, self._crop = new_mesh, detected
        # The landmarker is most accurate on a well-centred crop, so it runs again after a large movement.
        if (
            mesh is not None
            and self._crop
            and self._crop.distance_to(crop := face_crop(mesh, MESH_MARGIN)) > MOVED_CROP
        ):
            mesh = self._fit_mesh(picture, crop)
        self._crop = None if mesh is None else face_crop(mesh, MESH_MARGIN)
        self._largest_side = max(self._largest_side, self._crop.side if self._crop else 0)
        return mesh

    def _fit_mesh(self, picture: Samples, crop: Crop) -> Samples | None:
        coordinates, presence, *_ = self._landmarker(crop.extract(picture, MESH_PIXELS).astype(np.float32) / 255)
        if not presence[0] > 0:
            return None
        mesh = coordinates.reshape(-1, 3)
        return np.column_stack([crop.into_picture(mesh[:, :2], MESH_PIXELS), mesh[:, 2] * crop.side / MESH_PIXELS])

    def _detect_largest(self, picture: Samples) -> Crop | None:
        if not (detected := self._detector.largest(picture)):
            return None
        side, centre, (right_eye, left_eye, *_) = detected
        return Crop(centre, MESH_MARGIN * side, float(np.arctan2(*(left_eye - right_eye)[::-1])))


def _is_another_face(detected: Crop, tracked: Crop) -> bool:
    return bool(np.linalg.norm(detected.centre - tracked.centre) > 0.3 * tracked.side)


def track_pictures(
    pictures: Iterable[Samples | None],
    weights: Path,
    model: Path | None = None,
    point_model: PointModel | None = None,
    reduce_texture: Callable[[Samples], Samples] | None = None,
) -> Track:
    """Tracks the face through consecutive RGB frames. None stands for a frame that could not be decoded.

    `weights` is the folder of the networks' files, and `model` is the YAML description of a lab's ONNX model. With
    `reduce_texture`, the outputs include what that makes of each frame's texture.
    """
    tracker, blendshape_network = MeshTracker(weights), landmarker_network(weights, "face_blendshapes")
    networks = [custom_expression_network(model)] if model else []
    # A lab's model may give only valence and arousal. The emotions then come from the built-in network.
    if not networks or "happiness" not in networks[0].model.outputs:
        networks.insert(0, built_in_expression_network(weights))
    kept_points = MESH_POINTS + RIGID_POINTS
    landmarks, outputs, textures = [], list[dict[str, float]](), {}
    refine = _point_fitter(point_model) if point_model else lambda picture, mesh: mesh
    for picture in pictures:
        # The median filter removes hot and dead pixels, which mislead the networks.
        picture = None if picture is None else cv2.medianBlur(picture, 3)
        mesh = None if picture is None else tracker.process(picture)
        if picture is None or mesh is None:
            landmarks.append(np.full((len(kept_points), 3), np.nan, np.float32))
            outputs.append({})
            continue
        row, face = dict[str, float](), face_crop(mesh)
        for network in networks:
            crop = replace(face, side=face.side * network.model.scale)
            row |= network.predict(crop.extract(picture, network.model.size))
        blendshapes = blendshape_network(mesh[BLENDSHAPE_POINTS, :2].astype(np.float32))[0].tolist()
        for unit, indices in ACTION_UNIT_PROXIES.items():
            row[f"{unit}_proxy"] = sum(blendshapes[index] for index in indices) / len(indices)
        if reduce_texture:
            textures[len(landmarks)] = reduce_texture(_texture(picture, mesh, weights))
        landmarks.append(refine(picture, mesh)[kept_points].astype(np.float32))
        outputs.append(row | _gaze(mesh))
    points, anchors = np.split(np.reshape(landmarks, (len(landmarks), len(kept_points), 3)), [len(MESH_POINTS)], axis=1)
    table = pd.DataFrame(outputs, dtype=np.float32).reindex(range(len(landmarks)))
    track = Track(
        points, anchors, table.join(pd.DataFrame(list(textures.values()), list(textures)).add_prefix(TEXTURE))
    )
    if (seen := track.has_points).any():
        average = _canonical_face(weights)
        rotations, scales, _ = procrustes(anchors[seen], average[RIGID_POINTS])
        track.outputs.loc[seen, list(POSE)] = pose_angles(rotations)
        frontal = np.concatenate([average[None, MESH_POINTS], points[seen] @ rotations / scales[:, None, None]])
        distances = facial_distances(frontal / np.linalg.norm(average[LEFT_EYE] - average[RIGHT_EYE]))
        track.outputs.loc[seen, SMILE] = smile_probability(distances[1:] - distances.iloc[0])
    return track


def _point_fitter(model: PointModel) -> Callable[[Samples, Samples], Samples]:
    """Returns a function from a picture and its mesh to that mesh with the marked points fitted."""
    fitter, indices = model.fitter(), [MESH_POINTS[POINTS.index(name)] for name in model.points]

    def refine(picture: Samples, mesh: Samples) -> Samples:
        crop, refined = face_crop(mesh, CROP_MARGIN), mesh.copy()
        fitted = fitter.fit(grey_face(picture, crop, CROP_PIXELS), crop.from_picture(mesh[indices, :2], CROP_PIXELS))
        refined[indices, :2] = crop.into_picture(fitted, CROP_PIXELS)
        return refined

    return refine


def _texture(picture: Samples, mesh: Samples, weights: Path) -> Samples:
    crop = face_crop(mesh)
    grey = cv2.GaussianBlur(grey_face(picture, crop, 2 * TEXTURE_PIXELS), (0, 0), 0.8)
    return _mean_face_warp(weights).texture(grey, crop.from_picture(mesh[:, :2], 2 * TEXTURE_PIXELS))


@cache
def _mean_face_warp(weights: Path) -> Warp:
    shape = _canonical_face(weights)[:, :2]
    return Warp(shape * TEXTURE_PIXELS / np.ptp(shape[:, 1]))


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
