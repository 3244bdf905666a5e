"""Measures movement, lean, shrugs and a hand over the face, from the landmarks of a seated upper body.

Distances are in head units, so that they do not depend on the camera. One is the distance between the outer corners
of the eyes, or about 9 cm.
"""

import numpy as np
import pandas as pd
from scipy import ndimage

from affectrig.data.recording import Samples, Times
from affectrig_signals.pose import LANDMARKS


def _indices(*parts: str) -> list[int]:
    return [LANDMARKS.index(f"{side}_{part}") for part in parts for side in ("left", "right")]


EYES_AND_MOUTH, SHOULDERS = _indices("eye_outer", "mouth"), _indices("shoulder")
HANDS = _indices("pinky", "index", "thumb")
MOVING_PARTS = ([0, *_indices("eye", "ear")], SHOULDERS, _indices("elbow"), _indices("wrist"))
_FRONTAL_FACE = np.array([(0.5, -0.35), (-0.5, -0.35), (0.25, 0.35), (-0.25, 0.35)])
"""The places of EYES_AND_MOUTH, in head units from their centre."""
_MEASURES = ("movement", "lean", "shoulder_height", "shrug", "hand_over_face")
VISIBLE = 0.5
FACE_RADII = (0.8, 1.05)
"""Half the face's width and height."""
STEP_SECONDS = 0.2
"""Movement is measured over steps of this length at any frame rate, since tracking noise grows with the rate."""
MAX_GAP_SECONDS = 0.5
SHRUG_RISE, SHRUG_SECONDS, RESTING_SECONDS = 0.2, (0.15, 2.5), 6
"""In a shrug both shoulders rise this far above their resting height, both in the picture and towards the head."""


def score_frames(track: Samples, times: Times, resting: Samples | None = None) -> pd.DataFrame:
    """Returns a row for each frame: `found`, `movement`, `lean`, `shoulder_height`, `shrug` and `hand_over_face`.

    `resting` is a mask of the frames that give the usual posture. By default all do.
    """
    found = (track[:, EYES_AND_MOUTH, 3] > VISIBLE).all(axis=1)
    table = pd.DataFrame({"found": found}).reindex(columns=["found", *_MEASURES])
    if not found.any():
        return table
    resting = resting[found] if resting is not None and resting[found].any() else np.ones(found.sum(), bool)
    track, times = track[found].astype(float), times[found]
    sizes, points = head_sizes(track), np.where(track[..., 3:] > VISIBLE, track[..., :2], np.nan)
    usual = np.median(sizes[resting])
    towards_head = (track[:, EYES_AND_MOUTH, 1].mean(axis=1)[:, None] - points[:, SHOULDERS, 1]) / usual
    height = pd.Series(towards_head.mean(axis=1))
    measures = pd.DataFrame(np.nan, height.index, list(_MEASURES))
    measures["lean"] = 100 * (1 - usual / sizes)
    measures["shoulder_height"] = height - (height[resting].median() if height[resting].count() else np.nan)
    # BlazePose misses a hand whose wrist is out of view, as it is where the picture ends above the shoulders.
    measures["hand_over_face"] = np.where(covers_face(track), 1, np.where(height.notna(), 0, np.nan))
    for rows in np.split(np.arange(len(times)), np.flatnonzero(np.diff(times) > MAX_GAP_SECONDS) + 1):
        measures.loc[rows, "movement"] = _speeds(points[rows] / usual, times[rows])
        heights = np.hstack([towards_head[rows], -points[rows][:, SHOULDERS, 1] / usual])
        measures.loc[rows, "shrug"] = _shrug_onsets(heights, times[rows])
    table.loc[found, list(_MEASURES)] = measures.to_numpy()
    return table


def head_sizes(track: Samples) -> Samples:
    """The pixels in a head unit. Turning shortens the face in one direction only, so the other one is taken."""
    affines = np.linalg.pinv(_FRONTAL_FACE) @ track[:, EYES_AND_MOUTH, :2]
    return np.asarray(np.linalg.svd(np.nan_to_num(affines), compute_uv=False)[:, 0].clip(1e-6))


def covers_face(track: Samples) -> Samples:
    """Marks the frames in which a visible hand lies on the face in the picture."""
    centres = track[:, EYES_AND_MOUTH, :2].mean(axis=1, keepdims=True)
    offsets = (track[:, HANDS, :2] - centres) / head_sizes(track)[:, None, None] / FACE_RADII
    return np.asarray(((np.linalg.norm(offsets, axis=2) < 1) & (track[:, HANDS, 3] > VISIBLE)).any(axis=1))


def _speeds(points: Samples, times: Times) -> Samples:
    """The mean speed of the head, shoulders, elbows and wrists, as far as they are visible, in head units a second."""
    steps = ((times - times[0]) / STEP_SECONDS + 1e-6).astype(int)
    means = pd.DataFrame(np.column_stack([times, points.reshape(len(times), -1)])).groupby(steps).mean()
    changes = means.diff().to_numpy()
    speeds = pd.DataFrame(
        np.linalg.norm(changes[:, 1:].reshape(len(means), -1, 2), axis=2) / changes[:, :1], means.index
    )
    by_part = pd.concat([speeds[part].mean(axis=1) for part in MOVING_PARTS], axis=1)
    return np.asarray(by_part.mean(axis=1).bfill(limit=1)[steps])


def _shrug_onsets(heights: Samples, times: Times) -> Samples:
    """Marks each shrug's first frame, given frames × heights that must all rise. It is NaN without both shoulders."""
    table = pd.DataFrame(heights, pd.to_timedelta(times, "s"))
    rises = (table - table.rolling(f"{RESTING_SECONDS}s", center=True).quantile(0.3)).to_numpy().min(axis=1)
    onsets = np.where(np.isnan(rises), np.nan, 0)
    for (raised,) in ndimage.find_objects(ndimage.label(rises > SHRUG_RISE / 2)[0]):
        is_brief = SHRUG_SECONDS[0] <= times[raised.stop - 1] - times[raised.start] <= SHRUG_SECONDS[1]
        onsets[raised.start] = is_brief and rises[raised].max() > SHRUG_RISE
    return onsets
