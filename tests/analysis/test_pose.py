"""Tests the body's landmarks against BlazePose's own, and the gestures on moved points."""

import json

import cv2
import numpy as np
import pandas as pd
import pytest

from affectrig_analysis.features.video.tracks import Trackers
from affectrig_analysis.file_tools.pose import POINT_COLUMNS
from affectrig_signals.face import frames as face_frames
from affectrig_signals.face.trained import TrainedModels
from affectrig_signals.pose import LANDMARKS, gestures
from affectrig_signals.pose.tracking import BodyTracker
from tests.lab import DATA, MODELS, faces, needs_faces
from tests.lab.studies import affectrig

SEATED = {"eye_outer": (25, -17.5), "eye": (17, -17.5), "ear": (42, -8), "mouth": (12.5, 17.5), "shoulder": (100, 120)}
"""In pixels from the middle of the face, for the left side. A head unit is 50 pixels."""


def seated(seconds=12, rate=15, noise=0.5):
    times, body = np.arange(seconds * rate) / rate, np.zeros((len(LANDMARKS), 4))
    body[0, 3] = 1
    for part, (x, y) in SEATED.items():
        body[[LANDMARKS.index(f"left_{part}"), LANDMARKS.index(f"right_{part}")]] = [(x, y, 0, 1), (-x, y, 0, 1)]
    track = np.tile(body, (len(times), 1, 1))
    track[..., :2] += np.random.default_rng(0).normal(0, noise, track[..., :2].shape)
    return track, times


def bump(times, at):
    return np.exp(-(((times - at) / 0.3) ** 2))[:, None]


def test_a_shrug_is_told_from_a_nod_from_sitting_up_and_from_one_shoulder():
    track, times = seated(20)
    track[:, gestures.SHOULDERS, 1] -= 20 * bump(times, 3)
    track[:, :11, 1] += 20 * bump(times, 7)
    track[:, :, 1] -= 20 * bump(times, 11)
    track[:, gestures.SHOULDERS[:1], 1] -= 20 * bump(times, 15)
    frames = gestures.score_frames(track, times)
    assert times[frames["shrug"] == 1] == pytest.approx([2.7], abs=0.15)
    assert frames["shoulder_height"][45] == pytest.approx(0.4, abs=0.05)


@pytest.mark.parametrize("rate", [5, 15, 30])
def test_movement_and_lean_do_not_depend_on_the_rate_or_on_turning_the_head(rate):
    track, times = seated(rate=rate, noise=0)
    track[(times >= 3) & (times < 6), :, :2] *= 1.25
    track[(times >= 6) & (times < 9), :, 0] *= 0.7
    track[..., 0] += 100 * np.maximum(times - 9, 0)[:, None]
    by_part = gestures.score_frames(track, times, times < 3).groupby(times // 3).median()
    assert by_part["lean"].tolist() == pytest.approx([0, 20, 0, 0], abs=0.01)
    assert by_part["movement"].tolist() == pytest.approx([0, 0, 0, 2], abs=0.01)


def test_a_hand_counts_on_the_face_and_is_unknown_in_a_close_up():
    track, times = seated(4)
    track[:15, LANDMARKS.index("left_index")] = (10, 20, 0, 1)
    track[15:30, LANDMARKS.index("left_index")] = (90, 20, 0, 1)
    track[45:, gestures.SHOULDERS, 3] = 0
    covered = gestures.score_frames(track, times)["hand_over_face"]
    assert covered[:45].tolist() == [1] * 15 + [0] * 30 and covered[45:].isna().all()
    assert not gestures.score_frames(track * np.nan, times)["found"].any()


@needs_faces
def test_the_points_are_blazeposes_own_also_in_a_large_picture(tmp_path):
    reference = np.array(json.loads((DATA / "pose" / "pose_squats.full.json").read_text()))[..., :2]
    first = cv2.VideoCapture(str(DATA / "pose" / "pose_squats.mp4")).read()[1]
    cv2.imwrite(str(tmp_path / "large.jpg"), cv2.resize(first, None, fx=2, fy=2))
    cv2.imwrite(str(tmp_path / "empty.jpg"), np.full((480, 640, 3), 120, np.uint8))
    files = DATA / "pose" / "pose_squats.mp4", tmp_path / "large.jpg", tmp_path / "empty.jpg"
    assert affectrig("pose", *files, "-o", tmp_path / "pose.csv").startswith("Found a body in 66 of 67 frames")
    found = pd.read_csv(tmp_path / "pose.csv")
    points = found[POINT_COLUMNS].to_numpy().reshape(len(found), -1, 4)[..., :2]
    assert np.median(np.linalg.norm(points[:65] - reference, axis=2)) < 10
    assert np.median(np.linalg.norm(points[65] / 2 - reference[0], axis=1)) < 10
    assert found["hand_over_face"].sum() == found["shrug"].sum() == 0


@needs_faces
def test_a_face_under_a_hand_is_not_scored(monkeypatch):
    process, calls = BodyTracker.process, []

    def with_a_hand_in_the_second_half(tracker, picture):
        calls.append(body := process(tracker, picture))
        if len(calls) > 5:
            body[LANDMARKS.index("right_index")] = body[0]
        return body

    monkeypatch.setattr(BodyTracker, "process", with_a_hand_in_the_second_half)
    times = np.arange(20) / 30
    tracks = Trackers(MODELS, has_body=True).track(faces.filmed([faces.portrait("001")] * 20, 0), times)
    frames = face_frames.score_frames(tracks.face, times, None, TrainedModels())
    assert len(calls) == 10 and frames["found"].tolist() == [True] * 9 + [False] * 11
    assert frames["valence"][9:].isna().all() and frames["covered"].sum() == 11
