"""Which class each trial belongs to."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from affectrig.config.scoring import Scoring
from affectrig.io.tables import parse_number
from affectrig_analysis.features.cohort_scores import ATTEMPT_KEYS, CohortScores

VALENCES = ("negative", "neutral", "positive")
MOST_CLASSES = 12
NO_LABEL = "no label"


@dataclass(frozen=True)
class Labelled:
    block: str
    target: str
    rule: str
    """How the target became classes."""
    trials: pd.DataFrame
    """First viewings, each with its `class`. Their `stimulus` is named by its content."""
    is_asked_for: bool
    is_of_stimuli: bool = True
    """It is no answer on a scale."""
    fault: str = ""

    @property
    def classes(self) -> list[str]:
        return sorted(self.trials["class"].unique())

    @property
    def analysis(self) -> str:
        is_valence = set(self.classes) <= set(VALENCES) or "valence" in self.target
        return "valence_class" if is_valence else "emotion_class"


def labelled_blocks(scores: CohortScores, scoring: Scoring) -> Iterator[Labelled]:
    """By default, pictures go by their manifest's label, and clips by the participant's own valence."""
    firsts = {viewing.key for viewing in scores.first_viewings()}
    trials = scores.trials[pd.MultiIndex.from_frame(scores.trials[ATTEMPT_KEYS]).isin(firsts)]
    clips = {block for session in scores.sessions for block in session.clip_blocks}
    for block, own in trials.groupby("block", sort=False):
        keys = scores.named_by_content(own[[*ATTEMPT_KEYS, "stimulus", "label"]])
        scales = scores.scales[(scores.scales["block"] == block) & (scores.scales["type"] != "continuous")]
        rated = [name for name in scales["name"] if "valence" in name.lower() and own[name].notna().any()]
        targets = [name for name in own if scoring.asks_for(block, name) and own[name].notna().any()]
        if scoring.analyses is None:
            targets = (
                rated[:1] if rated and (block in clips or not own["label"].any()) else ["label"] * own["label"].any()
            )
        if scoring.analyses is None and not targets:  # its responses can still be drawn
            everything = keys.assign(**{"class": NO_LABEL})
            yield Labelled(block, "label", "", everything.reset_index(drop=True), False)
        for target in targets:
            scale = scales[scales["name"] == target]
            middle = scoring.split_of(block, target)
            middle = (scale["low"].item() + scale["high"].item()) / 2 if middle is None and len(scale) == 1 else middle
            classes, rule, fault = _classes(own[target], target, middle, len(scale) > 1)
            labelled = keys.assign(**{"class": classes})
            yield Labelled(
                block,
                target,
                rule,
                labelled[classes != ""].reset_index(drop=True),
                scoring.analyses is not None,
                middle is None,
                fault,
            )


def _classes(values: pd.Series, name: str, middle: float | None, has_ranges: bool) -> tuple[pd.Series, str, str]:
    """Also the rule in words, or else why there can be none."""
    texts = values.astype(object).fillna("").astype(str).str.strip().str.lower()
    numbers = texts.map(parse_number).astype(float)
    if has_ranges:
        return texts.str[:0], "", "it was answered on different ranges"
    if middle is None and name != "label" and numbers.nunique() > 2:
        return texts.str[:0], "", "it holds numbers. Say where to divide them, as in 'split: 5' in scoring.analyses"
    if middle is None:
        return texts, f"each trial's {name}", ""
    low, high = ("negative", "positive") if "valence" in name.lower() else ("below", "above")
    sides = (numbers - middle).map(lambda side: low if side < 0 else high if side > 0 else "")
    return sides, f"{name}, split at {middle:g}" + " (which itself is left out)" * bool((numbers == middle).any()), ""
