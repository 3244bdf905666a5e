"""A face's landmarks in each frame, in one form for affectrig's tracker, OpenFace, py-feat and streams of points."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from affectrig.data.face_points import EMOTIONS, POINT_CHANNELS, POINTS
from affectrig.data.recording import Recording, Samples

POSE = ("pitch", "yaw", "roll")
GAZE = ("gaze_x", "gaze_y")
EVENTS = ("blink", "nod", "shake")
TEXTURE = "texture_"
"""Begins the names of the outputs that describe the texture."""
SMILE = "shape_happiness"
"""The output that compares the lip corners with those of the average face."""
ACTION_UNIT_COLUMN = re.compile(r"au\d\d(_r|_c|_proxy)?")
ANCHORS = [POINTS.index(name) for name in ("eye_right_1", "eye_right_4", "eye_left_1", "eye_left_4", "nose_1")]
# Indices into the 68 landmarks of OpenFace and py-feat.
_POINTS_IN_68 = [*range(17, 27), *range(36, 48), 50, 51, 52, 56, 57, 58, 62, 66]
_POINTS_IN_68 += [48, 49, 59, 60, 61, 54, 53, 55, 64, 63, 30]
_ANCHORS_IN_68 = [36, 39, 42, 45, 0, 1, 15, 16, 27, 28, 29, 30, 33]

BYSTANDER_SIZE = 0.7
"""A face that is no larger than this share of the participant's usual size may belong to someone behind them."""
SIZE_JUMP, ABSENCE_FRAMES = 0.15, 15
"""The tracker may have switched to another face after this change in log size, or this many frames with no face."""
OPENING_FRAMES = 60


@dataclass(frozen=True)
class Track:
    """What a tracker reports about one face, frame by frame."""

    points: Samples
    """Frames × 41 × 3 landmarks. They are NaN where there is no face, or if the tracker gives no landmarks."""
    anchors: Samples
    """Frames × any number × 3 landmarks that no expression moves. The four eye corners come first."""
    outputs: pd.DataFrame
    """The tracker's other outputs, such as emotions, action units, gaze and pose."""

    def __len__(self) -> int:
        return len(self.points)

    @classmethod
    def concatenate(cls, tracks: list["Track"]) -> "Track":
        outputs = pd.concat([track.outputs.reindex(range(len(track))) for track in tracks], ignore_index=True)
        return cls(np.concatenate([t.points for t in tracks]), np.concatenate([t.anchors for t in tracks]), outputs)

    @classmethod
    def from_recording(cls, recording: Recording, rows: Samples | slice = slice(None)) -> "Track":
        """Reads these rows of a stream of landmarks, or of a table from OpenFace, py-feat or `affectrig face`."""
        table = pd.DataFrame(recording.samples[rows].astype(float), columns=[c.name for c in recording.channels])
        if set(POINT_CHANNELS) <= set(table):
            points = table[list(POINT_CHANNELS)].to_numpy().reshape(len(table), len(POINTS), 3)
            return cls(points, points[:, ANCHORS], _tracker_outputs(table))
        suffix = "_3d" if "x_0_3d" in table else ""
        columns = [f"{axis}_{number}{suffix}" for number in range(68) for axis in "xyz"]
        landmarks = table.reindex(columns=columns).to_numpy(copy=True).reshape(len(table), 68, 3)
        if not suffix:
            landmarks[..., 2] = 0
        return cls(landmarks[:, _POINTS_IN_68], landmarks[:, _ANCHORS_IN_68], _tracker_outputs(table))

    def select(self, frames: Samples) -> "Track":
        """The track of the frames with these indices."""
        return Track(self.points[frames], self.anchors[frames], self.outputs.iloc[frames].reset_index(drop=True))

    @property
    def has_points(self) -> Samples:
        """A mask of the frames in which all landmarks are known."""
        return np.asarray(np.isfinite(self.points).all(axis=(1, 2)) & np.isfinite(self.anchors).all(axis=(1, 2)))

    @property
    def has_depth(self) -> bool:
        """Whether the landmarks are 3D. In 2D, a tilt of the head cannot be told from a smile."""
        return bool(np.nan_to_num(self.points[..., 2]).any())

    def without_bystanders(self) -> "Track":
        """Blanks the frames in which the tracker followed someone else, while the participant was away or hidden."""
        seen = self.has_points
        if not seen.any():
            return self
        sizes = np.linalg.norm(self.anchors[seen, 3] - self.anchors[seen, 0], axis=1)
        blank = ~seen
        blank[seen] = _is_bystander(sizes, np.flatnonzero(seen))
        return self.without(blank)

    def without(self, blank: Samples) -> "Track":
        """Blanks the frames in this mask."""
        outputs = self.outputs.copy()
        outputs[blank] = np.nan
        return replace(self, points=np.where(blank[:, None, None], np.nan, self.points), outputs=outputs)


def _is_bystander(sizes: Samples, frames: Samples) -> Samples:
    """Marks the stretches in which the face is small throughout, given its size in each of these frames.

    A participant who leans back changes size gradually. Another person appears with a jump in size, or after a gap.
    """
    is_break = (np.abs(np.diff(np.log(sizes))) > SIZE_JUMP) | (np.diff(frames) > ABSENCE_FRAMES)
    stretches = np.r_[0, np.cumsum(is_break)]
    # The median of all frames would be the bystander's size if the participant is away for long.
    usual = max(np.quantile(sizes, 0.75), np.median(sizes[: max(np.sum(stretches == 0), OPENING_FRAMES)]))
    return np.asarray(pd.Series(sizes).groupby(stretches).transform("max") <= BYSTANDER_SIZE * usual)


def _tracker_outputs(table: pd.DataFrame) -> pd.DataFrame:
    """Picks a table's emotions, pose, gaze and action units, and converts them to affectrig's names and units."""
    units = {name: "AU" + name[2:] for name in table if ACTION_UNIT_COLUMN.fullmatch(name)}
    # The emotions of `affectrig face --points` already include the HMMs, which run again, so the network's are used.
    if "hmm_neutral" in table and POINT_CHANNELS[0] in table:
        table = table.drop(columns=list(EMOTIONS)).rename(columns={f"net_{name}": name for name in EMOTIONS})
    outputs = table[[name for name in (*EMOTIONS, *POSE, *GAZE, "covered", *units) if name in table]].rename(
        columns=units
    )
    if "pose_rx" in table:  # OpenFace gives radians about the camera's axes
        outputs[list(POSE)] = np.degrees(table[["pose_rx", "pose_ry", "pose_rz"]].to_numpy()) * (-1, -1, 1)
    if "gaze_0_x" in table:  # OpenFace gives a unit vector for each eye
        for axis in "xy":
            direction = (table[f"gaze_0_{axis}"] + table[f"gaze_1_{axis}"]) / 2
            outputs[f"gaze_{axis}"] = np.degrees(np.arcsin(direction.clip(-1, 1)))
    return outputs
