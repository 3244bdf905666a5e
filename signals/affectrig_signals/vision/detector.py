"""Finds the largest face or person in a whole picture."""

import cv2
import numpy as np

from affectrig.data.recording import Samples
from affectrig_signals.vision.runtime import Network


class Detector:
    """One of MediaPipe's detectors. `grids` gives each grid's side, and the number of anchors in a cell."""

    def __init__(self, network: Network, pixels: int, grids: tuple[tuple[int, int], ...]):
        self._network, self._pixels = network, pixels
        cells = (np.repeat((np.argwhere(np.ones((n, n)))[:, ::-1] + 0.5) / n, count, axis=0) for n, count in grids)
        self._anchors = np.concatenate(list(cells)) * pixels

    def largest(self, picture: Samples) -> tuple[float, Samples, Samples] | None:
        """Returns the side, the centre and the key points of the largest detection, averaged with those on it."""
        pixels, side = self._pixels, max(picture.shape[:2])
        size = [max(round(pixels * length / side), 1) for length in picture.shape[1::-1]]
        boxed = np.zeros((pixels, pixels, 3), np.float32)
        left, top = ((pixels - length) // 2 for length in size)
        boxed[top : top + size[1], left : left + size[0]] = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
        boxes, logits = self._network(boxed / 127.5 - 1)
        if not (found := logits > 0).any():
            return None
        boxes = boxes.reshape(len(logits), -1, 2)[found]  # each has a centre, a size and some key points
        points = (boxes + self._anchors[found, None] - (left, top)) * side / pixels
        sides = boxes[:, 1].max(axis=1) * side / pixels
        same = np.linalg.norm(points[:, 0] - points[sides.argmax(), 0], axis=1) < 0.3 * sides.max()
        return float(sides[same].mean()), points[same, 0].mean(axis=0), points[same, 2:].mean(axis=0)
