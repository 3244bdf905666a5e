"""Tests single pictures, texture, and landmarks that are fitted to a lab's marks, on the London set."""

from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
import pytest

from affectrig import UserError
from affectrig.data.face_points import POINTS
from affectrig_analysis.features.video.tracks import Trackers
from affectrig_analysis.file_tools.face import score_files
from affectrig_analysis.file_tools.face_training import train_model
from affectrig_signals.face.frames import score_frames
from affectrig_signals.face.tracking import MeshTracker
from affectrig_signals.face.trained import load_trained
from tests.lab import MODELS, faces, needs_faces

pytestmark = needs_faces


def test_a_single_smile_has_a_higher_valence_than_the_neutral_picture(tmp_path):
    paths = [faces.LONDON / look / f"{person}.jpg" for look in ("neutral", "smiling") for person in faces.people()]
    table = score_files(paths)
    neutral, smiling = table["valence"].to_numpy().reshape(2, -1)
    assert np.mean(smiling > neutral) >= 0.97 and abs(np.median(neutral)) < 0.1 and not table["covered"].any()


def test_a_clm_follows_marks_better_than_the_mesh_under_sensors(tmp_path):
    marks = pd.read_csv(
        faces.marked_frames(tmp_path, faces.people()[:48], faces.wearing_sensors), dtype={"participant": str}
    )
    marks[:40].to_csv(tmp_path / "training.csv", index=False)
    model = train_model("points", [tmp_path / "training.csv"], tmp_path / "points.json")
    mesh, shifted, clm, aam = model.held_out.values()
    assert model.method == "clm" and clm < 0.95 * shifted and aam < 0.6 * mesh
    new, columns = marks[40:], [f"{name}_{axis}" for name in faces.TEMPLATE_POINTS for axis in "xy"]
    errors = []
    for trained in ([], [tmp_path / "points.json"]):
        found = score_files([tmp_path / name for name in new["file"]], trained=trained, points=True)
        errors.append(np.abs(found[columns].to_numpy() - new[columns].to_numpy()).mean())
    assert errors[1] < 0.6 * errors[0]
    # The marked faces are all neutral, and a smile must still widen the mouth.
    corners, widening = [POINTS.index("corner_right_1"), POINTS.index("corner_left_1")], []
    for trained in ([], [tmp_path / "points.json"]):
        trackers = Trackers(MODELS, trained=load_trained(trained))
        tracks = (trackers.track([faces.portrait("001", look)], np.zeros(1)) for look in ("neutral", "smiling"))
        widening.append(np.diff([np.ptp(track.face.points[0, corners, 0]) for track in tracks]).item())
    assert widening[1] == pytest.approx(widening[0], rel=0.3)
    marks.assign(**{name: marks[name] * 2 for name in columns}).to_csv(tmp_path / "wrong.csv", index=False)
    with pytest.raises(UserError, match="line 2: the marks do not lie on the face"):
        train_model("points", [tmp_path / "wrong.csv"], tmp_path / "points.json")


def wrinkled(person, intensity):
    """Draws faint lines across the bridge of the nose, and moves nothing."""
    picture = faces.portrait(person)
    mesh, shade = MeshTracker(MODELS).process(picture)[:, :2], np.zeros(picture.shape[:2], np.float32)
    for left, right in ((193, 417), (122, 351), (196, 419)):
        cv2.line(shade, mesh[left].astype(int), mesh[right].astype(int), 0.1 * intensity, 3)
    return (picture * (1 - cv2.GaussianBlur(shade, (0, 0), 1))[..., None]).astype(np.uint8)


def test_wrinkles_reach_the_action_units_through_the_texture(tmp_path):
    rows = []
    for person in faces.people()[:10]:
        levels = (0, 0, 0, 2, 4)
        for number, picture in enumerate(faces.filmed([wrinkled(person, level) for level in levels], int(person))):
            cv2.imwrite(str(tmp_path / f"{person}-{number}.png"), picture[..., ::-1])
            rows.append({"file": f"{person}-{number}.png", "participant": person, "AU09": levels[number]})
    pd.DataFrame(rows).sample(frac=1, random_state=0).to_csv(tmp_path / "coded.csv", index=False)
    scores = train_model("units", [tmp_path / "coded.csv"], tmp_path / "units.json").held_out
    assert scores["r of AU09"] > 0.8 and scores["r of AU09"] > scores["r of AU09 from the shape alone"]
    trained, levels = load_trained([tmp_path / "units.json"]), [0] * 9 + [4] * 3
    pictures, times = faces.filmed([wrinkled(faces.people()[20], level) for level in levels], 0), np.arange(12) / 15
    track = Trackers(MODELS, trained=trained).track(pictures, times).face
    # The mesh itself shifts a little with the lines, so its points are held still here.
    still = replace(track, points=track.points[[0] * 12], anchors=track.anchors[[0] * 12])
    frames = score_frames(still, times, None, trained)
    assert frames["AU09"][9:].min() > frames["AU09"][:9].max() + 0.5 and not frames.filter(like="texture").size
