"""The report's sections on responses: named measures, EMG and answers by label, and continuous ratings."""

import numpy as np
import pandas as pd

from affectrig.phrases import counted, first_few
from affectrig_analysis.execution.result_files import file_name
from affectrig_analysis.features.time_courses import RatingTrace
from affectrig_analysis.models.evaluation.inference import interval
from affectrig_analysis.report.document import (
    RATING_MODE_WORDS,
    Element,
    Heading,
    Paragraph,
    figure,
    number,
    statistics_table,
)
from affectrig_analysis.report.painter import FAINT, Painter, draw_average, draw_participants, draw_reference
from affectrig_analysis.stats.comparison import Statistics
from affectrig_analysis.stats.ratings import rating_curves, ratings_name
from affectrig_analysis.stats.responses import FactorNames, Response, grand_average, measure_means

PANELS_PLOTTED, CONDITIONS_PLOTTED, CLIPS_PLOTTED, RATERS_PLOTTED = 12, 24, 48, 40
_MEANS = "Grey lines show each participant's mean {over}. Coloured points show the group mean with its 95% CI."


def measure_section(
    painter: Painter,
    name: str,
    unit: str,
    factors: FactorNames,
    averages: pd.DataFrame,
    statistics: Statistics,
) -> list[Element]:
    """Draw a named measure by condition."""
    blocks: list[Element] = [Heading(name, 3)]
    if not averages["value"].notna().any():
        return [*blocks, Paragraph("No trial has a value. If the measure applied to any, left_out.csv says why.")]
    blocks.append(_measure_means(painter, name, unit, _first_panels(measure_means(averages, factors))))
    return blocks + statistics_table(
        statistics, file_name("measure", name, "means"), "Means, trial counts and measurement error"
    )


def _first_panels(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["panel"].isin(sorted(rows["panel"].unique())[:PANELS_PLOTTED])]


def _measure_means(painter: Painter, name: str, unit: str, participants: pd.DataFrame) -> Element:
    panels, labels = participants.groupby("panel"), participants.groupby("condition")["label"].first()
    numbers = []
    with painter.grid(len(panels), 2, 3.3) as sheet:
        for ax, (panel, rows) in zip(sheet.axes, panels, strict=True):
            means = rows.pivot_table("value", "participant", "condition").iloc[:, :CONDITIONS_PLOTTED]
            ax.sharey(sheet.axes[0])
            draw_participants(ax, means, [painter.colour(labels[condition]) for condition in means], _intervals(means))
            draw_reference(ax, 50 if unit == "T" else 0)
            ax.set(title=panel, ylabel=f"{name} ({unit})" if unit else name)
            numbers.append(_drawn_means(means, "condition").assign(panel=panel))
    columns = ["panel", "condition", "participant", "value", "low", "high"]
    return figure(
        file_name("measure", name), _MEANS.format(over="over all visits"), sheet.svg, pd.concat(numbers)[columns]
    )


def responses_section(
    painter: Painter, muscles: list[Response], features: list[Response], answers: list[Response], statistics: Statistics
) -> list[Element]:
    """Draw the main features and the answers by stimulus label, and the answers against the stimulus norms."""
    if not (muscles or features or answers):
        return []
    blocks: list[Element] = [Heading("Responses by label")]
    groups = ("emg", "Facial EMG", muscles), ("features", "Other signals", features), ("answers", "Answers", answers)
    for name, title, responses in groups:
        if responses:
            blocks += [Heading(title, 3), by_label_figure(painter, f"{name}-by-label", responses)]
    blocks += statistics_table(statistics, "means-by-label", "Means and standard deviations")
    if with_norms := [response for response in answers if response.norm]:
        blocks += [Heading("Answers against the normative ratings", 3), _norms_figure(painter, with_norms)]
        blocks += statistics_table(statistics, "correlations-with-norms")
        blocks += [Paragraph("The norms are on their own scale, so only order and spacing can be compared.", True)]
    return blocks


def by_label_figure(painter: Painter, name: str, responses: list[Response], opening: str = "") -> Element:
    """Draw a panel for each response. `opening` goes before the caption."""
    numbers = []
    with painter.grid(len(responses), 4, 2.7) as sheet:
        for ax, response in zip(sheet.axes, responses, strict=True):
            means = response.by_participant()[painter.ordered(response.values["label"])]
            draw_participants(ax, means, [painter.colour(label, list(means)) for label in means], _intervals(means))
            ax.set(title=response.title, ylabel=response.axis)
            if response.limits:
                ax.set_ylim(response.limits[0] - 0.3, response.limits[1] + 0.3)
            else:
                draw_reference(ax)
            numbers.append(_drawn_means(means, "label").assign(measure=response.title))
    caption = opening + _MEANS.format(over="without repeated attempts")
    return figure(
        name, caption, sheet.svg, pd.concat(numbers)[["measure", "participant", "label", "value", "low", "high"]]
    )


def _drawn_means(means: pd.DataFrame, column: str) -> pd.DataFrame:
    """Each participant's values, followed by the group's means and intervals in rows without a participant."""
    low, high = np.transpose(_intervals(means))
    group = pd.DataFrame({column: means.columns, "value": means.mean().to_numpy(), "low": low, "high": high})
    return pd.concat([means.rename_axis(columns=column).stack().dropna().reset_index(name="value"), group])


def _intervals(means: pd.DataFrame) -> list[tuple[float, float]]:
    return [interval(means[column].dropna().to_numpy(), widening=1) for column in means]


def _norms_figure(painter: Painter, responses: list[Response]) -> Element:
    numbers = []
    with painter.grid(len(responses), 3, 2.9) as sheet:
        for ax, response in zip(sheet.axes, responses, strict=True):
            means, norm = response.by_stimulus(), str(response.norm).replace("norm_", "normative ")
            ax.scatter(means["norm"], means["answer"], c=list(map(painter.colour, means["label"])), s=18)
            ax.set(title=response.title, xlabel=norm, ylabel=f"mean {response.axis}")
            numbers.append(means.assign(measure=response.title))
    return figure("answers-against-norms", "Each point is one stimulus.", sheet.svg, pd.concat(numbers))


def ratings_section(painter: Painter, traces: list[RatingTrace], statistics: Statistics) -> list[Element]:
    """Draw and describe one block's continuous ratings of one dimension."""
    first, name = traces[0], ratings_name(traces)
    blocks: list[Element] = [
        Heading(f"{first.viewing.block}: {first.dimension}, {RATING_MODE_WORDS[first.mode]}", 3),
        Paragraph(_ratings_in_words(name, statistics)),
    ]
    if f"{name}-clips" in statistics:
        blocks.append(_ratings_figure(painter, traces, statistics[f"{name}-clips"].set_index("stimulus")["label"]))
    for content, title in (("clips", "By clip"), ("raters", "By rater"), ("flags", "Flat and untouched traces")):
        blocks += statistics_table(statistics, f"{name}-{content}", title)
    return blocks


def _ratings_in_words(name: str, statistics: Statistics) -> str:
    raters, reliability = statistics[f"{name}-raters"], statistics.get(f"{name}-reliability")
    with_ratings, clips = (raters["untouched"] < raters["traces"]).sum(), len(statistics.get(f"{name}-clips", ()))
    text = [f"{counted(with_ratings, 'participant')} rated {counted(clips, 'clip')}."]
    if reliability is None or reliability["icc_single"].isna().all():
        text.append("Reliability cannot be computed, because it needs two raters of the same clip whose ratings vary.")
    else:
        icc = reliability.iloc[0]
        text.append(
            f"Over all clips and seconds, reliability was ICC(2,1) = {number(icc['icc_single'])} for a single rater, "
            f"and ICC(2,k) = {number(icc['icc_mean'])} for the mean trace (k = {icc['k']:.1f}). The median correlation "
            f"of a rater with the mean of the others was r = {number(raters['r_with_others'].median())}."
        )
    text.append(f"Flat traces: {raters['flat'].sum()}. Scales that were never moved: {raters['untouched'].sum()}.")
    if flagged := [f"{row.participant} ({row.doubt})" for row in raters.itertuples() if row.doubt]:
        text.append(f"These raters are flagged, but still included: {first_few(flagged, 10)}.")
    return " ".join(text)


def _ratings_figure(painter: Painter, traces: list[RatingTrace], labels: pd.Series) -> Element:
    curves = rating_curves(traces)
    averages = {clip: grand_average(ratings) for clip, ratings in curves.items()}
    low, high = min(trace.limits[0] for trace in traces), max(trace.limits[1] for trace in traces)
    with painter.grid(min(len(curves), CLIPS_PLOTTED), 5 if len(curves) == 5 else 4, 2.1) as sheet:
        for ax, (clip, average) in zip(sheet.axes, averages.items(), strict=False):
            ax.plot(curves[clip].iloc[:, :RATERS_PLOTTED], color=FAINT, linewidth=0.5, rasterized=True, zorder=0.5)
            draw_average(ax, average, painter.colour(labels[clip]), alpha=0.3)
            ax.set(title=clip, xlabel="clip time (s)", ylabel=traces[0].dimension, xlim=(0, None))
            ax.set_ylim(low - 0.03 * (high - low), high + 0.03 * (high - low))
    caption = f"Coloured lines show the mean with its 95% CI. Grey lines show up to {RATERS_PLOTTED} individual raters."
    if len(curves) > CLIPS_PLOTTED:
        caption += f" Only the first {CLIPS_PLOTTED} clips are drawn, but the CSV file has all of them."
    numbers = pd.concat(averages, names=["stimulus"]).reset_index(level=0).rename(columns={"participants": "raters"})
    drawn = pd.concat({clip: ratings.iloc[:, :RATERS_PLOTTED] for clip, ratings in curves.items()}).add_prefix("rater_")
    numbers = pd.concat([numbers.reset_index(drop=True), drawn.reset_index(drop=True)], axis=1)
    return figure(ratings_name(traces), caption, sheet.svg, numbers)
