"""`affectrig predict`: applies a saved model to a study, which needs no ratings."""

from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd

from affectrig.errors import UserError
from affectrig.io.files import sha256
from affectrig.store.identity import fingerprint
from affectrig.store.trial_rows import yes_no
from affectrig.study import Study
from affectrig_analysis.execution.workers import Progress, no_progress
from affectrig_analysis.prediction.features import FeatureSettings
from affectrig_analysis.prediction.sessions import cohort_features, study_cohort
from affectrig_signals.causal.model import load_model

COLUMNS = ["participant", "session", "block", "trial", "stimulus", "time", "prediction", "attempt", "simulated"]


def predict(
    study: Study, model_file: Path, calibration: str = "", jobs: int | None = None, progress: Progress = no_progress
) -> tuple[pd.DataFrame, list[str]]:
    """Return ten predictions for each second of each stimulus, and notes. A gap or an artifact has no prediction."""
    model, (cohort, excluded) = load_model(model_file), study_cohort(study)
    usual = (*([live.calibration] if (live := study.settings.live) else []), model.calibration)
    settings = FeatureSettings(tuple(model.inputs), calibration, usual, sha256(model_file))
    found, heads, times, predictions = cohort_features(cohort, excluded, settings, jobs, progress), [], [], []
    for session, features in found.items():
        if features.names != model.features:
            raise UserError(f"the channels of {session} give other features than the model was trained on.")
        for trial in features.trials:
            heads.append(asdict(trial.viewing) | {"simulated": yes_no(session.simulated)})
            times.append(trial.times)
            predictions.append(model.predict(trial.features, features.levels))
    table = pd.DataFrame(heads).iloc[np.repeat(np.arange(len(heads)), list(map(len, times)))].reset_index(drop=True)
    table = table.assign(time=np.concatenate(times), prediction=np.concatenate(predictions))[COLUMNS]
    blocks = dict.fromkeys(features.calibration for features in found.values())
    notes = [*cohort.notes, f"Each session was calibrated by the block {' or '.join(map(repr, blocks))}."]
    if known := sum(fingerprint(session.info.uuid) in model.trained_on for session in found):
        notes.append(
            f"The model was trained on {known} of these sessions, so it fits them better than it would others."
        )
    if model.simulated and not all(session.simulated for session in found):
        notes.append("The model was trained on simulated data, so these predictions say nothing about real people.")
    return table, notes
