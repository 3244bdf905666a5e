"""Tracks the participant's body through video frames, with MediaPipe's BlazePose (Bazarevsky et al., 2020)."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
from scipy.special import expit

from affectrig.data.recording import Samples
from affectrig_signals.pose import LANDMARKS
from affectrig_signals.vision.crop import Crop
from affectrig_signals.vision.detector import Detector
from affectrig_signals.vision.runtime import Network, tflite_network
from affectrig_signals.weights import POSE_DETECTOR_FILE, POSE_LANDMARKER_FILE

DETECTOR_PIXELS, LANDMARKER_PIXELS = 224, 256
CROP_RADII = 2.5
"""The crop's side, in distances from the hips' centre to the point above the head."""
HEATMAP_PIXELS, HEATMAP_REACH = 64, 3
FRAMES_BETWEEN_DETECTIONS = 30
NEARER_BODY_RATIO = 1.5


@cache
def _network(path: Path) -> Network:
    return tflite_network(path.read_bytes())


class BodyTracker:
    """Follows the nearest person. Each frame's landmarks give the crop for the next."""

    def __init__(self, weights: Path):
        self._detector = Detector(_network(weights / POSE_DETECTOR_FILE), DETECTOR_PIXELS, ((28, 2), (14, 2), (7, 6)))
        self._landmarker = _network(weights / POSE_LANDMARKER_FILE)
        self._crop: Crop | None = None
        self._frame_count = 0

    def process(self, picture: Samples | None) -> Samples:
        """Returns the next RGB frame's landmarks × 4, which are NaN if it shows nobody."""
        self._frame_count += 1
        found = self._fit(picture, self._crop) if picture is not None and self._crop else None
        if picture is not None and (not found or self._frame_count % FRAMES_BETWEEN_DETECTIONS == 0):
            crop = _crop_around(*detected[2][:2]) if (detected := self._detector.largest(picture)) else None
            if crop and (not found or crop.side > NEARER_BODY_RATIO * found[1].side):
                # The detector's crop is rough, and the step to a better one would look like a movement.
                first = self._fit(picture, crop)
                found = (first and self._fit(picture, first[1])) or found
        landmarks, self._crop = found or (np.full((len(LANDMARKS), 4), np.nan, np.float32), None)
        return landmarks

    def _fit(self, picture: Samples, crop: Crop) -> tuple[Samples, Crop] | None:
        """Returns the landmarks in a crop, and the crop that they suggest."""
        region = crop.extract(picture, LANDMARKER_PIXELS, cv2.BORDER_CONSTANT).astype(np.float32) / 255
        heatmaps, _, values, _, presence = self._landmarker(region)
        if not presence[0] > 0.5:
            return None
        values = values.reshape(-1, 5)
        points = crop.into_picture(_refined(values[:, :2], heatmaps), LANDMARKER_PIXELS)
        is_inside = ((points >= 0) & (points <= picture.shape[1::-1])).all(axis=1)
        landmarks = np.column_stack(
            [points, values[:, 2] * crop.side / LANDMARKER_PIXELS, expit(values[:, 3]) * is_inside]
        )
        return landmarks[: len(LANDMARKS)].astype(np.float32), _crop_around(*points[len(LANDMARKS) :][:2])


def _crop_around(hips: Samples, above_head: Samples) -> Crop:
    right, down = above_head - hips
    return Crop(hips, max(CROP_RADII * float(np.hypot(right, down)), 1), float(np.arctan2(right, -down)))


def _refined(points: Samples, heatmaps: Samples) -> Samples:
    """Moves each point to the centre of mass of its heat map nearby, if that has a clear peak."""
    heatmaps, cell = heatmaps.reshape(HEATMAP_PIXELS, HEATMAP_PIXELS, -1), LANDMARKER_PIXELS / HEATMAP_PIXELS
    refined = points.copy()
    for index, (column, row) in enumerate(np.floor(points / cell).astype(int)):
        if 0 <= column < HEATMAP_PIXELS and 0 <= row < HEATMAP_PIXELS:
            left, top = max(column - HEATMAP_REACH, 0), max(row - HEATMAP_REACH, 0)
            weights = expit(heatmaps[top : row + HEATMAP_REACH + 1, left : column + HEATMAP_REACH + 1, index])
            if weights.max() > 0.5:
                rows, columns = np.indices(weights.shape)
                centre = np.array([np.sum(weights * columns), np.sum(weights * rows)]) / weights.sum()
                refined[index] = cell * (centre + np.array([left, top]))
    return refined
