"""Each trial's EMG and answers by label, and the answers against the norms."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from affectrig_analysis.models.classification.labels import NO_LABEL
from affectrig_analysis.models.evaluation.comparison import TEST_COLUMNS, compare
from affectrig_analysis.models.evaluation.inference import interval
from affectrig_analysis.report.document import Block, Heading, Paragraph, figure, saved_table
from affectrig_analysis.report.painter import GREY, Painter, draw_people

MOST_LABELS_COMPARED = 8


@dataclass(frozen=True)
class Measure:
    title: str
    axis: str
    values: pd.DataFrame
    """A row for each trial, with its `value`."""
    limits: tuple[float, float] | None = None
    norm: str = ""

    @property
    def by_person(self) -> pd.DataFrame:
        return self.values.pivot_table("value", "participant", "label")


def responses_part(painter: Painter, trials: pd.DataFrame, emg: pd.DataFrame, scales: pd.DataFrame) -> list[Block]:
    muscles, answers = list(_muscles(emg)), list(_answers(trials, scales))
    if not muscles and not answers:
        return []
    blocks: list[Block] = [Heading("Responses by label")]
    for name, title, measures in (("emg", "Facial EMG", muscles), ("answers", "Answers", answers)):
        if measures:
            blocks += [Heading(title, 3), by_label(painter, f"{name}-by-label", measures)]
    means = pd.DataFrame(row for measure in muscles + answers for row in _means(measure))
    blocks += saved_table("means-by-label", means, "The numbers")
    comparable = [measure for measure in muscles + answers if measure.by_person.shape[1] <= MOST_LABELS_COMPARED]
    if tests := [{"measure": m.title} | row for m in comparable for row in compare(m.by_person)]:
        table = pd.DataFrame(tests, columns=["measure", *TEST_COLUMNS])
        blocks += saved_table("tests-by-label", table, "Do the labels differ? (the manipulation check)")
    return blocks + _against_norms(painter, [measure for measure in answers if measure.norm])


def _values(table: pd.DataFrame, column: str) -> pd.DataFrame:
    values = table.dropna(subset=column)
    return values.assign(label=values["label"].replace("", NO_LABEL), value=values[column].astype(float))


def _muscles(emg: pd.DataFrame) -> Iterator[Measure]:
    for block, table in emg.groupby("block", sort=False):
        for column in table.columns[table.columns.str.endswith("_log_ratio")]:
            if len(values := _values(table, column)):
                yield Measure(f"{block}: {column.removesuffix('_log_ratio')}", "log ratio to baseline", values)


def _answers(trials: pd.DataFrame, scales: pd.DataFrame) -> Iterator[Measure]:
    for (block, name), scale in scales[~scales["type"].isin(["continuous", "item"])].groupby(
        ["block", "name"], sort=False
    ):
        # Answers on different ranges cannot be averaged.
        if len(scale) == 1 and len(values := _values(trials[trials["block"] == block], name)):
            low, high = scale.iloc[0][["low", "high"]]
            norms = [f"norm_{dimension}" for dimension in ("valence", "arousal") if dimension in name.lower()]
            norm = next((norm for norm in norms if values[norm].nunique() > 2), "")
            yield Measure(f"{block}: {name}", f"answer, {low:g} to {high:g}", values, (low, high), norm)


def by_label(painter: Painter, name: str, measures: list[Measure], about: str = "") -> Block:
    numbers = []
    with painter.grid(len(measures), 4, 2.7) as sheet:
        for ax, measure in zip(sheet.axes, measures, strict=True):
            means = measure.by_person[painter.ordered(measure.values["label"])]
            intervals = [interval(means[label].dropna().to_numpy(), widening=1) for label in means]
            draw_people(ax, means, [painter.colour(label, list(means)) for label in means], intervals)
            ax.set(title=measure.title, ylabel=measure.axis)
            if measure.limits:
                ax.set_ylim(measure.limits[0] - 0.3, measure.limits[1] + 0.3)
            else:
                ax.axhline(0, color=GREY, linewidth=0.6, linestyle=":")
            numbers.append(means.stack().dropna().reset_index(name="value").assign(measure=measure.title))
    caption = "Grey is each participant's mean, without repeated attempts. Colour is their mean, with its 95% interval."
    return figure(name, about + caption, sheet.svg, pd.concat(numbers)[["measure", "participant", "label", "value"]])


def _means(measure: Measure) -> Iterator[dict[str, object]]:
    for label, trials in measure.values.groupby("label"):
        people = trials.groupby("participant")["value"].mean()
        counts = {"participants": len(people), "trials": len(trials)}
        yield {"measure": measure.title, "label": label, "mean": people.mean(), "sd": people.std()} | counts


def _against_norms(painter: Painter, measures: list[Measure]) -> list[Block]:
    if not measures:
        return []
    numbers, tests = [], []
    with painter.grid(len(measures), 3, 2.9) as sheet:
        for ax, measure in zip(sheet.axes, measures, strict=True):
            rated = measure.values.dropna(subset=measure.norm).astype({measure.norm: float})
            means = rated.groupby(["stimulus", "label"], as_index=False).agg(
                norm=(measure.norm, "mean"), answer=("value", "mean"), answers=("value", "size")
            )
            r, p = stats.pearsonr(means["norm"], means["answer"]) if means["answer"].nunique() > 1 else (np.nan, np.nan)
            ax.scatter(means["norm"], means["answer"], c=list(map(painter.colour, means["label"])), s=18)
            ax.set(title=measure.title, xlabel=measure.norm.replace("_", " "), ylabel=f"mean {measure.axis}")
            numbers.append(means.assign(measure=measure.title))
            tests.append({"measure": measure.title, "norm": measure.norm, "stimuli": len(means), "r": r, "p": p})
    return [
        Heading("Answers against the norms", 3),
        figure("answers-against-norms", "Each point is a stimulus.", sheet.svg, pd.concat(numbers)),
        *saved_table("correlations-with-norms", pd.DataFrame(tests)),
        Paragraph("The norms keep their own scale, so only the order and spacing can be compared.", quiet=True),
    ]
