"""A simulated face, as the 41 landmarks that the face tracker would give."""

import numpy as np
from scipy.spatial.transform import Rotation

from affectrig.data.channels import Channel
from affectrig.data.face_points import POINT_CHANNELS, POINTS
from affectrig.data.recording import Samples
from affectrig.io.formats.xdf_layout import StreamHeader
from affectrig_hardware.simulation.body import Body, Signal, looped

RATE = 10
SMILE_MM, FROWN_MM = 6.0, 5.0
# Coordinates are in mm, with y down and z away from the camera. The left side mirrors the right.
_BROW = [(-55, -14, 12), (-47, -20, 3), (-37, -23, -4), (-26, -22, -9), (-14, -19, -11)]
_EYE = [(-45, 0, 5), (-37, -4, 0), (-27, -4, -1), (-18, 1, 1), (-27, 4, 0), (-37, 4, 1)]
_MOUTH = [
    (-7, 60, -20),
    (0, 61, -21),
    (7, 60, -20),
    (7, 78, -16),
    (0, 79, -17),
    (-7, 78, -16),
    (0, 68, -16),
    (0, 69, -16),
]
_CORNER = [(-25, 69, -5), (-18, 64, -13), (-18, 74, -11), (-22, 69, -6), (-11, 68, -14)]


def _mirrored(points: list[tuple[int, int, int]], order: list[int]) -> list[tuple[int, int, int]]:
    """Return the points, followed by their mirror images in the given order."""
    return [*points, *((-points[index][0], *points[index][1:]) for index in order)]


_UPPER = [*_mirrored(_BROW, [4, 3, 2, 1, 0]), *_mirrored(_EYE, [3, 2, 1, 0, 5, 4])]
_NEUTRAL = np.array([*_UPPER, *_MOUTH, *_mirrored(_CORNER, [0, 1, 2, 3, 4]), (0, 38, -36)])


def _displacement(names: tuple[str, ...], outwards: float, down: float) -> Samples:
    """Return a displacement of the landmarks whose names begin with one of `names`."""
    chosen = np.array([point.startswith(names) for point in POINTS])
    return np.asarray(
        chosen[:, None] * np.column_stack([np.sign(_NEUTRAL[:, 0]) * outwards, np.full(41, down), np.zeros(41)])
    )


_SMILE = _displacement(("corner",), 0.7, -0.8)
_FROWN = _displacement(("brow",), -0.3, 1) + _displacement(("corner",), 0, 0.5)
_BLINK = _displacement(("eye_right_2", "eye_right_3", "eye_left_2", "eye_left_3"), 0, 7.5)


def face(body: Body) -> Signal:
    """Simulate a face that smiles or frowns with valence, and that blinks, moves and is sometimes lost."""
    rng = body.rng("face")
    resting_face, expressiveness = (
        _NEUTRAL * rng.uniform(0.93, 1.07, 3) + rng.normal(0, 0.7, (41, 3)),
        rng.uniform(0.7, 1.3),
    )
    slow = body.noise("face", RATE, 4, lambda hz: ((hz > 0.01) & (hz < 0.2)).astype(float))
    blink, turned_away = body.bumps("blinks", every=5, width=0.08), body.bumps("face lost", every=150, width=0.6)

    def samples(start: int, stop: int) -> Samples:
        times = np.arange(start, stop) / RATE
        drift = looped(slow, start, stop)
        expression = 0.1 * drift[:, 3:]
        for part, _, response in body.responses("face", times, np.array([expressiveness])):
            expression[part] += response
        expression = expression[:, :, None]
        points = resting_face + SMILE_MM * expression.clip(0) * _SMILE + FROWN_MM * (-expression).clip(0) * _FROWN
        points += blink(times)[:, None, None] * _BLINK
        rotations = Rotation.from_euler("xyz", 3 * drift[:, :3], degrees=True).as_matrix()
        pixels = (
            1.5 * points @ rotations.transpose(0, 2, 1)
            + (320, 220, 0)
            + body.rng("jitter", start).normal(0, 0.15, points.shape)
        )
        pixels[turned_away(times) > 0.5] = np.nan
        return np.asarray(pixels.reshape(len(times), -1), np.float32)

    channels = tuple(Channel(name, "face", "px") for name in POINT_CHANNELS)
    return Signal(StreamHeader("simulated-face", "FACE", RATE, "float32", channels, uid="face"), samples)
