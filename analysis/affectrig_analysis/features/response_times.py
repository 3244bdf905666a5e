"""Scores speeded responses: their accuracy, and their times without errors and outliers."""

import math
from dataclasses import replace

import pandas as pd

from affectrig.config.scoring import ResponseTimeRule
from affectrig.store.trial_rows import yes_no
from affectrig_analysis.features.cohort_scores import KEYS, CohortScores

RESPONSES = "responses"
MISS, ERROR, OUTLIER = "no key was pressed in time", "the response was wrong", "the time is an outlier"


def speeded_names(scores: CohortScores) -> dict[str, list[str]]:
    """Name each speeded response, with the blocks that have it."""
    blocks: dict[str, list[str]] = {}
    for block, name in dict.fromkeys(pair for session in scores.sessions for pair in session.speeded):
        blocks.setdefault(name, []).append(block)
    return blocks


def with_response_times(scores: CohortScores, rule: ResponseTimeRule) -> CohortScores:
    """Add `<name>_rt` and `<name>_accuracy` to the features, and say why each missing time is left out."""
    if not (names := speeded_names(scores)):
        return scores
    analysed = scores.without_repeats(scores.trials)
    table = analysed.loc[analysed["block"].isin([block for blocks in names.values() for block in blocks]), list(KEYS)]
    left_out = list(scores.left_out)
    for name, blocks in names.items():
        trials = analysed[analysed["block"].isin(blocks)]
        reasons = _reasons(trials, name, rule)
        table[f"{name}_rt"] = trials.loc[reasons == "", f"{name}_rt"].astype(float)
        if f"{name}_correct" in trials:
            table[f"{name}_accuracy"] = trials[f"{name}_correct"].map({"yes": 1.0, "no": 0.0}).astype(float)
        lost = trials.loc[reasons != "", list(KEYS)].assign(what=f"{name}_rt", reason=reasons[reasons != ""])
        left_out += lost.to_dict("records")
    table = table.assign(simulated=yes_no(scores.simulated)).reset_index(drop=True)
    return replace(scores, features=scores.features | {RESPONSES: table}, left_out=left_out)


def _reasons(trials: pd.DataFrame, name: str, rule: ResponseTimeRule) -> pd.Series:
    """Return why each trial's time is left out. It is empty if the time is used, or if no response was called for."""
    times, has_key = trials[f"{name}_rt"].astype(float), trials[name].notna()
    is_wrong = trials.reindex(columns=[f"{name}_correct"]).iloc[:, 0] == "no"
    reasons = pd.Series("", trials.index)
    for applies, reason in (
        (is_wrong & ~has_key, MISS),
        (is_wrong, ERROR),
        (has_key & times.isna(), "the operator had the keyboard"),
        (times < rule.shortest, f"{OUTLIER}: under {rule.shortest:g} s"),
        (times > (rule.longest or math.inf), f"{OUTLIER}: over {rule.longest or 0:g} s"),
    ):
        reasons[applies & (reasons == "")] = reason
    if rule.sd != "none":
        # The rule does not see the conditions. Trimming each by itself would inflate the false positives.
        blocks = times.where(reasons == "").groupby([trials[key] for key in ("participant", "session", "block")])
        is_far = (times - blocks.transform("mean")).abs() > rule.sd * blocks.transform("std")
        reasons[is_far & (reasons == "")] = f"{OUTLIER}: over {rule.sd:g} SD from the mean"
    return reasons


def rule_in_words(rule: ResponseTimeRule) -> str:
    """Complete "Response times were left out if …"."""
    limits = f"under {1000 * rule.shortest:g} ms" + (f" or over {1000 * rule.longest:g} ms" if rule.longest else "")
    text = f"the response was wrong or the time was {limits}"
    if rule.sd == "none":
        return text
    return f"{text}, and then if it lay over {rule.sd:g} SD from that session's mean of the block, over all conditions"
