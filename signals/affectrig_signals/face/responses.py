"""Measures the facial response to a stimulus, by comparing its frames with those of a baseline.

A session can have thousands of trials, so each window is summarised once, and without pandas.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from affectrig.data.face_points import EMOTIONS
from affectrig.data.recording import Samples
from affectrig_signals.face.track import EVENTS, GAZE, POSE

NEGATIVE_EMOTIONS = ["anger", "disgust", "fear", "sadness"]
UNDETERMINED = "undetermined"
MIN_RISE, BASELINE_SDS = 0.001, 2
MIN_CORNER_LIFT = 0.003
"""In units of the outer-eye distance."""


class WindowSummary(NamedTuple):
    """The mean, the SD and the sum of each column, over the frames of a window that have a value."""

    mean: dict[str, float]
    sd: dict[str, float]
    total: dict[str, float]

    @classmethod
    def of(cls, values: Samples, names: Sequence[str]) -> "WindowSummary":
        """`values` holds the rows of `frames.score_frames` in which a face was found."""
        counts, totals = np.isfinite(values).sum(axis=0), np.nansum(values, axis=0)
        means = totals / np.where(counts, counts, np.nan)
        variances = np.nansum((values - means) ** 2, axis=0) / np.where(counts > 1, counts - 1, np.nan)
        return cls(*(dict(zip(names, each.tolist(), strict=True)) for each in (means, np.sqrt(variances), totals)))


def change_from_baseline(baseline: WindowSummary, stimulus: WindowSummary) -> dict[str, float]:
    """The mean emotions, valence, arousal, action units and facial distances, minus those of the baseline."""
    skipped, sources = {"found", "covered", *POSE, *GAZE, *EVENTS}, ("net_", "hmm_", "units_", "shape_")
    names = (name for name in stimulus.mean if name not in skipped and not name.startswith(sources))
    return {name: stimulus.mean[name] - baseline.mean[name] for name in names}


def movement_features(stimulus: WindowSummary) -> dict[str, float]:
    """The SDs of head pose and gaze, and the numbers of blinks, nods and shakes, as far as they were tracked."""
    deviations = {f"{name}_sd": stimulus.sd[name] for name in (*POSE, *GAZE) if name in stimulus.sd}
    return deviations | {f"{name}s": int(stimulus.total[name]) for name in EVENTS if name in stimulus.total}


def classify_response(baseline: WindowSummary, stimulus: WindowSummary, forced_choice: bool = False) -> dict[str, Any]:
    """Returns the `emotion` that rose most, the `verdict` of positive or negative, and `p_positive`.

    Happiness is positive, and surprise and neutral are neither positive nor negative. A rise must stand out from the
    baseline's variability, or the result is undetermined. With `forced_choice` there is no such threshold.
    """
    change = change_from_baseline(baseline, stimulus)

    def is_clear(name: str, least: float) -> bool:
        return name in change and change[name] > least + BASELINE_SDS * float(np.nan_to_num(baseline.sd[name]))

    rise = {name: change[name] for name in EMOTIONS}
    if not forced_choice:
        rise = {name: rise[name] if is_clear(name, MIN_RISE) else 0.0 for name in EMOTIONS if name != "neutral"}
        # The network mistakes some closed-mouth smiles for anger or sadness.
        if is_clear("corner_height", MIN_CORNER_LIFT) and is_clear("mouth_width", MIN_CORNER_LIFT):
            rise |= dict.fromkeys(NEGATIVE_EMOTIONS, 0.0)
    positive, negative = rise["happiness"], max(rise[name] for name in NEGATIVE_EMOTIONS)
    side, strongest = "positive" if positive > negative else "negative", max(rise, key=rise.__getitem__)
    is_decided = forced_choice or (max(positive, negative) > 0 and positive != negative)
    return {
        "emotion": strongest if forced_choice or rise[strongest] > 0 else UNDETERMINED,
        "verdict": side if is_decided else UNDETERMINED,
        "p_positive": positive / (positive + negative) if positive + negative else np.nan,
    }
