"""Trains face models on a lab's labelled data, and cross-validates them across participants."""

import logging
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from affectrig.data.face_points import EMOTIONS
from affectrig.data.recording import Samples
from affectrig.errors import UserError, suggest
from affectrig.io.tables import TableRow, read_table
from affectrig_analysis.file_tools.face import track_file
from affectrig_analysis.file_tools.point_training import train_point_model
from affectrig_analysis.file_tools.unit_training import train_unit_regressors
from affectrig_signals.face.frames import score_frames
from affectrig_signals.face.point_fitting import Method
from affectrig_signals.face.regions import REGIONS
from affectrig_signals.face.track import ACTION_UNIT_COLUMN
from affectrig_signals.face.trained import (
    EmotionHmms,
    EmotionSvm,
    Hmm,
    StoredModel,
    TrainedModels,
)

MAX_FOLDS = 24
NEUTRAL_SECONDS = 0.5
HMM_STATES = 3
MAX_SVM_ROWS = 20_000


def train_model(
    kind: str, tables: list[Path], output: Path, rate: float | None = None, fit: Method | None = None
) -> StoredModel:
    """Trains, saves and returns a model of the kind `units`, `points`, `hmms` or `emotions`."""
    if output.suffix.lower() != ".json":
        raise UserError("a model's name must end in .json.", "Give another with -o.", file=output)
    if fit and kind != "points":
        raise UserError("--fit is for the kind 'points'.", "Leave it out.")
    if len(tables) > 1 and kind != "units":
        raise UserError(f"'{kind}' is trained from one table.", "Join them, with a column 'participant'.")
    model: StoredModel
    with threadpool_limits(1):  # for these many small matrices, threads take five times as long
        if kind == "units":
            model = train_unit_regressors(tables, rate)
        elif kind == "points":
            model = train_point_model(tables[0], fit)
        else:
            model = _train_hmms(tables[0], rate) if kind == "hmms" else _train_emotion_svm(tables[0])
    model.save(output)
    return model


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


def _train_hmms(table: Path, rate: float | None) -> EmotionHmms:
    """Trains on a table of `file`, `participant` and `emotion`. Each file must begin with 0.5 s of a neutral face."""
    rows = read_table(table, ["file", "participant", "emotion"])
    (emotions, participants), sequences = _labels(rows), []
    for row in rows:
        track, times = track_file(row.existing_file("file"), rate)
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
