"""`affectrig train`: fits a model on a whole study, and saves it."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd

from affectrig.data.recording import Samples
from affectrig.errors import UserError, suggest
from affectrig.io.files import write_atomically
from affectrig.people.log import TRAINED, Log
from affectrig.phrases import counted, listed
from affectrig.session import Session
from affectrig.store.identity import fingerprint
from affectrig.study import Study
from affectrig_analysis.execution.workers import Progress, no_progress
from affectrig_analysis.features.stimulus_names import name_stimuli
from affectrig_analysis.features.trials import Viewing
from affectrig_analysis.models.regression.fitting import LEAST_TRAINING_WINDOWS
from affectrig_analysis.prediction.features import FeatureSettings, SessionFeatures
from affectrig_analysis.prediction.fitting import MODELS, fit, held_out_scores
from affectrig_analysis.prediction.sessions import cohort_features, study_cohort
from affectrig_analysis.prediction.targets import Rating, study_ratings
from affectrig_signals.causal.inputs import TRANSFORMS, ModelInput
from affectrig_signals.causal.model import SavedModel, is_model_file

SESSIONS_CONSULTED = 5
LEAST_GAIN = 0.02
"""A model must lower the RMSE of always predicting the mean by this share, which is 4% of the variance."""


def train(
    study: Study,
    output: Path,
    inputs: Sequence[str] = (),
    target: str = "valence",
    model: str = "linear",
    calibration: str = "",
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> tuple[SavedModel, list[str]]:
    """Save a model to `output`, and return it with notes on what was left out."""
    model, inputs = model.lower(), list(dict.fromkeys(map(str.lower, inputs)))
    for name, known in ((model, MODELS), *((name, tuple(TRANSFORMS)) for name in inputs)):
        if name not in known:
            raise UserError(f"there is no {'model' if known is MODELS else 'input'} '{name}'.", suggest(name, known))
    if output.exists() and not is_model_file(output):
        raise UserError("this is no model, and is not overwritten.", "Give another name with -o.", file=output)
    settings, (cohort, excluded) = study.settings, study_cohort(study)
    ratings, scale, notes = study_ratings(excluded, target, tuple(settings.scoring.answers))
    raters = {(viewing.participant, viewing.session) for viewing in ratings}
    excluded = {s: rules for s, rules in excluded.items() if (s.participant, s.number) in raters}
    wanted = _usual_inputs(list(excluded), inputs, settings.scoring.muscles or ())
    usual = (settings.live.calibration,) if settings.live else ()
    found = cohort_features(cohort, excluded, FeatureSettings(wanted, calibration, usual), jobs, progress)
    rows, features, missing = _training_rows(found, ratings)
    if len(rows) < LEAST_TRAINING_WINDOWS:
        cause = f"a model needs {LEAST_TRAINING_WINDOWS} rated seconds with every input, and there are {len(rows)}."
        raise UserError(cause, "Record more, or give fewer --inputs.")
    used = set(zip(rows["participant"], rows["session"], strict=True))
    sessions = [session for session in found if (session.participant, session.number) in used]
    saved = SavedModel(
        target=target.casefold(),
        scale=scale,
        inputs=list(wanted),
        preprocessing={each.modality: each.transform_class.description for each in wanted},
        calibration=Counter(found[session].calibration for session in sessions).most_common(1)[0][0],
        features=found[sessions[0]].names,
        regressor=fit(model, features, rows["rated"].to_numpy(), settings.seed),
        scores=list(held_out_scores(model, rows, features, scale, settings.seed)),
        participants=rows["participant"].nunique(),
        simulated=sessions[0].simulated,
        trained_on=sorted(fingerprint(uuid) for session in sessions for uuid in session.uuids),
    )
    # It is logged first, so that no model exists of which a withdrawal would not know.
    Log(study.folder).add(TRAINED, detail=f"{output.absolute()} from {' '.join(saved.trained_on)}")
    write_atomically(output, saved.model_dump_json().encode())
    if missing:
        notes.append(f"Left out {missing} of {missing + len(rows)} rated seconds, for a gap or an artifact.")
    return saved, [*cohort.notes, *notes]


def summary_lines(model: SavedModel) -> list[str]:
    people = counted(model.participants, "simulated participant" if model.simulated else "participant")
    lines = [
        f"A {model.regressor.kind} model of {model.target} ({model.scale[0]:g} to {model.scale[1]:g}) from "
        f"{listed(list(map(str, model.inputs)))}.",
        f"It was fitted to {people}, each calibrated by the block '{model.calibration}'.",
    ]
    lines += [
        f"  Cross-validated over {score.held_out}: r = {'n/a' if score.r is None else f'{score.r:.2f}'}, "
        f"RMSE {score.rmse:.2f} (always predicting the mean: {score.rmse_of_mean:.2f})"
        for score in model.scores
    ]
    if not model.scores:
        lines.append("There are too few trials to cross-validate it, so nothing is known of how well it predicts.")
    elif model.scores[-1].rmse >= (1 - LEAST_GAIN) * model.scores[-1].rmse_of_mean:
        lines.append("It predicts little or no better than the mean does. Do not steer anyone by it.")
    return lines


def _usual_inputs(sessions: list[Session], modalities: list[str], muscles: Sequence[str]) -> tuple[ModelInput, ...]:
    """Take each signal's commonest channels and rate in a few sessions. By default EMG is used, or else all."""
    found: dict[str, Counter[ModelInput]] = {}
    for session in sessions[:: -(-len(sessions) // SESSIONS_CONSULTED)]:
        with suppress(UserError):  # it is reported once its features are wanted
            for recording in (stream for _, contents in session.recordings() for stream in contents):
                for name in TRANSFORMS:
                    if each := ModelInput.of(name, recording.channels, recording.rate, muscles):
                        found.setdefault(name, Counter())[each] += 1
    chosen = modalities or (["emg"] if "emg" in found else list(found))
    if lacking := [name for name in chosen or ["signal"] if name not in found]:
        remedy = f"Choose --inputs among {listed(list(found))}." if found else "Record or import some first."
        raise UserError(f"the rated sessions have no {lacking[0]}.", remedy)
    return tuple(found[name].most_common(1)[0][0] for name in chosen)


def _training_rows(
    found: dict[Session, SessionFeatures], ratings: dict[Viewing, Rating]
) -> tuple[pd.DataFrame, Samples, int]:
    """Return a row for the end of each rated second, its calibrated features, and how many rows lacked any."""
    names = name_stimuli([stimulus for session in found.values() for stimulus in session.stimuli])
    heads, rated, features, numbers, count = [], [], [], [], 0
    for session in found.values():
        for trial in session.trials:
            if (rating := ratings.get(trial.viewing)) and len(trial.times):
                ends = np.arange(1, max(int(trial.times[-1] + 0.15), 1) + 1)
                ends = ends[: len(rating.values)] if rating.is_continuous else ends
                features.append(trial.features[np.searchsorted(trial.times, ends, "right") - 1] - session.levels)
                rated.append(np.resize(rating.values, len(ends)))
                numbers.append(count + np.arange(len(ends)) * rating.is_continuous)
                count += len(ends)
                name = names.get((*trial.viewing.key[:3], trial.viewing.stimulus))
                heads.append(asdict(trial.viewing) | {"stimulus": name or trial.viewing.stimulus})
    if not heads:
        return pd.DataFrame(), np.zeros(0), 0
    rows = pd.DataFrame(heads).iloc[np.repeat(np.arange(len(heads)), list(map(len, rated)))]
    rows, values = rows.assign(rated=np.concatenate(rated), rating=np.concatenate(numbers)), np.concatenate(features)
    is_rated, is_known = rows["rated"].notna().to_numpy(), np.isfinite(values).all(axis=1)
    kept = is_rated & is_known
    return rows[kept].reset_index(drop=True), values[kept], int(np.sum(is_rated & ~is_known))
