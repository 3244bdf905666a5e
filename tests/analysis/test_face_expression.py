"""Emotions, blinks and head gestures from real faces and from moved landmarks."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation

from affectrig.data.face_points import EMOTIONS
from affectrig_analysis.file_tools.face_audit import audit_videos
from affectrig_signals.face.frames import score_frames
from affectrig_signals.face.track import Track
from affectrig_signals.face.tracking import track_pictures
from affectrig_signals.face.trained import TrainedModels
from tests.lab import MODELS, faces, needs_faces


@pytest.fixture(scope="module")
def still():
    """A track that repeats one real face's landmarks for 300 frames."""
    track = track_pictures([faces.portrait("001")], MODELS)
    return Track(track.points.repeat(300, 0), track.anchors.repeat(300, 0), pd.DataFrame(index=range(300)))


def frames_of(track, resting=60):
    return score_frames(track, np.arange(len(track)) / 30, np.arange(len(track)) < resting, TrainedModels())


@needs_faces
def test_a_smile_is_positive_and_a_neutral_face_undetermined():
    """This uses a sixth of the people. benchmarks/face_accuracy.py uses all of them."""
    found = pd.DataFrame(faces.verdicts(person, seconds=1) for person in faces.people()[::6])
    assert (found["smiling", "default"] == "positive").mean() > 0.8 and "negative" not in set(
        found["smiling", "default"]
    )
    assert (found["neutral", "default"] == "undetermined").all()


@needs_faces
def test_a_turning_head_gives_its_pose_nods_and_shakes_and_no_emotion(still):
    time, rng = np.arange(300) / 30, np.random.default_rng(0)
    swing = np.sin(2 * np.pi * 2 * time)
    up, right = 8 * swing * (abs(time - 4) < 1), 15 * swing * (abs(time - 8) < 1)
    turns = Rotation.from_euler("YX", np.column_stack([-right, -up]), degrees=True).as_matrix().transpose(0, 2, 1)
    points, anchors = ((part - 300) @ turns * (1 + time / 50)[:, None, None] for part in (still.points, still.anchors))
    assert points[right.argmax(), -1, 0] > points[0, -1, 0] and points[up.argmax(), -1, 1] < points[0, -1, 1]
    frames = frames_of(Track(points + rng.normal(0, 0.3, points.shape), anchors, still.outputs))
    assert frames["pitch"].to_numpy() == pytest.approx(up, abs=1) and (
        frames["yaw"] - frames["yaw"][0]
    ).to_numpy() == pytest.approx(right, abs=1)
    assert time[frames["nod"] == 1] == pytest.approx([3.1], abs=0.3) and time[frames["shake"] == 1] == pytest.approx(
        [7.1], abs=0.3
    )
    assert faces.verdict_of(frames[:60], frames[60:])["emotion"] == "undetermined"
    tilted = track_pictures([faces.framed(faces.portrait("001"), degrees=degrees) for degrees in (0, -20)], MODELS)
    assert tilted.outputs["roll"].diff()[1] == pytest.approx(20, abs=1)


@needs_faces
@pytest.mark.parametrize(
    ("moves", "emotion"),
    [
        ({(30, 35): -0.05}, "happiness"),
        ({(30, 35): 0.05}, "sadness"),
        ({range(10): 0.05}, "anger"),
        ({range(10): -0.06, (25, 26, 27): 0.12}, "surprise"),
    ],
)
def test_the_regional_hmms_read_facs_prototypes(still, moves, emotion):
    points, unit = still.points.copy(), np.linalg.norm(still.anchors[0, 3] - still.anchors[0, 0])
    for chosen, down in moves.items():
        points[150:, list(chosen), 1] += down * unit
    if emotion == "happiness":
        points[150:, [30, 35], 0] += np.array([-0.04, 0.04]) * unit
    frames = frames_of(Track(points, still.anchors, still.outputs))
    assert faces.verdict_of(frames[:60], frames[60:])["emotion"] == emotion


@needs_faces
def test_a_blink_is_counted_and_is_no_emotion_even_if_the_net_thinks_so(still):
    points, net = still.points.copy(), pd.DataFrame(0.0, range(300), list(EMOTIONS)).assign(neutral=1.0)
    for shut in (slice(start, start + 5) for start in (100, 170, 240)):
        points[shut, [11, 12, 17, 18], 1] = points[shut, [15, 14, 21, 20], 1]
        points[shut, :10, 1] += 6
        net.iloc[shut] = np.eye(7)[EMOTIONS.index("sadness")]
    frames = frames_of(Track(points, still.anchors, net))
    assert frames["blink"].sum() == 3 and faces.verdict_of(frames[:60], frames[60:])["emotion"] == "undetermined"


def test_the_rule_that_classifies_a_facial_response():
    rest = pd.DataFrame(0.1, range(4), list(EMOTIONS)).assign(anger=[0.0, 0.2, 0.0, 0.2])
    during = rest.assign(happiness=0.16, anger=0.25, fear=0.12, surprise=0.3)
    assert faces.verdict_of(rest, during) == {
        "emotion": "surprise",
        "verdict": "positive",
        "p_positive": pytest.approx(0.75),
    }
    assert faces.verdict_of(rest, during, forced_choice=True)["p_positive"] == pytest.approx(0.06 / 0.21)
    fallen = (rest - 0.01).assign(happiness=rest["happiness"] - 0.08)
    assert faces.verdict_of(rest, fallen, forced_choice=True)["verdict"] == "negative", (
        "though the ratio of two falls is over 0.5"
    )
    assert faces.verdict_of(rest, rest - 0.01)["verdict"] == "undetermined"
    assert faces.verdict_of(rest, rest - 0.01, forced_choice=True)["verdict"] != "undetermined"


@needs_faces
def test_valence_is_robust_to_the_five_distortions_of_the_audit():
    found = audit_videos([faces.CLIP.with_stem("face_2s")], 7, None, [], jobs=1).query("dimension == 'valence'")
    assert found["distortion"].iloc[-1] == "sensors" and found["mean_shift"].iloc[-1] != 0
    found = found[:-1]
    assert len(found) == 5 and found["ccc"].between(0.95, 1, inclusive="left").all() and (found["found"] == 1).all()
