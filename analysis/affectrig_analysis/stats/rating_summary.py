"""One block's continuous ratings of one dimension: by clip, by rater, and over time."""

from collections import defaultdict
from dataclasses import asdict, dataclass, replace

import numpy as np
import pandas as pd
from scipy import stats

from affectrig_analysis.features.time_courses import RatingTrace
from affectrig_analysis.stats.reliability import Reliability, agreement_with_the_rest, reliability

POINTS_IN_A_TRACE = 200
DOUBTFUL_R = 0.2


@dataclass(frozen=True)
class RatingSummary:
    clips: pd.DataFrame
    raters: pd.DataFrame
    overall: Reliability
    moments: dict[str, pd.DataFrame]
    """For each clip, times × participants."""


def summarize(traces: list[RatingTrace]) -> RatingSummary:
    by_clip: dict[str, list[RatingTrace]] = defaultdict(list)
    for trace in sorted(traces, key=lambda trace: trace.stimulus):
        if np.isfinite(trace.values).any():
            by_clip[trace.stimulus].append(trace)
    seconds = {clip: _moments(own, 1.0) for clip, own in by_clip.items()}
    everything = pd.concat(seconds.values()) if seconds else pd.DataFrame()
    steps = {clip: max(t.times.max() for t in own) / POINTS_IN_A_TRACE for clip, own in by_clip.items()}
    return RatingSummary(
        clips=pd.DataFrame([_clip_row(own, seconds[clip]) for clip, own in by_clip.items()]),
        raters=_raters(traces, everything),
        overall=reliability(everything.to_numpy(float)),
        moments={clip: _moments(own, _step(own, steps[clip])) for clip, own in by_clip.items()},
    )


def mean_trace(moments: pd.DataFrame) -> pd.DataFrame:
    """With its 95% interval over participants."""
    mean, raters = moments.mean(axis=1), moments.count(axis=1)
    reach = stats.t.ppf(0.975, raters - 1) * moments.sem(axis=1)
    return pd.DataFrame({"mean": mean, "low": mean - reach, "high": mean + reach, "raters": raters}).reset_index()


def _step(traces: list[RatingTrace], wanted: float) -> float:
    """Wide enough that every rater has a sample in each."""
    period = max((float(np.median(np.diff(trace.times))) for trace in traces if len(trace.times) > 1), default=1.0)
    return round(max(1.0 if wanted > 0.5 else 0.25, np.ceil(wanted) if wanted > 1 else 0, period), 2)


def _moments(traces: list[RatingTrace], step: float) -> pd.DataFrame:
    """Someone who rated a clip in two sessions is still one rater."""
    table = pd.DataFrame([replace(trace, times=trace.times / step).by_second() for trace in traces])
    table = table.groupby(np.array([trace.viewing.participant for trace in traces]), sort=False).mean().T
    return table.set_axis(pd.Index((np.arange(len(table)) + 0.5) * step, name="time")).astype(float)


def _clip_row(traces: list[RatingTrace], seconds: pd.DataFrame) -> dict[str, object]:
    means = pd.Series([t.mean for t in traces]).groupby(np.array([t.viewing.participant for t in traces])).mean()
    row = {"stimulus": traces[0].stimulus, "label": traces[0].viewing.label, "raters": means.count()}
    agreement = asdict(reliability(seconds.to_numpy(float)))
    return row | {"mean": means.mean(), "sd": means.std()} | {k: v for k, v in agreement.items() if k != "k"}


def _raters(traces: list[RatingTrace], everything: pd.DataFrame) -> pd.DataFrame:
    faults = pd.DataFrame({"participant": t.viewing.participant, "traces": 1, t.fault or "sound": 1} for t in traces)
    table = (
        faults.groupby("participant", sort=False).sum().reindex(columns=["traces", "flat", "untouched"], fill_value=0)
    )
    table = table.astype(int)
    table["r_with_others"] = pd.Series(agreement_with_the_rest(everything.to_numpy(float)), everything.columns)
    idle, apart = 2 * (table["flat"] + table["untouched"]) > table["traces"], table["r_with_others"] < DOUBTFUL_R
    table["doubt"] = np.select([idle, apart], ["mostly flat or untouched", "disagrees with the others"], "")
    return table.reset_index()
