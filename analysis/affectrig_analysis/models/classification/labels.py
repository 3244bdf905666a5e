"""Assigns each trial to a class, from its manifest label, an answer or any other column of trials.csv."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from affectrig.config.scoring import Scoring
from affectrig.parsing import parse_number
from affectrig_analysis.execution.result_files import file_name
from affectrig_analysis.features.cohort_scores import CohortScores
from affectrig_analysis.features.trials import ATTEMPT_KEYS

VALENCES = ("negative", "neutral", "positive")
MOST_CLASSES = 12
NO_LABEL = "no label"


@dataclass(frozen=True)
class LabelledTrials:
    """The trials of one block, with the classes that one target column gives them."""

    block: str
    target: str
    rule: str
    """How the target was turned into classes, in words for the report."""
    trials: pd.DataFrame
    """The first viewings, with a `class` column. `stimulus` identifies the file's content."""
    is_asked_for: bool
    """Whether `scoring.analyses` names this block and target."""
    is_of_stimuli: bool = True
    """False if the classes come from splitting a number, such as a participant's answer on a scale."""
    fault: str | None = None
    """Why the target cannot be turned into classes."""
    is_steered: bool = False
    """Whether the live estimate chose the stimuli."""

    @property
    def classes(self) -> list[str]:
        return sorted(self.trials["class"].unique())

    @property
    def analysis(self) -> str:
        """The value of the `analysis` column of models.csv."""
        is_valence = set(self.classes) <= set(VALENCES) or "valence" in self.target
        return "valence_class" if is_valence else "emotion_class"

    @property
    def can_be_compared(self) -> bool:
        """Whether there are trials, and few enough classes to describe and draw the signals by class."""
        return 0 < len(self.classes) <= MOST_CLASSES

    @property
    def has_stimulus_names(self) -> bool:
        return bool((self.trials["stimulus"] != "").mean() > 0.5)

    def file_name(self, kind: str) -> str:
        """Return the beginning of the names of one kind of table or figure about these trials."""
        return file_name(kind, self.block, self.target)


def labelled_blocks(scores: CohortScores, scoring: Scoring) -> Iterator[LabelledTrials]:
    """Yield each block with each of its targets.

    Unless `scoring.analyses` names targets, pictures are classed by their manifest label, and clips by each
    participant's valence answer.
    """
    firsts = {viewing.key for viewing in scores.first_viewings()}
    viewed = scores.trials[pd.MultiIndex.from_frame(scores.trials[ATTEMPT_KEYS]).isin(firsts)]
    clip_blocks = {block for session in scores.sessions for block in session.clip_blocks}
    is_asked_for = scoring.analyses is not None
    for block, trials in viewed.groupby("block", sort=False):
        keys = scores.named_by_content(trials[[*ATTEMPT_KEYS, "stimulus", "label"]])
        scales = scores.scales[(scores.scales["block"] == block) & (scores.scales["type"] != "continuous")]
        rated = [name for name in scales["name"] if "valence" in name.lower() and trials[name].notna().any()]
        if is_asked_for:
            targets = [name for name in trials if scoring.asks_for(block, name) and trials[name].notna().any()]
        elif rated and (block in clip_blocks or not trials["label"].any()):
            targets = rated[:1]
        elif trials["label"].any():
            targets = ["label"]
        else:  # there is nothing to classify, but the responses can still be drawn
            yield LabelledTrials(block, "label", "", keys.assign(**{"class": NO_LABEL}).reset_index(drop=True), False)
            continue
        for target in targets:
            scale, split = scales[scales["name"] == target], scoring.split_of(block, target)
            if split is None and len(scale) == 1:
                split = (scale["low"].item() + scale["high"].item()) / 2
            classes, rule, fault = _classes(trials[target], target, split, has_several_ranges=len(scale) > 1)
            labelled = keys.assign(**{"class": classes})[classes != ""].reset_index(drop=True)
            is_steered = block in scores.steered_by_signals
            yield LabelledTrials(block, target, rule, labelled, is_asked_for, split is None, fault, is_steered)


def _classes(
    values: pd.Series, name: str, split: float | None, has_several_ranges: bool
) -> tuple[pd.Series, str, str | None]:
    """Return each trial's class (empty if it has none), the rule in words, and why there are no classes, if so."""
    texts = values.astype(object).fillna("").astype(str).str.strip().str.lower()
    numbers = texts.map(parse_number).astype(float)
    if has_several_ranges:
        return texts.str[:0], "", "it was answered on different ranges"
    if split is None and name != "label" and numbers.nunique() > 2:
        return texts.str[:0], "", "it holds numbers. Say where to divide them, as in 'split: 5' in scoring.analyses"
    if split is None:
        return texts, f"each trial's {name}", None
    low, high = ("negative", "positive") if "valence" in name.lower() else ("below", "above")
    rule = f"{name}, split at {split:g}"
    if (numbers == split).any():
        rule += " (trials with exactly that value were left out)"
    return (numbers - split).map(lambda side: low if side < 0 else high if side > 0 else ""), rule, None
