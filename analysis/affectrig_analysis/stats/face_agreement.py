"""How far participants' faces agree on each stimulus."""

from dataclasses import replace

import numpy as np
import pandas as pd

from affectrig_analysis.features.cohort_scores import ATTEMPT_KEYS, CohortScores
from affectrig_analysis.features.face.verdicts import UNDETERMINED
from affectrig_analysis.models.classification.labels import Labelled

SIDES = ["negative", "positive"]


def with_verdicts(labelled: Labelled, face: pd.DataFrame) -> pd.DataFrame:
    """The trials in which the face was seen. One in which it was not is no miss."""
    seen = face[face["happiness_change"].notna()] if "happiness_change" in face else face.iloc[:0]
    return labelled.trials.merge(seen[[*ATTEMPT_KEYS, "verdict"]], on=ATTEMPT_KEYS)


def by_stimulus(trials: pd.DataFrame) -> pd.DataFrame:
    """From each trial's `verdict` and `class`. Someone who saw a stimulus twice counts once, half for each."""
    shares = pd.DataFrame({side: trials["verdict"] == side for side in (*SIDES, UNDETERMINED)}, dtype=float)
    shares["recognition_rate"] = (trials["verdict"] == trials["class"]).astype(float).where(trials["class"].isin(SIDES))
    people = shares.groupby([trials["stimulus"], trials["participant"]]).mean().groupby("stimulus")
    table = people.mean()
    table.insert(0, "participants", people.size())
    table.insert(0, "usual_class", trials.groupby("stimulus")["class"].agg(lambda classes: classes.mode()[0]))
    table["kind"] = np.where(table[SIDES].max(axis=1) > 0.5, "explicit", "ambiguous")
    return table.reset_index().sort_values(["usual_class", "stimulus"], ignore_index=True)


def without_ambiguous(labelled: Labelled, scores: CohortScores) -> Labelled:
    if "face" not in scores.features:
        return labelled
    trials = with_verdicts(labelled, scores.features["face"])
    ambiguous = by_stimulus(trials).query("kind == 'ambiguous'")["stimulus"] if len(trials) else []
    reason = "the paper's recipe discards a stimulus on which participants' faces disagree"
    scores.left_out += [
        {"block": labelled.block, "stimulus": s, "what": "classifiers", "reason": reason} for s in ambiguous
    ]
    return replace(
        labelled, trials=labelled.trials[~labelled.trials["stimulus"].isin(ambiguous)].reset_index(drop=True)
    )
