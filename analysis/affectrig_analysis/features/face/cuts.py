"""A square that is cut from a picture, turned so that the eyes are level."""

from dataclasses import dataclass

import cv2
import numpy as np

from affectrig.data.recording import Samples


@dataclass(frozen=True)
class Cut:
    centre: Samples
    side: float
    angle: float

    @classmethod
    def around(cls, points: Samples, right_eye: Samples, left_eye: Samples, scale: float) -> "Cut":
        angle = float(np.arctan2(*(left_eye - right_eye)[1::-1]))
        level = points[:, :2] @ _turn(angle)
        return cls(
            _turn(angle) @ (level.min(axis=0) + level.max(axis=0)) / 2, scale * np.ptp(level, axis=0).max(), angle
        )

    def to_picture(self, pixels: int) -> Samples:
        """The affine map from a cut of this many pixels. Both count from their first pixel's outer corner."""
        turn = _turn(self.angle) * self.side / pixels
        return np.column_stack([turn, self.centre - turn @ (pixels / 2, pixels / 2)])

    def of(self, picture: Samples, pixels: int) -> Samples:
        # Sampling a large face sparsely would keep all of its noise.
        finer = min(max(round(self.side / pixels), 1), 4)
        affine = self.to_picture(pixels * finer)
        affine[:, 2] += affine[:, :2] @ (0.5, 0.5) - 0.5
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        cut = cv2.warpAffine(picture, affine, (pixels * finer,) * 2, flags=flags, borderMode=cv2.BORDER_REPLICATE)
        return cut if finer == 1 else cv2.resize(cut, (pixels, pixels), interpolation=cv2.INTER_AREA)


def _turn(angle: float) -> Samples:
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
