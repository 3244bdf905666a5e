"""What a face showed during one stimulus, against its baseline."""

import numpy as np
import pandas as pd

from affectrig.data.face_points import EMOTIONS
from affectrig_analysis.features.trials import Row

NEGATIVE = ["anger", "disgust", "fear", "sadness"]
UNDETERMINED = "undetermined"
LEAST_RISE, BASELINE_SDS = 0.001, 2
LEAST_LIFT = 0.003
"""In outer-eye distances."""


def verdict(rest: pd.DataFrame, during: pd.DataFrame, recipe: str) -> Row:
    """Of the frames with a face. Surprise and neutral take no side."""
    rise = during[list(EMOTIONS)].mean() - rest[list(EMOTIONS)].mean()
    if recipe != "paper":
        counts = rise > LEAST_RISE + BASELINE_SDS * rest[list(EMOTIONS)].std().fillna(0)
        # The net takes some closed smiles for anger or sadness, though the lip corners say otherwise.
        counts[NEGATIVE] &= not _corners_lifted(rest, during)
        rise = rise.where(counts, 0).drop("neutral")
    happy, unhappy = rise["happiness"], rise[NEGATIVE].max()
    side = "positive" if happy > unhappy else "negative"
    decided = recipe == "paper" or (max(happy, unhappy) > 0 and happy != unhappy)
    return {
        "emotion": rise.idxmax() if recipe == "paper" or rise.max() > 0 else UNDETERMINED,
        "verdict": side if decided else UNDETERMINED,
        "p_positive": happy / (happy + unhappy) if happy + unhappy else np.nan,
    }


def _corners_lifted(rest: pd.DataFrame, during: pd.DataFrame) -> bool:
    names = ["corner_height", "mouth_width"]
    if not set(names) <= set(rest):
        return False
    return bool((during[names].mean() - rest[names].mean() > LEAST_LIFT + BASELINE_SDS * rest[names].std()).all())
