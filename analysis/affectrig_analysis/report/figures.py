"""The report's figures, as SVG."""

import io
import math
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from scipy import stats

from affectrig_analysis.overview import Overview

WIDTH_INCHES = 10.5
NO_LABEL = "no label"
_KNOWN = {
    "negative": "#c8502b",
    "neutral": "#7d8590",
    "positive": "#1f78b4",
    "recall": "#b9bec6",
    NO_LABEL: "#7d8590",
}
_OTHERS = ("#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a", "#8c6d31")
_STYLE: Any = {
    "svg.fonttype": "none",  # the browser draws the text, in any script
    "svg.hashsalt": "affectrig",
    "text.parse_math": False,
    "font.size": 9.5,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#8a9099",
    "axes.formatter.useoffset": False,
}


@dataclass(frozen=True)
class Responses:
    """One panel: `values` has a row for each trial, with participant, label and value."""

    title: str
    axis: str
    values: pd.DataFrame
    limits: tuple[float, float] | None = None


@dataclass(frozen=True)
class Traces:
    """One panel: `values` has a row for each moment and a column for each session."""

    title: str
    label: str
    values: pd.DataFrame
    limits: tuple[float, float]


class Painter:
    def __init__(self, labels: Iterable[str], simulated: bool):
        others = sorted(set(labels) - _KNOWN.keys() - {""})
        self._colours = _KNOWN | {label: _OTHERS[i % len(_OTHERS)] for i, label in enumerate(others)}
        self._simulated = simulated
        self._svg = ""

    def responses(self, panels: list[Responses]) -> str:
        with self._grid(len(panels), 4, 2.7) as axes:
            for ax, panel in zip(axes, panels, strict=True):
                means = panel.values.pivot_table("value", "participant", "label")
                means = means[sorted(means.columns, key=list(self._colours).index)]
                ax.plot(means.T.to_numpy(), color="#c9cdd3", linewidth=0.6, marker="o", markersize=2.5, zorder=1)
                for x, label in enumerate(means):
                    people = means[label].dropna()
                    reach = stats.t.ppf(0.975, len(people) - 1) * people.sem() if len(people) > 1 else 0
                    ax.errorbar(
                        x,
                        people.mean(),
                        reach,
                        color=self._colours[label],
                        marker="o",
                        linewidth=2.2,
                        zorder=3,
                    )
                ax.set(title=panel.title, ylabel=panel.axis, xlim=(-0.5, means.shape[1] - 0.5))
                ax.set_xticks(range(means.shape[1]), means.columns, rotation=30 if means.shape[1] > 3 else 0)
                if panel.limits:
                    ax.set_ylim(panel.limits[0] - 0.3, panel.limits[1] + 0.3)
                else:
                    ax.axhline(0, color="#8a9099", linewidth=0.6, linestyle=":")
        return self._svg

    def traces(self, panels: list[Traces], dimension: str) -> str:
        with self._grid(len(panels), 4, 2.1) as axes:
            for ax, panel in zip(axes, panels, strict=True):
                ax.plot(panel.values.iloc[:, :40], color="#c9cdd3", linewidth=0.6)
                ax.plot(panel.values.mean(axis=1), color=self._colours[panel.label or NO_LABEL], linewidth=2)
                margin = 0.03 * (panel.limits[1] - panel.limits[0])
                ax.set(title=panel.title, xlabel="clip time (s)", ylabel=dimension, xlim=(0, None))
                ax.set_ylim(panel.limits[0] - margin, panel.limits[1] + margin)
        return self._svg

    def signals(self, overview: Overview) -> str:
        with self._figure(1.1 + 0.62 * len(overview.traces)) as figure:
            heights = [0.4] + [1.0] * len(overview.traces)
            axes = figure.subplots(len(heights), sharex=True, height_ratios=heights, squeeze=False)[:, 0]
            labels = sorted({label or NO_LABEL for *_, label in overview.stimuli}, key=list(self._colours).index)
            for label in labels:
                spans = [(on, off - on) for on, off, name in overview.stimuli if (name or NO_LABEL) == label]
                for ax in axes:
                    alpha = 1 if ax is axes[0] else 0.16
                    ax.broken_barh(
                        spans,
                        (0, 1),
                        transform=ax.get_xaxis_transform(),
                        color=self._colours[label],
                        alpha=alpha,
                        linewidth=0,
                    )
            for ax, trace in zip(axes[1:], overview.traces, strict=True):
                ax.fill_between(overview.times, trace.low, trace.high, color="#2b3138", linewidth=0.5, rasterized=True)
                ax.set_ylabel(f"{trace.name}\n{trace.unit.replace('uV', 'µV')}", rotation=0, ha="right", va="center")
                ax.locator_params(axis="y", nbins=2)
                ax.tick_params(axis="y", labelsize=7.5)
            axes[0].set_ylabel("stimuli", rotation=0, ha="right", va="center")
            axes[0].set_yticks([])
            axes[-1].set(xlabel="seconds into the run", xlim=(0, np.max(overview.times)))
            figure.align_ylabels()
            handles = [Patch(color=self._colours[label]) for label in labels]
            figure.legend(handles, labels, loc="outside upper center", ncols=max(len(labels), 1), frameon=False)
        return self._svg

    @contextmanager
    def _grid(self, count: int, columns: int, row_inches: float) -> Iterator[list[Any]]:
        columns = min(columns, max(count, 2))
        rows = math.ceil(count / columns)
        with self._figure(rows * row_inches + 0.2) as figure:
            yield [figure.add_subplot(rows, columns, number) for number in range(1, count + 1)]

    @contextmanager
    def _figure(self, height: float) -> Iterator[Figure]:
        with mpl.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure = Figure(figsize=(WIDTH_INCHES, height), layout="constrained")
            yield figure
            if self._simulated:
                figure.supxlabel("simulated data", x=0.995, ha="right", color="#9a6700", fontsize=8.5)
            text = io.StringIO()
            figure.savefig(text, format="svg", dpi=160, metadata={"Date": None})
            self._svg = text.getvalue()
