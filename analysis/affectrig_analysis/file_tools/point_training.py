"""Trains a CLM or an AAM on frames whose landmarks a lab has marked, and compares both with the mesh."""

from pathlib import Path

import cv2
import numpy as np
from sklearn.model_selection import GroupKFold

from affectrig.data.face_points import POINTS
from affectrig.data.recording import Samples
from affectrig.errors import UserError
from affectrig.io.tables import TableRow, read_table
from affectrig.people.roster import canonical_id
from affectrig_analysis.file_tools.pictures import labelled_frames, reduction
from affectrig_signals.face.point_fitting import CROP_MARGIN, CROP_PIXELS, FITTERS, MarkedFace, Method, ShapeModel
from affectrig_signals.face.texture import grey_face
from affectrig_signals.face.tracking import LEFT_EYE, MESH_POINTS, RIGHT_EYE, MeshTracker, face_crop
from affectrig_signals.face.trained import PointModel
from affectrig_signals.weights import require_weights

LEAST_FRAMES, LEAST_PARTICIPANTS, FOLDS = 12, 3, 5
LIMIT_FRAMES = 2000
FURTHEST_MARKS = 0.25
"""Marks that lie this share of the outer-eye distance from the mesh, in the median, are not of that face."""


def train_point_model(table: Path, method: Method | None) -> PointModel:
    """Trains on a table of `file`, `participant` and columns such as `brow_right_1_x`.

    Without a `method`, the one with the smaller cross-validated error is kept.
    """
    rows = read_table(table, ["file", "participant"])
    names = [name for name in POINTS if rows and {f"{name}_x", f"{name}_y"} <= rows[0].cells.keys()]
    if len(names) < 3:
        cause = "it needs the x and y of at least three points, such as brow_right_1_x and brow_right_1_y."
        raise UserError(cause, "Begin with the table of 'affectrig face --points'.", file=table)
    people = {canonical_id(row["participant"]) for row in rows}
    if not LEAST_FRAMES <= len(rows) <= LIMIT_FRAMES or len(people) < LEAST_PARTICIPANTS:
        raise UserError(
            f"it needs {LEAST_FRAMES} to {LIMIT_FRAMES:,} frames, of {LEAST_PARTICIPANTS} people or more.", file=table
        )
    faces, eye_distances, participants = [], [], []
    for row, path, picture in labelled_frames(rows):
        face, eye_distance = _marked_face(row, picture, names, reduction(path))
        faces.append(face)
        eye_distances.append(eye_distance)
        participants.append(canonical_id(row["participant"]))
    errors = held_out_errors(faces, participants)
    scores = {name: float(np.mean(100 * values / np.array(eye_distances)[:, None])) for name, values in errors.items()}
    method = method or min(FITTERS, key=lambda name: scores[name.upper()])
    held_out = {f"error of the {name}, in % of the outer-eye distance": score for name, score in scores.items()}
    return PointModel.of(names, method, FITTERS[method].train(faces), held_out)


def _marked_face(row: TableRow, picture: Samples, names: list[str], scale: float) -> tuple[MarkedFace, float]:
    """Returns the example, and its outer-eye distance in pixels of the crop."""
    marks = np.array([[row.number(f"{name}_{axis}") for axis in "xy"] for name in names], float) / scale
    if np.isnan(marks).any():
        raise row.error("a point is not marked in this frame.", "Mark it, or remove the row or the point's columns.")
    if (mesh := MeshTracker(require_weights("face")).process(picture := cv2.medianBlur(picture, 3))) is None:
        raise row.error("no face was found in this frame.", "Remove the row.")
    crop = face_crop(mesh, CROP_MARGIN)
    points, marks = crop.from_picture(mesh[:, :2], CROP_PIXELS), crop.from_picture(marks, CROP_PIXELS)
    eye_distance = float(np.linalg.norm(points[LEFT_EYE] - points[RIGHT_EYE]))
    mesh_points = points[[MESH_POINTS[POINTS.index(name)] for name in names]]
    if np.median(np.linalg.norm(marks - mesh_points, axis=1)) > FURTHEST_MARKS * eye_distance:
        remedy = "Give them in the file's own pixels, from its top left. Right and left are the person's own."
        raise row.error("the marks do not lie on the face.", remedy)
    return MarkedFace(grey_face(picture, crop, CROP_PIXELS), mesh_points, marks), eye_distance


def held_out_errors(faces: list[MarkedFace], participants: list[str]) -> dict[str, Samples]:
    """Returns each method's distances from the marks as frames × points, while the frame's participant was held out."""
    fitted = {name: np.array([face.mesh_points for face in faces]) for name in ("mesh", "shifted mesh", "CLM", "AAM")}
    for train, test in GroupKFold(min(len(set(participants)), FOLDS)).split(faces, groups=participants):
        examples = [faces[index] for index in train]
        # A lab's marks may define a point otherwise than the mesh does, which a constant shift corrects.
        fitted["shifted mesh"][test] += ShapeModel.train(examples).offset
        for method, fitter in FITTERS.items():
            model = fitter.train(examples)
            fitted[method.upper()][test] = [model.fit(faces[index].grey, faces[index].mesh_points) for index in test]
    marks = np.array([face.marks for face in faces])
    return {name: np.linalg.norm(points - marks, axis=2) for name, points in fitted.items()}
