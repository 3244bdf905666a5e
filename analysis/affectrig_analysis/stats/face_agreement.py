"""How well facial expressions agree between participants, with the classes, and with what was decoded from the brain.

A trial's `verdict` is the valence that the face showed in it: negative, positive or undetermined.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats

from affectrig_analysis.features.cohort_scores import Omissions
from affectrig_analysis.features.modalities import BRAIN
from affectrig_analysis.features.trials import ATTEMPT_KEYS
from affectrig_analysis.models.classification.analysis import ClassificationResult
from affectrig_analysis.models.classification.labels import LabelledTrials
from affectrig_analysis.models.recipes import AnalysisRecipe
from affectrig_analysis.stats.comparison import Statistics
from affectrig_signals.face.responses import UNDETERMINED

SIDES = ["negative", "positive"]


def face_statistics(labelled: LabelledTrials, face: pd.DataFrame, brain: pd.DataFrame | None) -> Statistics:
    """Return the agreement by stimulus and by participant. `brain` is the result of `brain_predictions`."""
    trials, name = with_verdicts(labelled, face), labelled.file_name("face")
    if not len(trials):
        return {}
    if brain is not None:
        trials = trials.merge(brain, "left", ATTEMPT_KEYS)
    participants = pd.DataFrame(_participant_row(*group) for group in trials.groupby("participant", sort=False))
    return {f"{name}-stimuli": _by_stimulus(trials), f"{name}-participants": participants}


def with_verdicts(labelled: LabelledTrials, face: pd.DataFrame) -> pd.DataFrame:
    """Return the trials in which a face was detected, with their verdicts. The others do not count as misses."""
    seen = face[face["happiness_change"].notna()] if "happiness_change" in face else face.iloc[:0]
    return labelled.trials.merge(seen[[*ATTEMPT_KEYS, "verdict"]], on=ATTEMPT_KEYS)


def match_rates(trials: pd.DataFrame) -> tuple[float, float] | None:
    """Return how often the verdict matched a negative or positive class: without and with undetermined trials."""
    trials = trials[trials["class"].isin(SIDES)]
    matches, decided = trials["verdict"] == trials["class"], trials["verdict"].isin(SIDES)
    return (matches[decided].mean(), matches.mean()) if decided.any() else None


def brain_predictions(result: ClassificationResult | None, recipe: AnalysisRecipe) -> pd.DataFrame | None:
    """Return each trial's held-out class from EEG and fNIRS together, or from the one of them that was recorded."""
    if not result:
        return None
    held_out = recipe.face_comparison_scheme if recipe.face_comparison_scheme in result.folds else result.primary
    candidates = [scores for scores in result.main_scores(held_out) if set(scores.name.inputs.split("+")) <= set(BRAIN)]
    if not candidates:
        return None
    most_signals = max(candidates, key=lambda scores: scores.name.inputs.count("+"))
    return result.labelled.trials[ATTEMPT_KEYS].assign(brain=result.predicted_classes(most_signals))


def without_ambiguous(labelled: LabelledTrials, face: pd.DataFrame) -> tuple[LabelledTrials, Omissions]:
    """Drop the stimuli on which no majority of faces showed the same valence, as Sun et al. (2020) did."""
    trials = with_verdicts(labelled, face)
    ambiguous = _by_stimulus(trials).query("kind == 'ambiguous'")["stimulus"] if len(trials) else []
    reason = "the participants' facial expressions disagree on it, and Sun et al. (2020) discard such stimuli"
    left_out = [{"block": labelled.block, "stimulus": s, "what": "classifiers", "reason": reason} for s in ambiguous]
    kept = labelled.trials[~labelled.trials["stimulus"].isin(ambiguous)]
    return replace(labelled, trials=kept.reset_index(drop=True)), Omissions(left_out)


def _by_stimulus(trials: pd.DataFrame) -> pd.DataFrame:
    """Return each stimulus's share of each verdict. Someone who saw it twice counts once, with half for each time."""
    shares = pd.DataFrame({side: trials["verdict"] == side for side in (*SIDES, UNDETERMINED)}, dtype=float)
    shares["recognition_rate"] = (trials["verdict"] == trials["class"]).astype(float).where(trials["class"].isin(SIDES))
    participants = shares.groupby([trials["stimulus"], trials["participant"]]).mean().groupby("stimulus")
    table = participants.mean()
    table.insert(0, "participants", participants.size())
    table.insert(0, "usual_class", trials.groupby("stimulus")["class"].agg(lambda classes: classes.mode()[0]))
    table["kind"] = np.where(table[SIDES].max(axis=1) > 0.5, "explicit", "ambiguous")
    return table.reset_index().sort_values(["usual_class", "stimulus"], ignore_index=True)


def _participant_row(participant: str, trials: pd.DataFrame) -> dict[str, object]:
    """Compute the phi coefficient and Fisher's exact test of the verdicts against the classes and against the brain."""
    decided = trials["verdict"].isin(SIDES)
    row: dict[str, object] = {"participant": participant, "trials": len(trials), "with_a_verdict": int(decided.sum())}
    for other in [name for name in ("class", "brain") if name in trials]:
        sides = trials.loc[decided & trials[other].isin(SIDES), ["verdict", other]] == "positive"
        varies = len(sides) > 2 and sides.nunique().min() == 2
        row[f"phi_{other}"] = sides.corr().iloc[0, 1] if varies else np.nan
        row[f"p_{other}"] = stats.fisher_exact(pd.crosstab(sides["verdict"], sides[other])).pvalue if varies else np.nan
    return row
