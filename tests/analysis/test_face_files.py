"""`affectrig face` and the camera check, on pictures, videos and other trackers' tables."""

import av
import cv2
import numpy as np
import onnx
import pandas as pd
import pytest

from affectrig import UserError, read
from affectrig.data.face_points import EMOTIONS, POINT_CHANNELS
from affectrig.io.formats.video import read_cameras
from affectrig_analysis.features.video.decoding import pictures_at
from affectrig_analysis.file_tools.camera_check import check_camera
from affectrig_analysis.file_tools.face import score_files
from tests.lab import faces, needs_data, needs_faces
from tests.lab.studies import affectrig, write


@needs_faces
def test_the_command_scores_pictures_and_video_and_its_table_reads_back(tmp_path):
    cv2.imwrite(str(tmp_path / "=wall.png"), np.full((200, 300, 3), 128, np.uint8))
    short, smile = faces.CLIP.with_stem("face_2s"), faces.LONDON / "smiling" / "001.jpg"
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
    table = pd.read_csv(faces.TABLES / "openface_output.csv", skipinitialspace=True).filter(regex="^[xy]_")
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
        score_files([faces.CLIP], model=write(model, described | {"outputs": ["valence"]}))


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
        told = " ".join(
            map(str, check_camera(read_cameras([faces.camera_video(tmp_path / f"{fault}.mkv", [picture] * 4)])[0]))
        )
        assert [word for word in cases if word in told and word != "good"] == ([] if fault == "good" else [fault])
