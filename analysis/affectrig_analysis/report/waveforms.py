"""Draws a named measure's waveforms and scalp maps, with their significant clusters."""

from itertools import combinations, zip_longest

import numpy as np
import pandas as pd

from affectrig.config.measures import Measure
from affectrig.phrases import listed
from affectrig_analysis.features.measures.displays import POINTS
from affectrig_analysis.models.evaluation.inference import ALPHA
from affectrig_analysis.report.document import Element, figure, statistics_table
from affectrig_analysis.report.painter import FAINT, INK, Painter, draw_average, draw_reference
from affectrig_analysis.stats.comparison import Statistics
from affectrig_analysis.stats.effects.design import Factor
from affectrig_analysis.stats.effects.variables import VISIT
from affectrig_analysis.stats.waveforms import (
    CLUSTER_COLUMNS,
    LEAST_FOR_CLUSTERS,
    LEAST_POINTS,
    MOST_LEVELS_TESTED,
    Waveforms,
    condition_curves,
    electrode_info,
    gets_cluster_tests,
    participant_means,
)

MOST_MAPS = 4


def waveform_section(
    painter: Painter, waveforms: Waveforms, measure: Measure, unit: str, statistics: Statistics
) -> list[Element]:
    clusters = statistics.get(f"{waveforms.name}-clusters", pd.DataFrame(columns=CLUSTER_COLUMNS))
    found, blocks = clusters[clusters["p"] < ALPHA], list[Element]()
    factors = [factor for factor in waveforms.factors if factor.name != VISIT]
    if len(waveforms.courses):
        blocks.append(_courses(painter, waveforms, factors, measure, unit, found[found["start"].notna()]))
    if len(waveforms.maps):
        blocks += _maps(painter, waveforms, factors, found[found["start"].isna()])
    return blocks + statistics_table(statistics, f"{waveforms.name}-clusters", "Cluster permutation tests")


def _courses(
    painter: Painter, waveforms: Waveforms, factors: list[Factor], measure: Measure, unit: str, clusters: pd.DataFrame
) -> Element:
    values, numbers = waveforms.indexed(waveforms.courses), []
    half_bin = float(np.diff(values.columns).mean()) / 2 if values.shape[1] > 1 else 0.0
    with painter.grid(max(len(factors), 1), 3, 3.3) as sheet:
        for ax, factor in zip_longest(sheet.axes, factors):
            term = factor.name if factor else ""
            curves = condition_curves(participant_means(values, factor), bool(factor and factor.is_within))
            levels = painter.ordered(curves["level"])
            for level in levels:
                draw_average(
                    ax, curves[curves["level"] == level].astype({"time": float}), painter.colour(level, levels), level
                )
            numbers.append(curves.assign(factor=term, drawn="waveform"))
            if measure.window:
                ax.axvspan(*measure.window, color=FAINT, alpha=0.22, linewidth=0, zorder=0)
            ax.axvline(0, color=INK, linewidth=0.7)
            draw_reference(ax)
            of_factor = clusters[clusters["term"] == term]
            for place, (contrast, rows) in enumerate(of_factor.groupby("contrast")):
                height, along = 0.03 + 0.075 * place, ax.get_xaxis_transform()
                ax.hlines(
                    [height] * len(rows),
                    rows["start"] - half_bin,
                    rows["end"] + half_bin,
                    INK,
                    linewidth=2.5,
                    transform=along,
                )
                ax.text(
                    rows["start"].min() - half_bin,
                    height + 0.016,
                    contrast.replace(" - ", " − "),
                    fontsize=7,
                    transform=along,
                )
            numbers.append(of_factor[["contrast", "start", "end", "p"]].assign(factor=term, drawn="cluster"))
            ax.sharey(sheet.axes[0])
            ax.set(
                title=f"{waveforms.block}: by {term}" if term else waveforms.block,
                xlabel="time from onset (s)",
                ylabel=unit,
            )
            ax.legend(loc="upper left", fontsize=8, handlelength=1.2, frameon=True, edgecolor="none")
        low, high = sheet.axes[0].get_ylim()
        pairs = clusters.groupby("term")["contrast"].nunique().max() if len(clusters) else 0
        sheet.axes[0].set_ylim(low - 0.1 * pairs * (high - low), high + 0.12 * (high - low))
    if measure.window:
        numbers.append(
            pd.DataFrame([{"drawn": "measured window", "start": measure.window[0], "end": measure.window[1]}])
        )
    caption = (
        "Grand averages with 95% CIs, which are within-participant intervals unless the levels are groups. The "
        "vertical line is the onset, and the grey area the measured window."
    )
    if not measure.bin:
        caption += f" The waveforms are averaged in {POINTS} steps."
    caption += _on_clusters(
        values,
        factors,
        "Bars mark clusters with p < 0.05. A cluster shows that two waveforms differ, but not exactly when, and it "
        "treats the stimuli as fixed.",
    )
    return figure(f"{waveforms.name}-course", caption, sheet.svg, pd.concat([part for part in numbers if len(part)]))


def _on_clusters(values: pd.DataFrame, factors: list[Factor], legend: str) -> str:
    """A figure without marks must not pass for a test that found nothing."""
    untested = [factor.name for factor in factors if not gets_cluster_tests(participant_means(values, factor))]
    text = f" {legend}" if len(untested) < len(factors) else ""
    if untested:
        text += (
            f" No cluster test was made for {listed(untested)}: it needs {LEAST_FOR_CLUSTERS} participants, "
            f"{LEAST_POINTS} points and at most {MOST_LEVELS_TESTED} levels."
        )
    return text


def _maps(painter: Painter, waveforms: Waveforms, factors: list[Factor], clusters: pd.DataFrame) -> list[Element]:
    """Draw the first differences between the levels of each factor, or the mean if there is no factor."""
    import mne

    values, maps = waveforms.indexed(waveforms.maps), {}
    for factor in factors:
        means = participant_means(values, factor)
        for first, second in combinations(means.index.get_level_values(0).unique(), 2):
            paired = (means.loc[first] - means.loc[second]).mean()
            maps[factor.name, f"{first} - {second}"] = (
                paired if factor.is_within else means.loc[first].mean() - means.loc[second].mean()
            )
    maps = maps or {("", "all trials"): participant_means(values, None).mean()}
    if not (shown := [(key, row.dropna()) for key, row in maps.items() if row.count() >= 4][:MOST_MAPS]):
        return []
    limit, numbers = max(float(row.abs().max()) for _, row in shown) or 1.0, []
    with painter.grid(len(shown), MOST_MAPS, 2.5) as sheet, mne.use_log_level("error"):
        for ax, ((term, contrast), row) in zip(sheet.axes, shown, strict=True):
            marked = " ".join(
                clusters.loc[(clusters["term"] == term) & (clusters["contrast"] == contrast), "electrodes"]
            )
            mask, info = row.index.isin(marked.split()), electrode_info(list(row.index))
            style = {"vlim": (-limit, limit), "cmap": "RdBu_r", "contours": 0, "mask_params": {"markersize": 5}}
            image, _ = mne.viz.plot_topomap(row.to_numpy(), info, axes=ax, mask=mask, show=False, **style)
            ax.set_title(contrast.replace(" - ", " − "))
            numbers.append(
                pd.DataFrame(
                    {"contrast": contrast, "electrode": row.index, "value": row.to_numpy(), "in_cluster": mask}
                )
            )
        sheet.figure.colorbar(image, ax=sheet.axes, label="µV", shrink=0.7)
    caption = (
        "The mean amplitude in the measured window minus that in the baseline, with the measure's reference and ocular "
        "correction but without its filter. The nose points up."
    )
    caption += _on_clusters(values, factors, "White dots mark clusters with p < 0.05.")
    if len(maps) > len(shown):
        caption += f" {len(shown)} of {len(maps)} differences are drawn."
    return [figure(f"{waveforms.name}-scalp", caption, sheet.svg, pd.concat(numbers))]
