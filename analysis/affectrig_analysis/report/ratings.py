"""The continuous ratings of one block and dimension."""

from dataclasses import asdict

import numpy as np
import pandas as pd

from affectrig.phrases import first_few
from affectrig_analysis.features.time_courses import RatingTrace
from affectrig_analysis.report.document import (
    Block,
    Heading,
    Paragraph,
    data_file,
    figure,
    file_name,
    number,
    saved_table,
)
from affectrig_analysis.report.painter import FAINT, Painter
from affectrig_analysis.stats.rating_summary import RatingSummary, mean_trace, summarize

CLIPS_PLOTTED = 48
RATERS_PLOTTED = 40
MODE_WORDS = {"recall": "from memory", "online": "while watching"}


def ratings_part(painter: Painter, traces: list[RatingTrace]) -> list[Block]:
    block, dimension, mode = traces[0].viewing.block, traces[0].dimension, traces[0].mode
    name, summary = file_name("ratings", block, dimension, mode), summarize(traces)
    blocks: list[Block] = [Heading(f"{block}: {dimension}, {MODE_WORDS[mode]}", 3), Paragraph(_in_words(summary))]
    if summary.moments:
        limits = min(trace.limits[0] for trace in traces), max(trace.limits[1] for trace in traces)
        blocks += [_traces(painter, name, summary, dimension, limits)]
        blocks += saved_table(f"{name}-clips", summary.clips, "Each clip")
        blocks += [data_file(f"{name}-reliability", pd.DataFrame([asdict(summary.overall)]))]
    blocks += saved_table(f"{name}-raters", summary.raters, "Each rater")
    if flagged := [asdict(trace.viewing) | {"flag": trace.fault} for trace in traces if trace.fault]:
        blocks += saved_table(f"{name}-flags", pd.DataFrame(flagged), "Flat and untouched traces")
    return blocks


def _in_words(summary: RatingSummary) -> str:
    raters, overall = summary.raters, summary.overall
    with_ratings = (raters["untouched"] < raters["traces"]).sum()
    text = f"Raters: {with_ratings}. Clips: {len(summary.clips)}. "
    if np.isnan(overall.icc_single):
        text += "Reliability needs two raters of the same clip, whose ratings vary. "
    else:
        text += (
            f"Over all clips and seconds, one rater has ICC(2,1) = {number(overall.icc_single)}, and the mean trace "
            f"ICC(2,k) = {number(overall.icc_mean)} (k = {overall.k:.1f}). The median rater follows the others' mean "
            f"with r = {number(raters['r_with_others'].median())}. "
        )
    text += f"Flat traces: {raters['flat'].sum()}; untouched: {raters['untouched'].sum()}. "
    doubted = [f"{row.participant} ({row.doubt})" for row in raters.itertuples() if row.doubt]
    return text + (f"To doubt, though still included: {first_few(doubted, 10)}." if doubted else "")


def _traces(painter: Painter, name: str, summary: RatingSummary, dimension: str, limits: tuple[float, float]) -> Block:
    means = {clip: mean_trace(moments) for clip, moments in summary.moments.items()}
    labels, margin = summary.clips.set_index("stimulus")["label"], 0.03 * (limits[1] - limits[0])
    with painter.grid(min(len(means), CLIPS_PLOTTED), 5 if len(means) == 5 else 4, 2.1) as sheet:
        for ax, (clip, mean) in zip(sheet.axes, means.items(), strict=False):
            colour = painter.colour(labels[clip])
            ax.plot(summary.moments[clip].iloc[:, :RATERS_PLOTTED], color=FAINT, linewidth=0.5, rasterized=True)
            ax.fill_between(mean["time"], mean["low"], mean["high"], color=colour, alpha=0.3, linewidth=0, zorder=2)
            ax.plot(mean["time"], mean["mean"], color=colour, linewidth=1.8)
            ax.set(title=clip, xlabel="clip time (s)", ylabel=dimension, xlim=(0, None))
            ax.set_ylim(limits[0] - margin, limits[1] + margin)
    caption = f"Colour is the mean with its 95% band. Grey is each rater, up to {RATERS_PLOTTED}."
    caption += f" The first {CLIPS_PLOTTED} clips are drawn; the numbers hold all." * (len(means) > CLIPS_PLOTTED)
    return figure(name, caption, sheet.svg, pd.concat(means, names=["stimulus"]).reset_index(level=0))
