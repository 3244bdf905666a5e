"""Measures the facial response to a stimulus, by comparing its frames with those of a baseline.

The functions take rows of `frames.score_frames` in which a face was found.
"""

from typing import Any

import numpy as np
import pandas as pd

from affectrig.data.face_points import EMOTIONS
from affectrig_signals.face.track import EVENTS, GAZE, POSE

NEGATIVE_EMOTIONS = ["anger", "disgust", "fear", "sadness"]
UNDETERMINED = "undetermined"
MIN_RISE, BASELINE_SDS = 0.001, 2
MIN_CORNER_LIFT = 0.003
"""In units of the outer-eye distance."""


def change_from_baseline(baseline: pd.DataFrame, stimulus: pd.DataFrame) -> pd.DataFrame:
    """The emotions, valence, arousal, action units and facial distances of each frame, minus their baseline means."""
    skipped = ("found", "covered", *POSE, *GAZE, *EVENTS)
    columns = [
        name for name in stimulus if name not in skipped and not name.startswith(("net_", "hmm_", "units_", "shape_"))
    ]
    return stimulus[columns] - baseline[columns].mean()


def movement_features(stimulus: pd.DataFrame) -> dict[str, float]:
    """The SDs of head pose and gaze, and the numbers of blinks, nods and shakes, as far as they were tracked."""
    deviations = {f"{name}_sd": float(stimulus[name].std()) for name in (*POSE, *GAZE) if name in stimulus}
    return deviations | {f"{name}s": int(stimulus[name].sum()) for name in EVENTS if name in stimulus}


def classify_response(baseline: pd.DataFrame, stimulus: pd.DataFrame, forced_choice: bool = False) -> dict[str, Any]:
    """Returns the `emotion` that rose most, the `verdict` of positive or negative, and `p_positive`.

    Happiness is positive, and surprise and neutral are neither positive nor negative. A rise must stand out from the
    baseline's variability, or the result is undetermined. With `forced_choice` there is no such threshold.
    """
    rise = stimulus[list(EMOTIONS)].mean() - baseline[list(EMOTIONS)].mean()
    if not forced_choice:
        is_clear = rise > MIN_RISE + BASELINE_SDS * baseline[list(EMOTIONS)].std().fillna(0)
        # The network mistakes some closed-mouth smiles for anger or sadness.
        is_clear[NEGATIVE_EMOTIONS] &= not _lip_corners_lifted(baseline, stimulus)
        rise = rise.where(is_clear, 0).drop("neutral")
    positive, negative = rise["happiness"], rise[NEGATIVE_EMOTIONS].max()
    side = "positive" if positive > negative else "negative"
    is_decided = forced_choice or (max(positive, negative) > 0 and positive != negative)
    return {
        "emotion": rise.idxmax() if forced_choice or rise.max() > 0 else UNDETERMINED,
        "verdict": side if is_decided else UNDETERMINED,
        "p_positive": positive / (positive + negative) if positive + negative else np.nan,
    }


def _lip_corners_lifted(baseline: pd.DataFrame, stimulus: pd.DataFrame) -> bool:
    """Whether the lip corners are clearly both higher and further apart than in the baseline."""
    names = ["corner_height", "mouth_width"]
    if not set(names) <= set(baseline):
        return False
    change = stimulus[names].mean() - baseline[names].mean()
    return bool((change > MIN_CORNER_LIFT + BASELINE_SDS * baseline[names].std()).all())
