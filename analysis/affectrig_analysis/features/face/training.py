"""Trains the three kinds of model on a lab's labelled data, and scores each with people held out."""

import logging
import re
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold
from sklearn.svm import SVC, LinearSVR

from affectrig.data.face_points import EMOTIONS
from affectrig.data.recording import Samples
from affectrig.errors import UserError, suggest
from affectrig.io.tables import TableRow, read_table
from affectrig_analysis.features.face.files import tracked_file
from affectrig_analysis.features.face.frames import read_frames
from affectrig_analysis.features.face.regions import REGIONS
from affectrig_analysis.features.face.shape import fit_shapes
from affectrig_analysis.features.face.trained import (
    EmotionHmms,
    EmotionSvm,
    Hmm,
    Trained,
    UnitRegressors,
    save_model,
    shape_features,
)

MOST_FOLDS = 24
NEUTRAL_SECONDS = 0.5
HMM_STATES = 3
MOST_SVM_ROWS = 20_000
_UNIT = re.compile(r"au\d\d(_r|_c|_proxy)?", re.IGNORECASE)


def train_model(kind: str, tables: list[Path], output: Path, rate: float | None = None) -> dict[str, float]:
    """Saves the model, and returns its held-out scores."""
    if output.suffix.lower() != ".json":
        raise UserError("a model's name must end in .json.", "Give another with -o.", file=output)
    if kind != "units" and len(tables) > 1:
        raise UserError(f"'{kind}' is trained from one table.", "Join them, with a column 'participant'.")
    model = (
        train_unit_regressors(tables, rate)
        if kind == "units"
        else train_hmms(tables[0], rate)
        if kind == "hmms"
        else train_emotion_svm(tables[0])
    )
    save_model(output, model)
    return model.held_out


def train_emotion_svm(table: Path) -> EmotionSvm:
    """From a table of action units, `emotion` and `participant`."""
    rows = read_table(table, ["participant", "emotion"])
    names = [name for name in (rows[0].cells if rows else ()) if _UNIT.fullmatch(name)]
    if not names or len(rows) > MOST_SVM_ROWS:
        raise UserError(
            f"it needs columns such as AU12_r, and up to {MOST_SVM_ROWS:,} rows.", "Give each clip's means.", file=table
        )
    values = np.array([[row.number(name) for name in names] for row in rows], float)
    whole = np.isfinite(values).all(axis=1)
    values, (emotions, people) = values[whole], (column[whole] for column in _labels(rows))
    units, predicted = ["AU" + name[2:].lower() for name in names], np.empty(len(values), object)
    for train, test in _folds(people, emotions, table):
        shares = _fit_svm(values[train], emotions[train], units).predict(pd.DataFrame(values[test], columns=units))
        assert shares is not None
        predicted[test] = shares.idxmax(axis=1)
    model = _fit_svm(values, emotions, units)
    model.held_out = _recalls(emotions, predicted)
    return model


def _fit_svm(values: Samples, emotions: Samples, units: list[str]) -> EmotionSvm:
    centre, spread = values.mean(axis=0), np.where(values.std(axis=0) > 0, values.std(axis=0), 1)
    scaled, names, gamma = (values - centre) / spread, sorted(set(emotions)), 1 / len(units)
    fits = [SVC(gamma=gamma, class_weight="balanced").fit(scaled, emotions == name) for name in names]
    weights = np.zeros((len(fits), len(scaled)))
    for own, fit in zip(weights, fits, strict=True):
        own[fit.support_] = fit.dual_coef_[0]
    used, intercepts = weights.any(axis=0), [float(fit.intercept_[0]) for fit in fits]
    return EmotionSvm(
        units,
        names,
        centre.tolist(),
        spread.tolist(),
        gamma,
        scaled[used].tolist(),
        weights[:, used].tolist(),
        intercepts,
    )


def train_unit_regressors(tables: list[Path], rate: float | None) -> UnitRegressors:
    """Each table is one person's, with points and action units. Of a single one, fifths of its time are held out."""
    shapes, coded = [], []
    for path in tables:
        track = tracked_file(path, rate)[0]
        units = track.readings.filter(regex=r"^AU\d\d(_r)?$")
        if not (usable := track.has_points & units.notna().all(axis=1).to_numpy()).sum() > 10 or not units.size:
            raise UserError("it needs frames with both points and action units, such as AU12.", file=path)
        shapes.append(shape_features(fit_shapes(track.points[usable], track.anchors[usable]).points))
        coded.append(units[usable])
    values, targets = np.vstack(shapes), pd.concat(coded, join="inner")
    targets = targets.loc[:, targets.std() > 0]
    if not targets.size:
        raise UserError("no action unit is in all tables, and varies.", "Code the same ones in each.")
    people = np.repeat(np.arange(len(tables)), list(map(len, shapes)))
    groups, predicted = (
        people if len(tables) > 1 else np.arange(len(values)) * 5 // len(values),
        np.zeros(targets.shape),
    )
    for train, test in GroupKFold(min(groups.max() + 1, 5)).split(values, groups=groups):
        weights, intercepts = _fit_svrs(values[train], targets.to_numpy()[train])
        predicted[test] = (values[test] @ weights.T + intercepts).clip(0)
    found = targets.reset_index(drop=True).corrwith(pd.DataFrame(predicted, columns=targets.columns)).fillna(0)
    weights, intercepts = _fit_svrs(values, targets.to_numpy())
    return UnitRegressors(
        list(targets), weights.tolist(), intercepts.tolist(), held_out=found.add_prefix("r of ").to_dict()
    )


def _fit_svrs(values: Samples, targets: Samples) -> tuple[Samples, Samples]:
    spread = values.std()  # one for all, so that a point which hardly moves is not magnified
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        fits = [
            LinearSVR(C=0.05, epsilon=0.1, random_state=0).fit(values / spread, one - one.mean()) for one in targets.T
        ]
    return np.array([fit.coef_ / spread for fit in fits]), np.array([fit.intercept_[0] for fit in fits]) + targets.mean(
        axis=0
    )


def train_hmms(table: Path, rate: float | None) -> EmotionHmms:
    """From a table of `file`, `emotion` and `participant`. Each file begins with 0.5 s of a neutral face."""
    rows = read_table(table, ["file", "participant", "emotion"])
    emotions, people = _labels(rows)
    sequences = []
    for row in rows:
        track, times = tracked_file(table.parent / row["file"].replace("\\", "/"), rate)
        frames = read_frames(track, times, times < times[0] + NEUTRAL_SECONDS, Trained())
        if (
            "brow_height" not in frames
            or len(own := frames[times >= times[0] + NEUTRAL_SECONDS].dropna(subset="brow_height")) < 5
        ):
            raise row.error("it shows a face in too few frames.", "Remove this row.")
        sequences.append(own.reset_index(drop=True))
    predicted = np.empty(len(rows), object)
    for train, test in _folds(people, emotions, table):
        model = _fit_hmms([sequences[i] for i in train], emotions[train])
        predicted[test] = [model.predict(sequences[i], [slice(0, len(sequences[i]))], 30).mean().idxmax() for i in test]
    model = _fit_hmms(sequences, emotions)
    model.held_out = _recalls(emotions, predicted)
    return model


def _fit_hmms(sequences: list[pd.DataFrame], emotions: Samples) -> EmotionHmms:
    from hmmlearn.hmm import GaussianHMM

    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    models: dict[str, dict[str, Hmm]] = {}
    for emotion in sorted(set(emotions)):
        own = [sequence for sequence, name in zip(sequences, emotions, strict=True) if name == emotion]
        for name, region in REGIONS.items():
            spread = np.array(region.spread)  # hmmlearn's priors suit values of about 1
            fit = GaussianHMM(HMM_STATES, "diag", n_iter=10, transmat_prior=1.1, means_weight=1e-3, random_state=0)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                fit.fit(pd.concat(own)[list(region.measures)].to_numpy() / spread, list(map(len, own)))
            # A window can begin in any state, and another person varies by more than these did.
            variances = (fit.covars_.diagonal(axis1=1, axis2=2) + 1) * spread**2
            stored = Hmm(
                [1 / HMM_STATES] * HMM_STATES,
                fit.transmat_.tolist(),
                (fit.means_ * spread).tolist(),
                variances.tolist(),
            )
            models.setdefault(emotion, {})[name] = stored
    return EmotionHmms(models)


def _labels(rows: list[TableRow]) -> tuple[Samples, Samples]:
    for row in rows:
        if row["emotion"].lower() not in EMOTIONS:
            raise row.error(f"there is no emotion '{row['emotion']}'.", suggest(row["emotion"], EMOTIONS))
    return np.array([row["emotion"].lower() for row in rows], object), np.array(
        [row["participant"].casefold() for row in rows]
    )


def _folds(people: Samples, emotions: Samples, table: Path) -> Iterator[tuple[Samples, Samples]]:
    shown_by = pd.Series(people).groupby(emotions).nunique()
    if len(shown_by) < 2 or shown_by.min() < 2:
        raise UserError("it needs two emotions or more, and two people for each.", "Add some.", file=table)
    yield from GroupKFold(min(len(set(people)), MOST_FOLDS)).split(people, groups=people)


def _recalls(emotions: Samples, predicted: Samples) -> dict[str, float]:
    right = pd.Series(emotions == predicted)
    recalls = right.groupby(emotions).mean()
    overall = {"accuracy": float(right.mean()), "balanced accuracy": float(recalls.mean())}
    return overall | dict(recalls.add_prefix("recall of ").to_dict())
