"""A named measure by condition, and its course if it has bins."""

import pandas as pd

from affectrig_analysis.models.classification.labels import NO_LABEL
from affectrig_analysis.models.evaluation.inference import interval
from affectrig_analysis.report.document import Block, Heading, Paragraph, figure, file_name, saved_table
from affectrig_analysis.report.painter import GREY, Painter, draw_people
from affectrig_analysis.stats.rating_summary import mean_trace

MOST_PANELS, MOST_CONDITIONS = 12, 24
_LINES = ("-", "--", ":", "-.")


def measure_part(
    painter: Painter,
    about: tuple[str, str],
    data: pd.DataFrame,
    courses: pd.DataFrame,
    factors: tuple[list[str], list[str]],
) -> list[Block]:
    """`about` is its name and unit. `factors` are those between people, and those within."""
    name, unit = about
    blocks: list[Block] = [Heading(name, 3)]
    if not data[name].notna().any():
        return [*blocks, Paragraph("No trial has a value. left_out.csv has the reasons, if it applied to any.")]
    values = _grouped(data.dropna(subset=name).assign(value=data[name]), *factors)
    people = values.groupby(["panel", "condition", "label", "participant"], as_index=False)["value"].mean()
    blocks.append(_means(painter, name, unit, people))
    if len(courses):
        blocks.append(_courses(painter, name, unit, _grouped(courses, *factors)))
    means = people.groupby(["panel", "condition"])["value"].agg(participants="size", mean="mean", sd="std")
    means["trials"] = values.groupby(["panel", "condition"]).size()
    table = means.reset_index().rename(columns={"panel": "block"})
    return blocks + saved_table(file_name("measure", name, "means"), table, "The numbers")


def _grouped(rows: pd.DataFrame, between: list[str], within: list[str]) -> pd.DataFrame:
    def joined(columns: list[str]) -> pd.Series:
        cells = rows[columns].fillna("").itertuples(index=False)
        return pd.Series([", ".join(filter(None, row)) for row in cells], rows.index)

    grouped = rows.assign(panel=joined(["block", *between]), condition=joined(["label", *within]).replace("", NO_LABEL))
    return grouped[grouped["panel"].isin(sorted(grouped["panel"].unique())[:MOST_PANELS])]


def _means(painter: Painter, name: str, unit: str, people: pd.DataFrame) -> Block:
    panels, labels = people.groupby("panel"), people.groupby("condition")["label"].first()
    with painter.grid(len(panels), 2, 3.3) as sheet:
        for ax, (panel, own) in zip(sheet.axes, panels, strict=True):
            means = own.pivot_table("value", "participant", "condition").iloc[:, :MOST_CONDITIONS]
            intervals = [interval(means[condition].dropna().to_numpy(), widening=1) for condition in means]
            ax.sharey(sheet.axes[0])
            draw_people(ax, means, [painter.colour(labels[condition]) for condition in means], intervals)
            ax.axhline(0, color=GREY, linewidth=0.6, linestyle=":")
            ax.set(title=panel, ylabel=f"{name} ({unit})" if unit else name)
    caption = "Grey is each participant's mean over all visits. Colour is the mean of those, with its 95% interval."
    return figure(file_name("measure", name), caption, sheet.svg, people.drop(columns="label"))


def _courses(painter: Painter, name: str, unit: str, rows: pd.DataFrame) -> Block:
    panels, numbers = rows.groupby("panel"), []
    with painter.grid(len(panels), 2, 3.3) as sheet:
        for ax, (panel, own) in zip(sheet.axes, panels, strict=True):
            ax.sharey(sheet.axes[0])
            for label, alike in own.groupby("label"):
                for number, (condition, one) in enumerate(alike.groupby("condition")):
                    mean, colour = mean_trace(one.pivot_table("value", "time", "participant")), painter.colour(label)
                    ax.fill_between(mean["time"], mean["low"], mean["high"], color=colour, alpha=0.12, linewidth=0)
                    ax.plot(mean["time"], mean["mean"], _LINES[number % len(_LINES)], color=colour, label=condition)
                    numbers.append(
                        mean.rename(columns={"raters": "participants"}).assign(block=panel, condition=condition)
                    )
            ax.axhline(0, color=GREY, linewidth=0.6, linestyle=":")
            ax.set(title=panel, xlabel="time from onset (s)", ylabel=f"{name} ({unit})" if unit else name)
        sheet.legend()
    caption = "The mean over participants, with its 95% band."
    return figure(file_name("measure", name, "course"), caption, sheet.svg, pd.concat(numbers))
