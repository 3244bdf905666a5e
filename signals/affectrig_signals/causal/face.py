"""Causal features of the face, from its 41 landmarks."""

from collections.abc import Sequence

import numpy as np

from affectrig.data.channels import Channel
from affectrig.data.face_points import POINTS
from affectrig.data.recording import Samples, Times
from affectrig_signals.causal.transform import Transform
from affectrig_signals.face.geometry import facial_distances, procrustes
from affectrig_signals.face.track import ANCHORS

_AVERAGE_ANCHORS = np.array([(-0.5, 0, 0.05), (-0.2, 0, 0), (0.2, 0, 0), (0.5, 0, 0.05), (0, 0.42, -0.38)])
"""The four eye corners and the tip of the nose of an upright face, in units of the outer-eye distance."""
LEAST_FRAMES, LONGEST_ABSENCE_SECONDS = 3, 0.35


class FaceTransform(Transform):
    description = (
        "The height of the brows and the lip corners, the opening of the eyes and the mouth, and the mouth's width, "
        "each as the median over 1 s after removing head movement. They are missing once no face has been seen for "
        "0.35 s."
    )
    kept_samples = 240

    def __init__(self, channels: Sequence[Channel], rate: float, mains_hz: float):
        super().__init__()
        self.names = list(facial_distances(np.zeros((0, len(POINTS), 3))))

    def _filter(self, values: Samples) -> Samples:
        distances, is_seen = np.full((len(values), len(self.names)), np.nan), np.isfinite(values).all(axis=1)
        if len(points := values[is_seen].reshape(-1, len(POINTS), 3)):
            rotations, scales, centres = procrustes(points[:, ANCHORS], _AVERAGE_ANCHORS)
            upright = (points - centres) @ rotations / np.where(scales > 0, scales, np.nan)[:, None, None]
            distances[is_seen] = facial_distances(upright).to_numpy()
        return distances

    def _features(self, ticks: Times, ends: Samples, times: Times, raw: Samples, filtered: Samples) -> Samples:
        features, is_seen = (
            np.full((len(ticks), len(self.names)), np.nan),
            np.asarray(np.isfinite(filtered).all(axis=1)),
        )
        starts = np.maximum(np.searchsorted(times, ticks - 1), ends - self.kept_samples)
        for row in np.flatnonzero(ends - starts >= LEAST_FRAMES):
            frames = starts[row] + np.flatnonzero(is_seen[starts[row] : ends[row]])
            if len(frames) >= LEAST_FRAMES and ticks[row] - times[frames[-1]] <= LONGEST_ABSENCE_SECONDS:
                features[row] = np.median(filtered[frames], axis=0)
        return features
