"""Tests face tracking and expression on real faces."""

import json
from unittest import mock

import av
import cv2
import numpy as np
import onnx
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation

from affectrig import UserError, read
from affectrig.data.face_points import EMOTIONS, POINT_CHANNELS
from affectrig.io.formats.video import read_cameras
from affectrig_analysis.features.video.decoding import pictures_at
from affectrig_analysis.file_tools.camera_check import check_camera
from affectrig_analysis.file_tools.face import score_files, track_file
from affectrig_analysis.file_tools.face_audit import audit_videos
from affectrig_analysis.file_tools.face_training import train_model
from affectrig_hardware.sources.video_writer import VideoWriter
from affectrig_signals import weights
from affectrig_signals.face import networks
from affectrig_signals.face.frames import score_frames
from affectrig_signals.face.geometry import fit_shape_model
from affectrig_signals.face.track import Track
from affectrig_signals.face.tracking import track_pictures
from affectrig_signals.face.trained import TrainedModels, load_trained
from affectrig_signals.vision import runtime
from tests.lab import DATA, MODELS, faces, needs_data, needs_faces
from tests.lab.studies import affectrig, write

CLIP, TABLES = DATA / "stimuli" / "clips" / "face_20s.mp4", DATA / "faces" / "tables"


@pytest.fixture(scope="module")
def still():
    """A track that repeats one real face's landmarks for 300 frames."""
    track = track_pictures([faces.portrait("001")], MODELS)
    return Track(track.points.repeat(300, 0), track.anchors.repeat(300, 0), pd.DataFrame(index=range(300)))


def frames_of(track, resting=60):
    return score_frames(track, np.arange(len(track)) / 30, np.arange(len(track)) < resting, TrainedModels())


def film(path, pictures):
    writer = VideoWriter(path, (640, 480), 15, 0, "camera", "")
    for number, picture in enumerate(pictures):
        writer.add(number / 15, np.ascontiguousarray(picture[..., ::-1]))
    writer.close()
    return path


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
def test_a_smile_is_positive_and_a_neutral_face_undetermined():
    """This uses a sixth of the people. benchmarks/face_accuracy.py uses all of them."""
    found = pd.DataFrame(faces.verdicts(person, seconds=1) for person in faces.people()[::6])
    assert (found["smiling", "default"] == "positive").mean() > 0.8 and "negative" not in set(
        found["smiling", "default"]
    )
    assert (found["neutral", "default"] == "undetermined").all()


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


def test_the_verdicts_rule():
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
def test_valence_outlasts_the_five_distortions():
    found = audit_videos([CLIP.with_stem("face_2s")], 7, None, [], jobs=1).query("dimension == 'valence'")
    assert found["distortion"].iloc[-1] == "sensors" and found["mean_shift"].iloc[-1] != 0
    found = found[:-1]
    assert len(found) == 5 and found["ccc"].between(0.95, 1, inclusive="left").all() and (found["found"] == 1).all()


@needs_faces
def test_the_command_scores_pictures_and_video_and_its_table_reads_back(tmp_path):
    cv2.imwrite(str(tmp_path / "=wall.png"), np.full((200, 300, 3), 128, np.uint8))
    short, smile = CLIP.with_stem("face_2s"), faces.LONDON / "smiling" / "001.jpg"
    affectrig("face", tmp_path / "=wall.png", smile, short, "-o", tmp_path / "all.csv")
    table = pd.read_csv(tmp_path / "all.csv")
    assert list(table)[:12] == ["file", "time", "found", *EMOTIONS, "valence", "arousal"] and len(table) == 2 + 72
    assert table.iloc[0, 3:].isna().all() and table["found"].tolist() == [0] + [1] * 73 and table["valence"][1] > 0.5
    assert table[list(EMOTIONS)][1:].sum(axis=1).to_numpy() == pytest.approx(1, abs=1e-4)
    affectrig("face", short, "-o", tmp_path / "own.csv", "--points")
    first = pd.read_csv(tmp_path / "own.csv")["net_happiness"]
    assert score_files([tmp_path / "own.csv"])["net_happiness"].tolist() == pytest.approx(first.tolist(), abs=1e-3)
    assert set(POINT_CHANNELS) < {channel.name for channel in read(tmp_path / "own.csv")[0].channels}
    assert "a name of its own" in affectrig("face", tmp_path / "own.csv", "-o", tmp_path / "own.csv", fails=True)
    marks = (tmp_path / "own.csv").read_bytes()
    assert "is kept as own-earlier.csv" in affectrig("face", smile, "-o", tmp_path / "own.csv")
    assert (tmp_path / "own-earlier.csv").read_bytes() == marks and len(pd.read_csv(tmp_path / "own.csv")) == 1


@pytest.mark.parametrize("name", ["b-frames.avi", "sparse keys.mts", "plain.mp4"])
def test_each_frame_comes_with_its_own_time_also_after_a_seek(tmp_path, name):
    with av.open(tmp_path / name, "w") as container:
        stream = container.add_stream("libx264", 25, {"x264-params": "b-adapt=0:bframes=3:keyint=60:scenecut=0"})
        stream.width = stream.height = 64
        for number in range(200):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.full((64, 64, 3), number, np.uint8))))
        container.mux(stream.encode())
    seconds = read(tmp_path / name)[0].channel("video_time")
    for first in (0, 70, 150):
        levels = [picture.mean() for picture in pictures_at(tmp_path / name, seconds[first : first + 40])]
        assert levels == pytest.approx(list(range(first, first + 40)), abs=2.5)
        assert np.mean(levels) == pytest.approx(first + 19.5, abs=1.3)


@needs_data
def test_flat_points_are_not_read_as_expression_and_late_or_empty_first_rows_keep_their_time(tmp_path):
    table = pd.read_csv(TABLES / "openface_output.csv", skipinitialspace=True).filter(regex="^[xy]_")
    table = table.copy().assign(**dict.fromkeys(EMOTIONS, 1 / 7), input="a.mp4", frame=range(100))
    table.iloc[:3, :-2] = np.nan
    for rows in (table, table.dropna()):
        rows.to_csv(tmp_path / "py-feat.csv", index=False)
        frames = score_files([tmp_path / "py-feat.csv"], rate=30)
        assert "hmm_neutral" not in frames and frames["time"][frames["found"] == 1].min() == pytest.approx(0.1)
        assert frames["time"][0] == 0
    pd.concat([table, table.assign(input="b.mp4")]).to_csv(tmp_path / "py-feat.csv", index=False)
    with pytest.raises(UserError, match="several files"):
        read(tmp_path / "py-feat.csv", 30)


@needs_faces
def test_a_labs_own_onnx_model_gets_its_picture_as_described(tmp_path):
    """The model's valence is the mean of the first colour, and its arousal that of the last."""
    nodes = [onnx.helper.make_node("GlobalAveragePool", ["x"], ["m"]), onnx.helper.make_node("Flatten", ["m"], ["y"])]
    ends = ([onnx.helper.make_tensor_value_info(n, 1, s)] for n, s in (("x", [1, 3, 64, 64]), ("y", [1, 3])))
    onnx.save(onnx.helper.make_model(onnx.helper.make_graph(nodes, "g", *ends)), tmp_path / "own.onnx")
    described = {"file": "own.onnx", "size": 64, "colour": "BGR", "mean": 100, "std": 100, "scale": 0.5}
    model = write(tmp_path / "own.yaml", described | {"outputs": ["Valence", "green", "arousal"]})
    (row,) = score_files([faces.LONDON / "smiling" / "001.jpg"], model=model).itertuples()
    red, _, blue = faces.portrait("001", "smiling")[280:440, 260:420].mean(axis=(0, 1)) / 100 - 1
    assert (
        (row.valence, row.arousal) == pytest.approx((blue, red), abs=0.1) and red > blue + 0.3 and row.happiness > 0.5
    )
    with pytest.raises(UserError, match="names 1 outputs, and the model has 3"):
        score_files([CLIP], model=write(model, described | {"outputs": ["valence"]}))


@needs_data
def test_the_svm_on_action_units_with_actors_held_out(tmp_path):
    table = pd.read_csv(TABLES / "ravdess_au_means.csv", sep=";")
    fields = table["name"].str.split("-")
    names = {
        "01": "neutral",
        "03": "happiness",
        "04": "sadness",
        "05": "anger",
        "06": "fear",
        "07": "disgust",
        "08": "surprise",
    }
    table = table.assign(participant=fields.str[-1], emotion=fields.str[2].map(names)).dropna(subset="emotion")
    table.to_csv(tmp_path / "labelled.csv", index=False)
    found = train_model("emotions", [tmp_path / "labelled.csv"], tmp_path / "svm.json").held_out
    assert found["accuracy"] >= 0.57 and json.loads((tmp_path / "svm.json").read_text())["kind"] == "emotions"
    frames = score_files([TABLES / "openface_output.csv"], rate=30, trained=[tmp_path / "svm.json"])
    assert frames["happiness"].to_numpy() == pytest.approx(frames[["hmm_happiness", "units_happiness"]].mean(axis=1))


@needs_data
def test_the_shape_model_finds_openfaces_pose_in_its_points():
    track, _ = track_file(TABLES / "openface_output.csv", rate=30)
    found = pd.DataFrame(fit_shape_model(track.points, track.anchors)[1], columns=["pitch", "yaw", "roll"])
    assert (found.corrwith(track.outputs[list(found)]) > [0.95, 0.95, 0.8]).all()


@needs_data
def test_regressors_learn_openfaces_action_units_from_its_points(tmp_path):
    """The action units are model-labelled, and are those of one person."""
    found = train_model("units", [TABLES / "openface_output.csv"], tmp_path / "units.json", rate=30).held_out
    assert min(found[f"r of AU{unit}_r"] for unit in ("02", "23", "45")) > 0.7
    assert "AU45_r" in load_trained([tmp_path / "units.json"]).units.units
    with pytest.raises(UserError, match="not a model from"):
        load_trained([write(tmp_path / "other.json", {"kind": "units"})])


@needs_faces
def test_hmms_are_trained_on_labelled_clips_with_people_held_out(tmp_path):
    rows = ["file,participant,emotion"]
    for person in faces.people()[:6]:
        for look, emotion in (("neutral", "neutral"), ("smiling", "happiness")):
            pictures = [faces.portrait(person)] * 8 + [faces.portrait(person, look)] * 10
            film(tmp_path / f"{person}-{look}.mkv", faces.filmed(pictures, len(rows)))
            rows.append(f"{person}-{look}.mkv,{person},{emotion}")
    assert (
        train_model("hmms", [write(tmp_path / "clips.csv", "\n".join(rows))], tmp_path / "hmms.json").held_out[
            "accuracy"
        ]
        > 0.9
    )
    track, times = track_file(tmp_path / f"{person}-smiling.mkv")
    frames = score_frames(track, times, times < 0.5, load_trained([tmp_path / "hmms.json"]))
    assert frames["hmm_happiness"].iloc[-1] > 0.9 and frames["hmm_anger"].max() == 0


@needs_faces
def test_the_camera_check_names_what_is_wrong(tmp_path):
    good = faces.framed(faces.portrait("001"))
    cases = {
        "good": good,
        "TOO DARK": good // 5,
        "BLURRED": cv2.GaussianBlur(good, (0, 0), 4),
        "NOT FOUND": np.full_like(good, 150),
    }
    for fault, picture in cases.items():
        told = " ".join(map(str, check_camera(read_cameras([film(tmp_path / f"{fault}.mkv", [picture] * 4)])[0])))
        assert [word for word in cases if word in told and word != "good"] == ([] if fault == "good" else [fault])


def test_weights_are_kept_only_with_the_right_hash(tmp_path, monkeypatch):
    import functools
    import http.server
    import threading

    from affectrig.io.files import sha256

    served = write(tmp_path / "maker" / "net.bin", "weights")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=served.parent)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("AFFECTRIG_MODELS", str(tmp_path / "models"))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setattr(
            weights, "FILES", {"face": {"net.bin": (f"http://127.0.0.1:{server.server_port}/net.bin", sha256(served))}}
        )
        assert "not on this machine" in weights.weights_fault("face")
        assert weights.download_weights("face") == tmp_path / "models" and not weights.weights_fault("face")
        write(served, "changed")
        write(tmp_path / "models" / "net.bin", "damaged")
        with pytest.raises(UserError, match="not the expected file"):
            weights.download_weights("face")
        assert "not the one" in weights.weights_fault("face")
        server.shutdown()


@needs_faces
def test_a_look_into_the_camera_is_straight_ahead_and_moved_irises_turn_it_their_way():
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
def test_only_a_leap_to_a_smaller_face_is_another_person(sizes, kept):
    anchors = np.array(sizes)[:, None, None] * np.linspace(0, 1, 4)[:, None] * np.ones(3)
    track = Track(np.ones((len(sizes), 41, 3)), anchors, pd.DataFrame({"happiness": np.ones(len(sizes))}))
    assert track.without_bystanders().has_points.sum() == kept
