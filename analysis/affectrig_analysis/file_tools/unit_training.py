"""Trains a regression for each action unit, from the face's shape and, given pictures or videos, its texture."""

import re
import warnings
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.model_selection import GroupKFold
from sklearn.svm import LinearSVR

from affectrig.data.face_points import POINTS
from affectrig.data.recording import Samples
from affectrig.errors import UserError
from affectrig.io.tables import TableRow, read_header, read_table
from affectrig.people.roster import canonical_id
from affectrig_analysis.file_tools.face import track_file
from affectrig_analysis.file_tools.pictures import labelled_frames
from affectrig_signals.face.geometry import fit_shape_model
from affectrig_signals.face.track import TEXTURE, Track
from affectrig_signals.face.tracking import track_pictures
from affectrig_signals.face.trained import (
    UnitRegressors,
    from_median,
    shape_features,
)
from affectrig_signals.weights import require_weights

TEXTURE_COMPONENTS = 40
FOLDS = 5
_UNIT_COLUMN = r"^AU\d\d(_r)?$"


def train_unit_regressors(tables: list[Path], rate: float | None) -> UnitRegressors:
    """Trains on tables of labelled frames, or on one tracker's table for each person.

    With a single person, the folds are five consecutive parts of their frames.
    """
    if any(map(_lists_frames, tables)):
        people = _tracked_frames([row for table in tables for row in read_table(table, ["file", "participant"])])
    else:
        people = [_coded_frames(path, rate) for path in tables]
    shapes = np.vstack([shape_features(fit_shape_model(track.points, track.anchors)[0]) for track in people])
    textures = [track.outputs.filter(like=TEXTURE).to_numpy() for track in people]
    # Components of the change within each person describe expressions, and not who is who.
    changes = np.vstack(list(map(from_median, textures)))
    targets = pd.concat([track.outputs.filter(regex=_UNIT_COLUMN) for track in people], join="inner", ignore_index=True)
    if not (targets := targets.loc[:, targets.std() > 0]).size:
        raise UserError("the tables have no action unit in common that varies.", "Code the same ones in each.")
    groups = np.repeat(np.arange(len(people)), list(map(len, people)))
    if len(people) == 1:
        groups = np.arange(len(shapes)) * FOLDS // len(shapes)

    def fit(rows: Samples, has_texture: bool) -> tuple[UnitRegressors, Samples]:
        """Returns the model of these rows, and its prediction for every row."""
        components, values = np.zeros((0, 0)), shapes
        if has_texture:
            components = PCA(min(TEXTURE_COMPONENTS, len(rows) - 1), random_state=0).fit(changes[rows]).components_
            values = np.hstack([shapes, np.vstack([from_median(texture @ components.T) for texture in textures])])
        weights, intercepts = _fit_svrs(values[rows], targets.to_numpy()[rows])
        model = UnitRegressors(list(targets), weights.tolist(), intercepts.tolist(), components.tolist())
        return model, (values @ weights.T + intercepts).clip(0)

    def correlations(has_texture: bool) -> pd.Series:
        predicted = np.zeros(targets.shape)
        for train, test in GroupKFold(min(groups.max() + 1, FOLDS)).split(shapes, groups=groups):
            predicted[test] = fit(train, has_texture)[1][test]
        return targets.corrwith(pd.DataFrame(predicted, columns=targets.columns)).fillna(0).add_prefix("r of ")

    model = fit(np.arange(len(shapes)), bool(textures[0].size))[0]
    model.held_out = correlations(bool(model.texture)).to_dict()
    if model.texture:
        model.held_out |= correlations(has_texture=False).add_suffix(" from the shape alone").to_dict()
    model.folds = "participants" if len(people) > 1 else "five parts of this one person's frames"
    return model


def _lists_frames(table: Path) -> bool:
    with suppress(UserError):
        return bool(read_header(table, ["file", "participant"]))
    return False


def _coded_frames(path: Path, rate: float | None) -> Track:
    """Returns the frames of a tracker's table that have both landmarks and action units."""
    track = track_file(path, rate)[0]
    units = track.outputs.filter(regex=_UNIT_COLUMN)
    usable = track.has_points & units.notna().all(axis=1).to_numpy()
    if usable.sum() <= 10 or not units.size:
        raise UserError("it needs frames with both points and action units, such as AU12.", file=path)
    return track.select(np.flatnonzero(usable))


def _tracked_frames(rows: list[TableRow]) -> list[Track]:
    """Returns a track for each participant, whose outputs hold the whole texture and the coded action units."""
    columns = {column: "AU" + column[2:] for row in rows[:1] for column in row.cells}
    columns = {column: unit for column, unit in columns.items() if re.match(_UNIT_COLUMN, unit) and column[:2] == "au"}
    if not columns or len(rows) <= 10:
        raise UserError("the tables need over 10 frames, and columns of action units such as AU12.", "Add them.")
    people: dict[str, list[tuple[Track, Samples, list[float | None]]]] = {}
    for row, _, picture in labelled_frames(rows):
        if None in (units := [row.number(column) for column in columns]):
            raise row.error("an action unit is not coded in this frame.", "Write 0 if it is absent.")
        textures: list[Samples] = []
        track = track_pictures([picture], require_weights("face"), reduce_texture=partial(_kept_in, textures))
        if not textures:
            raise row.error("no face was found in this frame.", "Remove the row.")
        people.setdefault(canonical_id(row["participant"]), []).append((track, textures[0], units))
    tracks = []
    for participant, frames in people.items():
        if len(frames) < 2:
            cause = f"participant {participant} has one frame, and each frame is compared with its person's usual face."
            raise UserError(cause, "Add a neutral frame, or remove the row.", file=rows[0].file)
        faces, pixels, coded = zip(*frames, strict=True)
        outputs = pd.DataFrame(np.array(pixels)).add_prefix(TEXTURE).join(pd.DataFrame(coded, columns=columns.values()))
        tracks.append(replace(Track.concatenate(list(faces)), outputs=outputs))
    return tracks


def _kept_in(textures: list[Samples], texture: Samples) -> Samples:
    textures.append(texture)
    return texture[:0]


def _fit_svrs(values: Samples, targets: Samples) -> tuple[Samples, Samples]:
    """Fits a linear support vector regression to each column of `targets`, and returns the weights and intercepts."""
    # One SD for all landmarks and one for the texture, so that a feature which hardly changes is not magnified.
    parts = filter(np.size, np.hsplit(values, [2 * len(POINTS)]))
    sd = np.concatenate([np.full(part.shape[1], part.std() or 1) for part in parts])
    centred = [target - target.mean() for target in targets.T]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        fits = [LinearSVR(C=0.05, epsilon=0.1, random_state=0).fit(values / sd, target) for target in centred]
    intercepts = np.array([fit.intercept_[0] for fit in fits]) + targets.mean(axis=0)
    return np.array([fit.coef_ / sd for fit in fits]), intercepts
