"""Describes one block's continuous ratings of one dimension by clip and by rater, with inter-rater reliability.

The intraclass correlations are computed here because pingouin's need every rater to have rated every moment. The tests
compare the two on complete data.
"""

from collections import defaultdict
from dataclasses import asdict, dataclass, replace

import numpy as np
import pandas as pd

from affectrig.data.recording import Samples
from affectrig_analysis.execution.result_files import file_name
from affectrig_analysis.features.time_courses import RatingTrace
from affectrig_analysis.stats.comparison import Statistics

POINTS_IN_A_TRACE = 200
DOUBTFUL_R = 0.2
"""A rater whose correlation with the others' mean is below this is flagged."""


@dataclass(frozen=True)
class Reliability:
    """Two-way random-effects intraclass correlations. Without missing cells, they are those of Shrout and Fleiss."""

    icc_single: float = np.nan
    """ICC(2,1): the absolute agreement of a single rater."""
    icc_mean: float = np.nan
    """ICC(2,k): the absolute agreement of the mean over raters."""
    icc_consistency: float = np.nan
    """ICC(3,1): the consistency of a single rater, which ignores a rater's constant offset."""
    k: float = np.nan
    """The harmonic mean of the number of raters at each moment."""


def ratings_name(traces: list[RatingTrace]) -> str:
    """Return the beginning of the names of the tables and the figure about these ratings."""
    return file_name("ratings", traces[0].viewing.block, traces[0].dimension, traces[0].mode)


def rating_statistics(traces: list[RatingTrace]) -> Statistics:
    """Return the tables of raters, clips, overall reliability, and flat or untouched traces."""
    by_clip = _by_clip(traces)
    seconds = {clip: _binned(ratings, 1.0) for clip, ratings in by_clip.items()}
    all_seconds = pd.concat(seconds.values()) if seconds else pd.DataFrame()
    tables = {"raters": _raters(traces, all_seconds)}
    if by_clip:
        tables["clips"] = pd.DataFrame([_clip_row(ratings, seconds[clip]) for clip, ratings in by_clip.items()])
        tables["reliability"] = pd.DataFrame([asdict(reliability(all_seconds.to_numpy(float)))])
    if flagged := [asdict(trace.viewing) | {"flag": trace.fault} for trace in traces if trace.fault]:
        tables["flags"] = pd.DataFrame(flagged)
    return {f"{ratings_name(traces)}-{content}": table for content, table in tables.items()}


def rating_curves(traces: list[RatingTrace]) -> dict[str, pd.DataFrame]:
    """Return each clip's ratings as times × participants, in time bins that suit a figure."""
    return {clip: _binned(ratings, _bin_width(ratings)) for clip, ratings in _by_clip(traces).items()}


def reliability(values: Samples) -> Reliability:
    """Compute the ICCs of moments × raters, with NaN for missing cells, by Henderson's method III."""
    values = values[np.isfinite(values).any(axis=1)][:, np.isfinite(values).any(axis=0)]
    seen, (moments, raters) = np.isfinite(values), values.shape
    if moments < 2 or raters < 2:
        return Reliability()
    counts, cells = seen.sum(axis=1), int(seen.sum())
    deviations = np.nan_to_num(values - np.nanmean(values, axis=1, keepdims=True))
    # These normal equations give the raters' offsets, after each moment's mean has been absorbed.
    normal = np.diag(seen.sum(axis=0)) - (seen / counts[:, None]).T @ seen
    offsets, _, rank, _ = np.linalg.lstsq(normal, deviations.sum(axis=0), rcond=1e-10)
    if cells - moments - rank < 1 or normal.trace() < 1e-9:
        return Reliability()
    ss_raters = float(offsets @ deviations.sum(axis=0))
    ss_error = float(np.sum(deviations**2)) - ss_raters
    ss_moments = float(np.nansum((values - np.nanmean(values, axis=0)) ** 2)) - ss_error
    var_error = ss_error / (cells - moments - rank)
    var_rater = (ss_raters - rank * var_error) / (cells - moments)
    var_moment = (ss_moments - (moments + rank - raters) * var_error) / (cells - raters)
    k = float(1 / np.mean(1 / counts))
    totals = var_moment + np.array([var_rater + var_error, (var_rater + var_error) / k, var_error])
    single, mean, consistency = var_moment / np.where(totals > 1e-12, totals, np.nan)
    return Reliability(single, mean, consistency, k)


def _correlations_with_others(values: Samples) -> Samples:
    """Correlate each rater with the others' mean. It is NaN if either is constant or they share under three moments."""
    total, counts = np.nansum(values, axis=1), np.isfinite(values).sum(axis=1)
    correlations = np.full(values.shape[1], np.nan)
    for rater, ratings in enumerate(values.T):
        shared = np.isfinite(ratings) & (counts > 1)
        ratings, others = ratings[shared], (total[shared] - ratings[shared]) / (counts[shared] - 1)
        if len(ratings) > 2 and min(ratings.std(), others.std()) > 1e-9:
            correlations[rater] = np.corrcoef(ratings, others)[0, 1]
    return correlations


def _by_clip(traces: list[RatingTrace]) -> dict[str, list[RatingTrace]]:
    by_clip: dict[str, list[RatingTrace]] = defaultdict(list)
    for trace in sorted(traces, key=lambda trace: trace.stimulus):
        if np.isfinite(trace.values).any():
            by_clip[trace.stimulus].append(trace)
    return by_clip


def _bin_width(traces: list[RatingTrace]) -> float:
    """Choose a width in seconds that gives about `POINTS_IN_A_TRACE` bins, with a sample of every rater in each."""
    wanted = max(trace.times.max() for trace in traces) / POINTS_IN_A_TRACE
    period = max((float(np.median(np.diff(trace.times))) for trace in traces if len(trace.times) > 1), default=1.0)
    return round(max(float(np.ceil(wanted)) if wanted > 0.5 else 0.25, period), 2)


def _binned(traces: list[RatingTrace], width: float) -> pd.DataFrame:
    """Return times × participants. Someone who rated the clip in two sessions still counts as one rater."""
    table = pd.DataFrame([replace(trace, times=trace.times / width).by_second() for trace in traces])
    table = table.groupby(np.array([trace.viewing.participant for trace in traces]), sort=False).mean().T
    return table.set_axis(pd.Index((np.arange(len(table)) + 0.5) * width, name="time")).astype(float)


def _clip_row(traces: list[RatingTrace], seconds: pd.DataFrame) -> dict[str, object]:
    means = pd.Series([t.mean for t in traces]).groupby(np.array([t.viewing.participant for t in traces])).mean()
    row = {"stimulus": traces[0].stimulus, "label": traces[0].viewing.label, "raters": means.count()}
    iccs = {name: value for name, value in asdict(reliability(seconds.to_numpy(float))).items() if name != "k"}
    return row | {"mean": means.mean(), "sd": means.std()} | iccs


def _raters(traces: list[RatingTrace], all_seconds: pd.DataFrame) -> pd.DataFrame:
    rows = pd.DataFrame(
        (trace.viewing.participant, 1, trace.fault == "flat", trace.fault == "untouched") for trace in traces
    ).set_axis(["participant", "traces", "flat", "untouched"], axis=1)
    table = rows.groupby("participant", sort=False).sum()
    table["r_with_others"] = pd.Series(_correlations_with_others(all_seconds.to_numpy(float)), all_seconds.columns)
    idle, apart = 2 * (table["flat"] + table["untouched"]) > table["traces"], table["r_with_others"] < DOUBTFUL_R
    table["doubt"] = np.select([idle, apart], ["mostly flat or untouched", "disagrees with the others"], "")
    return table.reset_index()
