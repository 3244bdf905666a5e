"""Landmarks, head pose and gaze on real faces, and which face is followed."""

from unittest import mock

import cv2
import numpy as np
import pandas as pd
import pytest

from affectrig_analysis.file_tools.face import track_file
from affectrig_signals.face import networks
from affectrig_signals.face.frames import score_frames
from affectrig_signals.face.geometry import fit_shape_model
from affectrig_signals.face.track import Track
from affectrig_signals.face.tracking import track_pictures
from affectrig_signals.face.trained import TrainedModels
from affectrig_signals.vision import runtime
from tests.lab import MODELS, faces, needs_data, needs_faces


@needs_faces
def test_eye_and_mouth_corners_lie_on_the_reference_points():
    errors = np.array([faces.corner_errors(person) for person in faces.people()])
    assert errors.shape == (68, 6) and errors.mean(axis=0).max() < 0.02


@needs_faces
def test_opencv_gives_what_litert_does():
    tracks = []
    for available in (runtime.find_spec, lambda name: None):
        with mock.patch.object(runtime, "find_spec", available):
            networks.landmarker_network.cache_clear()
            tracks.append(track_pictures([faces.portrait("001", "smiling")], MODELS))
    networks.landmarker_network.cache_clear()
    assert np.abs(tracks[0].points - tracks[1].points).max() < 0.1
    assert np.abs(tracks[0].outputs - tracks[1].outputs).max(axis=None) < 0.1 < tracks[1].outputs["AU12_proxy"][0]


@needs_faces
def test_the_participant_is_followed_past_someone_else_and_is_missing_when_away():
    participant, other = faces.portrait("001"), faces.portrait("002", "smiling")[100:600, 130:550]
    pictures = []
    for number in range(90):
        room = faces.framed(other, 0.42, (-260 + 7 * number, -40))
        here = 5 <= number < 65 or number >= 75
        pictures.append(faces.framed(participant[:, :520], 0.7, (110, 0), onto=room) if here else room)
    frames = score_frames(track := track_pictures(pictures, MODELS), np.arange(90) / 15, None, TrainedModels())
    assert not frames["found"][np.r_[:5, 65:75]].any() and frames["found"][np.r_[10:65, 75:90]].all()
    assert np.ptp(track.points[frames["found"], -1, 0]) < 5 and frames["happiness"].max() < 0.2
    assert frames.loc[~frames["found"]].drop(columns="found").isna().all(axis=None)


@needs_data
def test_the_shape_model_finds_openfaces_pose_in_its_points():
    track, _ = track_file(faces.TABLES / "openface_output.csv", rate=30)
    found = pd.DataFrame(fit_shape_model(track.points, track.anchors)[1], columns=["pitch", "yaw", "roll"])
    assert (found.corrwith(track.outputs[list(found)]) > [0.95, 0.95, 0.8]).all()


@needs_faces
def test_gaze_is_zero_for_a_look_into_the_camera_and_follows_shifted_irises():
    def gaze(person, pixels):
        picture = faces.portrait(person)
        points = np.loadtxt(faces.LONDON / "neutral" / f"{person}.tem", skiprows=1, max_rows=2) / 2
        columns, rows = np.meshgrid(*map(np.arange, picture.shape[1::-1]))
        near = sum(np.exp(-(((columns - x) / 16) ** 4) - ((rows - y) / 11) ** 4) for x, y in points)
        moved = cv2.remap(picture, np.float32(columns - pixels * near), np.float32(rows), cv2.INTER_LINEAR)
        return track_pictures([moved], MODELS).outputs.loc[0, ["gaze_x", "gaze_y"]].to_numpy()

    left, ahead, right = (
        np.mean([gaze(person, pixels) for person in faces.people()[:6]], axis=0) for pixels in (-5, 0, 5)
    )
    assert np.abs(ahead).max() < 5 and left[0] < ahead[0] - 4 and right[0] > ahead[0] + 4


@pytest.mark.parametrize(
    ("sizes", "kept"),
    [
        ([100] * 50 + [50] * 600, 50),
        ([100] * 99 + list(range(100, 55, -5)) + [np.nan] * 60 + [52] * 99, 108),
        ([146] * 16 + [100] * 900, 916),
        ([150] * 150 + list(range(150, 100, -5)) + [100] * 500, 660),
    ],
    ids=["someone behind", "walking away", "a brief close start", "leaning back"],
)
def test_only_a_sudden_change_to_a_smaller_face_is_another_person(sizes, kept):
    anchors = np.array(sizes)[:, None, None] * np.linspace(0, 1, 4)[:, None] * np.ones(3)
    track = Track(np.ones((len(sizes), 41, 3)), anchors, pd.DataFrame({"happiness": np.ones(len(sizes))}))
    assert track.without_bystanders().has_points.sum() == kept
