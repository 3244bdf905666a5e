"""The texture of a face: its grey levels after warping it to a mean shape, as in an active appearance model."""

import cv2
import numpy as np
from scipy.spatial import Delaunay

from affectrig.data.recording import Samples
from affectrig_signals.vision.crop import Crop

TEXTURE_PIXELS = 64
"""The height of the warped face. A wrinkle of 3 mm is then one pixel wide."""


class Warp:
    """Samples a face at fixed places within the triangles between its landmarks.

    `shape` is the mean shape as points × 2, in pixels of the texture.
    """

    def __init__(self, shape: Samples):
        triangles = Delaunay(shape)
        low, high = np.floor(shape.min(axis=0)), np.ceil(shape.max(axis=0))
        places = np.mgrid[low[0] : high[0], low[1] : high[1]].reshape(2, -1).T + 0.5
        inside = triangles.find_simplex(places)
        places, transforms = places[inside >= 0], triangles.transform[inside[inside >= 0]]
        first_two = np.einsum("nij,nj->ni", transforms[:, :2], places - transforms[:, 2])
        self._corners = triangles.simplices[inside[inside >= 0]]
        self._weights = np.column_stack([first_two, 1 - first_two.sum(axis=1)])

    def texture(self, grey: Samples, points: Samples) -> Samples:
        """Returns the grey levels with a mean of 0 and an SD of 1, so that brightness and contrast do not count."""
        places = (np.einsum("nc,nci->ni", self._weights, points[self._corners]) - 0.5).astype(np.float32)
        levels = cv2.remap(grey, places[None], None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[0]
        return np.asarray((levels - levels.mean()) / max(levels.std(), 1))


def grey_face(picture: Samples, crop: Crop, pixels: int) -> Samples:
    return cv2.cvtColor(crop.extract(picture, pixels), cv2.COLOR_RGB2GRAY).astype(np.float32)
