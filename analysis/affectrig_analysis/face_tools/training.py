"""Trains face models on a lab's labelled data, and cross-validates them across participants."""

import logging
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
from affectrig_analysis.face_tools.scoring import track_file
from affectrig_signals.face.frames import score_frames
from affectrig_signals.face.geometry import fit_shape_model
from affectrig_signals.face.regions import REGIONS
from affectrig_signals.face.track import ACTION_UNIT_COLUMN
from affectrig_signals.face.trained import (
    EmotionHmms,
    EmotionSvm,
    Hmm,
    StoredModel,
    TrainedModels,
    UnitRegressors,
    shape_features,
)

MAX_FOLDS = 24
NEUTRAL_SECONDS = 0.5
HMM_STATES = 3
MAX_SVM_ROWS = 20_000


def train_model(kind: str, tables: list[Path], output: Path, rate: float | None = None) -> dict[str, float]:
    """Trains and saves a model of the kind `units`, `hmms` or `emotions`, and returns its cross-validated scores."""
    if output.suffix.lower() != ".json":
        raise UserError("a model's name must end in .json.", "Give another with -o.", file=output)
    model: StoredModel
    if kind == "units":
        model = _train_unit_regressors(tables, rate)
    elif len(tables) > 1:
        raise UserError(f"'{kind}' is trained from one table.", "Join them, with a column 'participant'.")
    else:
        model = _train_hmms(tables[0], rate) if kind == "hmms" else _train_emotion_svm(tables[0])
    model.save(output)
    return model.held_out


def _train_emotion_svm(table: Path) -> EmotionSvm:
    """Trains on a table with the columns `participant` and `emotion`, and a column for each action unit."""
    rows = read_table(table, ["participant", "emotion"])
    names = [name for name in (rows[0].cells if rows else ()) if ACTION_UNIT_COLUMN.fullmatch(name.lower())]
    if not names or len(rows) > MAX_SVM_ROWS:
        cause = f"it needs columns such as AU12_r, and up to {MAX_SVM_ROWS:,} rows."
        raise UserError(cause, "Give one row for each clip, with its mean action units.", file=table)
    values = np.array([[row.number(name) for name in names] for row in rows], float)
    complete = np.isfinite(values).all(axis=1)
    values, (emotions, participants) = values[complete], (column[complete] for column in _labels(rows))
    units, predicted = ["AU" + name[2:].lower() for name in names], np.empty(len(values), object)
    for train, test in _participant_folds(participants, emotions, table):
        scores = _fit_svm(values[train], emotions[train], units).predict(pd.DataFrame(values[test], columns=units))
        assert scores is not None
        predicted[test] = scores.idxmax(axis=1)
    model = _fit_svm(values, emotions, units)
    model.held_out = _classification_scores(emotions, predicted)
    return model


def _fit_svm(values: Samples, emotions: Samples, units: list[str]) -> EmotionSvm:
    mean, sd = values.mean(axis=0), np.where(values.std(axis=0) > 0, values.std(axis=0), 1)
    scaled, names, gamma = (values - mean) / sd, sorted(set(emotions)), 1 / len(units)
    fits = [SVC(gamma=gamma, class_weight="balanced").fit(scaled, emotions == name) for name in names]
    weights = np.zeros((len(fits), len(scaled)))
    for index, fit in enumerate(fits):
        weights[index, fit.support_] = fit.dual_coef_[0]
    is_support, intercepts = weights.any(axis=0), [float(fit.intercept_[0]) for fit in fits]
    support, coefficients = scaled[is_support].tolist(), weights[:, is_support].tolist()
    return EmotionSvm(units, names, mean.tolist(), sd.tolist(), gamma, support, coefficients, intercepts)


def _train_unit_regressors(tables: list[Path], rate: float | None) -> UnitRegressors:
    """Trains on one table of landmarks and action units for each person.

    With a single table, the folds are five consecutive parts of it.
    """
    features, intensities = [], []
    for path in tables:
        track = track_file(path, rate)[0]
        units = track.outputs.filter(regex=r"^AU\d\d(_r)?$")
        usable = track.has_points & units.notna().all(axis=1).to_numpy()
        if usable.sum() <= 10 or not units.size:
            raise UserError("it needs frames with both points and action units, such as AU12.", file=path)
        features.append(shape_features(fit_shape_model(track.points[usable], track.anchors[usable])[0]))
        intensities.append(units[usable])
    values, targets = np.vstack(features), pd.concat(intensities, join="inner", ignore_index=True)
    targets = targets.loc[:, targets.std() > 0]
    if not targets.size:
        raise UserError("the tables have no action unit in common that varies.", "Code the same ones in each.")
    groups = np.repeat(np.arange(len(tables)), list(map(len, features)))
    if len(tables) == 1:
        groups = np.arange(len(values)) * 5 // len(values)
    predicted = np.zeros(targets.shape)
    for train, test in GroupKFold(min(groups.max() + 1, 5)).split(values, groups=groups):
        weights, intercepts = _fit_svrs(values[train], targets.to_numpy()[train])
        predicted[test] = (values[test] @ weights.T + intercepts).clip(0)
    scores = targets.corrwith(pd.DataFrame(predicted, columns=targets.columns)).fillna(0).add_prefix("r of ")
    weights, intercepts = _fit_svrs(values, targets.to_numpy())
    return UnitRegressors(list(targets), weights.tolist(), intercepts.tolist(), held_out=scores.to_dict())


def _fit_svrs(values: Samples, targets: Samples) -> tuple[Samples, Samples]:
    """Fits a linear support vector regression to each column of `targets`, and returns the weights and intercepts."""
    sd = values.std()  # one SD for all features, so that a landmark which hardly moves is not magnified
    centred = [target - target.mean() for target in targets.T]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        fits = [LinearSVR(C=0.05, epsilon=0.1, random_state=0).fit(values / sd, target) for target in centred]
    intercepts = np.array([fit.intercept_[0] for fit in fits]) + targets.mean(axis=0)
    return np.array([fit.coef_ / sd for fit in fits]), intercepts


def _train_hmms(table: Path, rate: float | None) -> EmotionHmms:
    """Trains on a table of `file`, `participant` and `emotion`. Each file must begin with 0.5 s of a neutral face."""
    rows = read_table(table, ["file", "participant", "emotion"])
    (emotions, participants), sequences = _labels(rows), []
    for row in rows:
        track, times = track_file(table.parent / row["file"].replace("\\", "/"), rate)
        neutral = times < times[0] + NEUTRAL_SECONDS
        frames = score_frames(track, times, neutral, TrainedModels())[~neutral]
        if "brow_height" not in frames or frames["brow_height"].count() < 5:
            raise row.error("it shows a face in too few frames.", "Remove this row.")
        sequences.append(frames.dropna(subset="brow_height").reset_index(drop=True))
    predicted = np.empty(len(rows), object)
    for train, test in _participant_folds(participants, emotions, table):
        model = _fit_hmms([sequences[i] for i in train], emotions[train])
        predicted[test] = [model.predict(sequences[i], [slice(0, len(sequences[i]))], 30).mean().idxmax() for i in test]
    model = _fit_hmms(sequences, emotions)
    model.held_out = _classification_scores(emotions, predicted)
    return model


def _fit_hmms(sequences: list[pd.DataFrame], emotions: Samples) -> EmotionHmms:
    from hmmlearn.hmm import GaussianHMM

    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    models: dict[str, dict[str, Hmm]] = {}
    for emotion in sorted(set(emotions)):
        examples = [sequence for sequence, label in zip(sequences, emotions, strict=True) if label == emotion]
        for name, region in REGIONS.items():
            sd = np.array(region.sd)  # the data are scaled by this, since hmmlearn's priors suit values near 1
            fit = GaussianHMM(HMM_STATES, "diag", n_iter=10, transmat_prior=1.1, means_weight=1e-3, random_state=0)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                fit.fit(pd.concat(examples)[list(region.distances)].to_numpy() / sd, list(map(len, examples)))
            # A window can begin in any state, and a new person varies more than the training sample did.
            start, variances = [1 / HMM_STATES] * HMM_STATES, (fit.covars_.diagonal(axis1=1, axis2=2) + 1) * sd**2
            hmm = Hmm(start, fit.transmat_.tolist(), (fit.means_ * sd).tolist(), variances.tolist())
            models.setdefault(emotion, {})[name] = hmm
    return EmotionHmms(models)


def _labels(rows: list[TableRow]) -> tuple[Samples, Samples]:
    """Returns each row's emotion and participant."""
    for row in rows:
        if row["emotion"].lower() not in EMOTIONS:
            raise row.error(f"there is no emotion '{row['emotion']}'.", suggest(row["emotion"], EMOTIONS))
    emotions = np.array([row["emotion"].lower() for row in rows], object)
    return emotions, np.array([row["participant"].casefold() for row in rows])


def _participant_folds(participants: Samples, emotions: Samples, table: Path) -> Iterator[tuple[Samples, Samples]]:
    """Leave-one-participant-out folds. More than 24 participants are split into 24 groups."""
    counts = pd.Series(participants).groupby(emotions).nunique()
    if len(counts) < 2 or counts.min() < 2:
        raise UserError("it needs at least two emotions, each shown by at least two people.", "Add rows.", file=table)
    yield from GroupKFold(min(len(set(participants)), MAX_FOLDS)).split(participants, groups=participants)


def _classification_scores(emotions: Samples, predicted: Samples) -> dict[str, float]:
    correct = pd.Series(emotions == predicted)
    recalls = correct.groupby(emotions).mean()
    overall = {"accuracy": float(correct.mean()), "balanced accuracy": float(recalls.mean())}
    return overall | dict(recalls.add_prefix("recall of ").to_dict())
