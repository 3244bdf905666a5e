"""The style that all figures share, common plot elements, and the conversion to SVG."""

import io
import math
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

from affectrig_analysis.models.classification.labels import NO_LABEL

WIDTH_INCHES = 10.5
INK, GREY, FAINT = "#2b3138", "#7d8590", "#c9cdd3"
SERIES = ("#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a", "#8c6d31", "#d55e00", "#0b4f6c")
_KNOWN = {"negative": "#c8502b", "neutral": GREY, "positive": "#1f78b4", "recall": "#b9bec6", NO_LABEL: GREY}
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
    "legend.frameon": False,
}


@dataclass
class Plot:
    """A Matplotlib figure while it is being drawn."""

    figure: Any
    axes: list[Any] = field(default_factory=list)
    svg: str = ""
    """The finished figure. It is set when the `with` block that draws it ends."""

    def legend(self) -> None:
        """Add one legend for all axes, above them."""
        handles = {
            label: handle for ax in self.axes for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)
        }
        self.figure.legend(
            handles.values(), handles.keys(), loc="outside upper center", ncols=min(max(len(handles), 1), 7)
        )


@dataclass(frozen=True)
class Painter:
    """Creates figures in which each label has the same colour throughout, and simulated data are marked."""

    colours: dict[str, str]
    """Each label's colour, in the order in which labels are drawn."""
    simulated: bool

    @classmethod
    def for_labels(cls, labels: Iterable[str], simulated: bool) -> "Painter":
        others = sorted(set(labels) - _KNOWN.keys() - {""})
        return cls(_KNOWN | {label: SERIES[i % len(SERIES)] for i, label in enumerate(others)}, simulated)

    def colour(self, label: str, among: Sequence[str] = ()) -> str:
        """Return a label's colour. A class that is not a label is coloured by its place `among` the classes."""
        return self.colours.get(label) or (SERIES[among.index(label) % len(SERIES)] if label in among else GREY)

    def ordered(self, labels: Iterable[str]) -> list[str]:
        known, present = list(self.colours), set(labels)
        return [label for label in known if label in present] + sorted(present - set(known))

    @contextmanager
    def grid(self, count: int, columns: int, row_inches: float) -> Iterator[Plot]:
        columns = min(columns, max(count, 2))
        rows = math.ceil(count / columns)
        with self.sheet(rows * row_inches + 0.3) as sheet:
            sheet.axes = [sheet.figure.add_subplot(rows, columns, number) for number in range(1, count + 1)]
            yield sheet

    @contextmanager
    def sheet(self, height: float, layout: Any = "constrained") -> Iterator[Plot]:
        with mpl.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            sheet = Plot(Figure(figsize=(WIDTH_INCHES, height), layout=layout))
            yield sheet
            if self.simulated:
                sheet.figure.supxlabel("simulated data", x=0.995, ha="right", color="#9a6700", fontsize=8.5)
            text = io.StringIO()
            sheet.figure.savefig(text, format="svg", dpi=160, metadata={"Date": None})
            sheet.svg = text.getvalue()


def draw_reference(ax: Any, level: float = 0) -> None:
    """Draw a dotted horizontal line, at zero or at chance."""
    ax.axhline(level, color=GREY, linewidth=0.7, linestyle=":")


def draw_average(ax: Any, average: Any, colour: str, label: str = "", style: str = "-", alpha: float = 0.15) -> None:
    """Draw a grand average over time, with its confidence interval as a band."""
    ax.fill_between(average["time"], average["low"], average["high"], color=colour, alpha=alpha, linewidth=0)
    ax.plot(average["time"], average["mean"], style, color=colour, label=label)


def draw_participants(ax: Any, values: Any, colours: list[str], intervals: list[tuple[float, float]]) -> None:
    """Draw participants × conditions: a faint line for each participant, and each condition's mean and interval."""
    ax.plot(values.T.to_numpy(float), color=FAINT, lw=0.6, marker="o", ms=2.5, zorder=1, rasterized=len(values) > 60)
    for x, (name, colour, ends) in enumerate(zip(values, colours, intervals, strict=True)):
        ax.plot([x, x], ends, color=colour, linewidth=2.2, zorder=3)
        ax.plot(x, values[name].mean(), color=colour, marker="o", zorder=3)
    slanted = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"} if values.shape[1] > 3 else {}
    ax.set_xticks(range(values.shape[1]), values.columns, **slanted)
    ax.set_xlim(-0.5, values.shape[1] - 0.5)
