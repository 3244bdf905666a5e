"""How often the permutation tests find an effect in studies that have none. The target is at most 8% at α = 0.05."""

import sys

import pandas as pd
from joblib import Parallel, delayed

from affectrig_analysis.models.classification.inputs import features_of
from affectrig_analysis.stats.eeg_correlations import band_correlations
from tests.lab import planted
from tests.lab.trace_models import trace_scores

STUDIES = 200


def traces(seed):
    scores = trace_scores(planted.null_rows(1000 + seed), ("linear", "forest"), seed)
    found = {(row["model"], row["held_out"]): row["p"] for row in scores.summary if row["p"] is not None}
    return found | {("forest − linear", row["held_out"]): row["p"] for row in scores.differences}


def classes(seed, own_labels=False):
    labelled, scores = planted.class_study(1000 + seed, own_labels=own_labels)
    del scores.features["fnirs"]
    return planted.decoded(labelled, scores, permutations=99)[1]["p"].dropna().to_dict()


def fusions(seed):
    paired = planted.decoded(*planted.class_study(1000 + seed), permutations=39)[0].fusion_gains
    return {(row["model"], row["against"], row["held_out"]): row["p"] for row in paired if row["p"] is not None}


def own_classes(seed):
    return classes(seed, own_labels=True)


def conditions(seed, by_session=False):
    labelled, scores = planted.two_condition_study(1000 + seed, by_session=by_session)
    found = band_correlations(labelled, features_of(labelled, scores.features["eeg"]), True, seed)
    least = {("eeg", "any band's q", ""): found["q"].min()}
    return planted.decoded(labelled, scores, permutations=99)[1]["p"].dropna().to_dict() | least


def visits(seed):
    return conditions(seed, by_session=True)


if __name__ == "__main__":
    kinds = (traces, classes, own_classes, fusions, conditions, visits)
    for kind in [kind for kind in kinds if kind.__name__ in sys.argv or not sys.argv[1:]]:
        found = pd.DataFrame(Parallel(-1)(delayed(kind)(seed) for seed in range(STUDIES)))
        print(f"{kind.__name__}: share of {STUDIES} null studies with p ≤ 0.05")
        print((found <= 0.05).mean().sort_index().to_string(), flush=True)
