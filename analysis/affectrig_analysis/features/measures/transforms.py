"""Transforms named measures. It comes after all sessions are scored, since a person's z-scores span their visits."""

from dataclasses import replace

import numpy as np

from affectrig.config.scoring import Scoring
from affectrig_analysis.features.cohort_scores import KEYS, CohortScores


def with_transforms(scores: CohortScores, scoring: Scoring) -> CohortScores:
    """Apply each measure's `transform`, and keep the values from before it in `<name>_raw`."""
    if "measures" not in scores.features:
        return scores
    table, left_out = scores.features["measures"].copy(), list(scores.left_out)
    for name, measure in scoring.measures.items():
        if not measure.transform or name not in table:
            continue
        table[f"{name}_raw"] = table[name].astype(float)
        by_person = scores.without_repeats(table).groupby("participant")[f"{name}_raw"]
        mean, sd = (table["participant"].map(by_person.agg(statistic)) for statistic in ("mean", "std"))
        for column in [name, *([f"{name}_amplitude"] if "amplitude" in measure.suffixes() else [])]:
            values = table[column].astype(float)
            if measure.transform in ("log1p", "sqrt"):
                table[column] = getattr(np, measure.transform)(values.where(values >= 0))
            else:
                z = (values - mean) / sd.where(sd > 0)
                table[column] = z if measure.transform == "z" else 50 + 10 * z
        lost = table.loc[table[name].isna() & table[f"{name}_raw"].notna(), list(KEYS)]
        reason = "it cannot be standardised, because this participant's values do not vary"
        if measure.transform in ("log1p", "sqrt"):
            reason = f"it is negative, and so has no {measure.transform}"
        left_out += [row | {"what": name, "reason": reason} for row in lost.to_dict("records")]
    return replace(scores, features=scores.features | {"measures": table}, left_out=left_out)
