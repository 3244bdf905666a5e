"""Finds the participant's face in each frame, with MediaPipe's detector and its mesh of 478 points."""

import zipfile
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from affectrig.data.recording import Samples
from affectrig_analysis.features.face.cuts import Cut
from affectrig_analysis.features.face.networks import Network, tflite_network
from affectrig_analysis.features.face.weights import LANDMARKER

DETECTOR_PIXELS, MESH_PIXELS, MESH_SCALE = 128, 256, 1.5
RIGHT_EYE, LEFT_EYE = 33, 263
FRAMES_BETWEEN_LOOKS = 10
LARGER = 1.25
"""A face this many times as large as the followed one is nearer, and so is the participant's."""
_ANCHORS = np.concatenate(
    [np.repeat((np.argwhere(np.ones((n, n)))[:, ::-1] + 0.5) / n, each, axis=0) for n, each in ((16, 2), (8, 6))]
)


@cache
def landmarker_part(folder: Path, name: str) -> Network:
    cv2.setNumThreads(1)
    with zipfile.ZipFile(folder / LANDMARKER) as archive:
        return tflite_network(archive.read(f"{name}.tflite"))


class Follower:
    """The last frame's points give the next cut, so the detector runs only now and then."""

    def __init__(self, weights: Path):
        self._detector = landmarker_part(weights, "face_detector")
        self._mesh = landmarker_part(weights, "face_landmarks_detector")
        self._cut: Cut | None = None
        self._frames = 0
        self._largest_side = 0.0

    def points(self, picture: Samples) -> Samples | None:
        """478 × 3, in pixels. None if there is no face."""
        self._frames += 1
        points = self._fit(picture, self._cut) if self._cut else None
        is_doubtful = not self._cut or LARGER * self._cut.side < self._largest_side
        if points is None or is_doubtful or self._frames % FRAMES_BETWEEN_LOOKS == 0:
            found = self._largest(picture)
            is_new = found and (points is None or not self._cut or _is_another(found, self._cut))
            fresh = self._fit(picture, found) if found and is_new else None
            if fresh is not None and (points is None or _cut_around(fresh).side > LARGER * _cut_around(points).side):
                points, self._cut = fresh, found
        # The mesh is best on a cut that is its own, so after a jump it is asked again.
        if points is not None and self._cut and _has_moved(self._cut, cut := _cut_around(points)):
            points = self._fit(picture, cut)
        self._cut = None if points is None else _cut_around(points)
        self._largest_side = max(self._largest_side, self._cut.side if self._cut else 0)
        return points

    def _fit(self, picture: Samples, cut: Cut) -> Samples | None:
        flat, presence, *_ = self._mesh(cut.of(picture, MESH_PIXELS).astype(np.float32) / 255)
        if not presence[0] > 0:
            return None
        points = flat.reshape(-1, 3)
        affine = cut.to_picture(MESH_PIXELS)
        return np.column_stack([points[:, :2] @ affine[:, :2].T + affine[:, 2], points[:, 2] * cut.side / MESH_PIXELS])

    def _largest(self, picture: Samples) -> Cut | None:
        side = max(picture.shape[:2])
        size = [max(round(DETECTOR_PIXELS * length / side), 1) for length in picture.shape[1::-1]]
        boxed = np.zeros((DETECTOR_PIXELS, DETECTOR_PIXELS, 3), np.float32)
        left, top = ((DETECTOR_PIXELS - length) // 2 for length in size)
        boxed[top : top + size[1], left : left + size[0]] = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
        shapes, logits = self._detector(boxed / 127.5 - 1)
        shapes, found = shapes.reshape(-1, 8, 2), np.flatnonzero(logits > 0)
        if not len(found):
            return None
        places = (shapes[found] + _ANCHORS[found, None] * DETECTOR_PIXELS - (left, top)) * side / DETECTOR_PIXELS
        sides = shapes[found, 1].max(axis=1) * side / DETECTOR_PIXELS
        same = np.linalg.norm(places[:, 0] - places[sides.argmax(), 0], axis=1) < 0.3 * sides.max()
        centre, _, right_eye, left_eye, *_ = places[same].mean(axis=0)
        return Cut(centre, MESH_SCALE * float(sides[same].mean()), float(np.arctan2(*(left_eye - right_eye)[::-1])))


def _cut_around(points: Samples) -> Cut:
    return Cut.around(points, points[RIGHT_EYE], points[LEFT_EYE], MESH_SCALE)


def _is_another(found: Cut, followed: Cut) -> bool:
    return bool(np.linalg.norm(found.centre - followed.centre) > 0.3 * followed.side)


def _has_moved(old: Cut, new: Cut) -> bool:
    shift = np.linalg.norm(new.centre - old.centre) + abs(new.side - old.side)
    return bool(shift / new.side + abs(new.angle - old.angle) / 2 > 0.06)
