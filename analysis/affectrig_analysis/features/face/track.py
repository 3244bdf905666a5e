"""What is known of a face in each frame, whichever tracker saw it."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from affectrig.data.face_points import EMOTIONS, POINT_CHANNELS, POINTS
from affectrig.data.recording import Recording, Samples

POSE = ("pitch", "yaw", "roll")
EYE_CORNERS = [POINTS.index(name) for name in ("eye_right_1", "eye_right_4", "eye_left_1", "eye_left_4")]
_OF_68 = [*range(17, 27), *range(36, 48), 50, 51, 52, 56, 57, 58, 62, 66, 48, 49, 59, 60, 61, 54, 53, 55, 64, 63, 30]
_RIGID_OF_68 = [36, 39, 42, 45, 0, 1, 15, 16, 27, 28, 29, 30, 33]
SMALLEST = 0.7
"""Of the participant's usual size. A smaller face is someone's behind them."""
LEAP = 0.15
AWAY_FRAMES, OPENING_FRAMES = 15, 60


@dataclass(frozen=True)
class Track:
    points: Samples
    """Frames × 41 × 3. NaN where there is no face, or the tracker gives no points."""
    anchors: Samples
    """Frames × any number × 3: points that no expression moves, the four eye corners first."""
    readings: pd.DataFrame
    """Whatever else the tracker says: emotions, action units, gaze, pose."""

    def __len__(self) -> int:
        return len(self.points)

    @classmethod
    def joined(cls, parts: list["Track"]) -> "Track":
        readings = pd.concat([part.readings.reindex(range(len(part))) for part in parts], ignore_index=True)
        return cls(np.concatenate([p.points for p in parts]), np.concatenate([p.anchors for p in parts]), readings)

    def rows(self, chosen: Samples) -> "Track":
        return Track(self.points[chosen], self.anchors[chosen], self.readings.iloc[chosen].reset_index(drop=True))

    @property
    def has_points(self) -> Samples:
        return np.asarray(np.isfinite(self.points).all(axis=(1, 2)) & np.isfinite(self.anchors).all(axis=(1, 2)))

    @property
    def has_depth(self) -> bool:
        """Without it, a tilt of the head cannot be told from a smile."""
        return bool(np.nan_to_num(self.points[..., 2]).any())

    def without_bystanders(self) -> "Track":
        """While the participant is away or hidden, a tracker takes whoever else it sees."""
        sizes = np.linalg.norm(self.anchors[:, 3] - self.anchors[:, 0], axis=1)
        others = ~self.has_points & self.has_points.any()
        others[self.has_points] = _are_smaller(sizes[self.has_points], np.flatnonzero(self.has_points))
        points, readings = np.where(others[:, None, None], np.nan, self.points), self.readings.copy()
        readings[others] = np.nan
        return replace(self, points=points, readings=readings)


def _are_smaller(sizes: Samples, frames: Samples) -> Samples:
    """Of the frames with a face. Someone who leans changes size by degrees; another comes at a leap or after a gap."""
    if not len(sizes):
        return np.zeros(0, bool)
    stretches = np.r_[0, np.cumsum((np.abs(np.diff(np.log(sizes))) > LEAP) | (np.diff(frames) > AWAY_FRAMES))]
    # Not the median of all, which is the other's if the participant is away for long.
    usual = max(np.quantile(sizes, 0.75), np.median(sizes[: max(np.sum(stretches == 0), OPENING_FRAMES)]))
    return np.asarray(pd.Series(sizes).groupby(stretches).transform("max") <= SMALLEST * usual)


def track_of(recording: Recording, rows: Samples) -> Track:
    """From a stream of points, or another tracker's table."""
    table = pd.DataFrame(recording.samples[rows].astype(float), columns=[c.name for c in recording.channels])
    if set(POINT_CHANNELS) <= set(table):
        points = table[list(POINT_CHANNELS)].to_numpy().reshape(len(table), len(POINTS), 3)
        anchors = points[:, [*EYE_CORNERS, POINTS.index("nose_1")]]
    else:
        ending = "_3d" * ("x_0_3d" in table)
        every = table.reindex(columns=[f"{axis}_{n}{ending}" for n in range(68) for axis in "xyz"]).to_numpy(copy=True)
        every = every.reshape(len(table), 68, 3)
        every[..., 2] = every[..., 2] if ending else 0
        points, anchors = every[:, _OF_68], every[:, _RIGID_OF_68]
    return Track(points, anchors, _readings(table))


def _readings(table: pd.DataFrame) -> pd.DataFrame:
    units = {name: "AU" + name[2:] for name in table if re.fullmatch(r"au\d\d(_r|_c|_proxy)?", name)}
    # Our own table, whose emotions already hold the HMMs' share.
    if "hmm_neutral" in table and POINT_CHANNELS[0] in table:
        table = table.drop(columns=list(EMOTIONS)).rename(columns={f"net_{name}": name for name in EMOTIONS})
    own = [name for name in (*EMOTIONS, *POSE, "gaze_x", "gaze_y") if name in table]
    readings = table[[*own, *units]].rename(columns=units)
    if "pose_rx" in table:  # OpenFace's radians, whose axes are the camera's too
        readings[list(POSE)] = np.degrees(table[["pose_rx", "pose_ry", "pose_rz"]].to_numpy()) * (-1, -1, 1)
    for axis in "xy" if "gaze_0_x" in table else "":
        readings[f"gaze_{axis}"] = np.degrees(
            np.arcsin(((table[f"gaze_0_{axis}"] + table[f"gaze_1_{axis}"]) / 2).clip(-1, 1))
        )
    return readings
