"""Rotated square regions of a picture, which is what the networks are shown."""

from dataclasses import dataclass

import cv2
import numpy as np

from affectrig.data.recording import Samples


@dataclass(frozen=True)
class Crop:
    """A square region of a picture, in pixels, rotated by `angle` radians."""

    centre: Samples
    side: float
    angle: float

    def to_picture(self, pixels: int) -> Samples:
        """The affine map from a crop of this size to the picture. Each origin is its first pixel's outer corner."""
        linear = rotation(self.angle) * self.side / pixels
        return np.column_stack([linear, self.centre - linear @ (pixels / 2, pixels / 2)])

    def into_picture(self, points: Samples, pixels: int) -> Samples:
        """Converts points × 2 from a crop of this size to the picture."""
        affine = self.to_picture(pixels)
        return np.asarray(points @ affine[:, :2].T + affine[:, 2])

    def from_picture(self, points: Samples, pixels: int) -> Samples:
        """Converts points × 2 from the picture to a crop of this size."""
        return np.asarray((points - self.centre) @ rotation(self.angle) * pixels / self.side + pixels / 2)

    def extract(self, picture: Samples, pixels: int, border: int = cv2.BORDER_REPLICATE) -> Samples:
        """Resamples this region of the picture to `pixels` × `pixels`."""
        # A large region is oversampled and then averaged down, since sparse sampling would keep all of its noise.
        oversampling = min(max(round(self.side / pixels), 1), 4)
        size, affine = pixels * oversampling, self.to_picture(pixels * oversampling)
        affine[:, 2] += affine[:, :2] @ (0.5, 0.5) - 0.5
        region = cv2.warpAffine(
            picture, affine, (size, size), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, borderMode=border
        )
        return region if oversampling == 1 else cv2.resize(region, (pixels, pixels), interpolation=cv2.INTER_AREA)

    def distance_to(self, other: "Crop") -> float:
        """How far another crop is moved, scaled and turned from this one, as a share of its side."""
        shift = np.linalg.norm(other.centre - self.centre) + abs(other.side - self.side)
        return float(shift / other.side + abs(other.angle - self.angle) / 2)


def rotation(angle: float) -> Samples:
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
