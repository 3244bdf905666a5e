"""The report's sections on data quality: raw signals, preprocessing, each session's checks, and what was left out."""

import pandas as pd
from matplotlib.patches import Patch

from affectrig.phrases import first_few
from affectrig_analysis.execution.result_files import file_name
from affectrig_analysis.features.cohort_scores import table_of
from affectrig_analysis.features.overview import Overview
from affectrig_analysis.features.quality_report import QualityReport
from affectrig_analysis.features.trials import Row
from affectrig_analysis.models.classification.labels import NO_LABEL
from affectrig_analysis.report.document import (
    Element,
    Heading,
    Paragraph,
    Table,
    data_file,
    figure,
    inputs_in_words,
    table,
)
from affectrig_analysis.report.painter import INK, Painter

CAUSES_LISTED = 100


def raw_signal_section(painter: Painter, overview: Overview, is_open: bool) -> list[Element]:
    """Draw one run's raw signals, with its stimuli shaded. The figure is collapsed unless `is_open`."""
    inches = 1.3 + 0.62 * len(overview.traces)
    with painter.sheet(inches, layout=None) as sheet:  # measuring every label would double the time
        sheet.figure.subplots_adjust(left=0.15, right=0.99, bottom=0.7 / inches, top=1 - 0.4 / inches, hspace=0.15)
        heights = [0.4] + [1.0] * len(overview.traces)
        axes = sheet.figure.subplots(len(heights), sharex=True, height_ratios=heights, squeeze=False)[:, 0]
        labels = painter.ordered(label or NO_LABEL for *_, label in overview.stimuli)
        for label in labels:
            spans = [(on, off - on) for on, off, name in overview.stimuli if (name or NO_LABEL) == label]
            for ax in axes:
                look = {"color": painter.colour(label), "alpha": 1 if ax is axes[0] else 0.16, "linewidth": 0}
                ax.broken_barh(spans, (0, 1), transform=ax.get_xaxis_transform(), **look)
        for ax, trace in zip(axes[1:], overview.traces, strict=True):
            ax.fill_between(overview.times, trace.low, trace.high, color=INK, linewidth=0.5, rasterized=True)
            ax.set_ylabel(f"{trace.name}\n{trace.unit.replace('uV', 'µV')}", rotation=0, ha="right", va="center")
            ax.locator_params(axis="y", nbins=2)
            ax.tick_params(axis="y", labelsize=7.5)
        axes[0].set_ylabel("stimuli", rotation=0, ha="right", va="center")
        axes[0].set_yticks([])
        axes[-1].set(xlabel="time in the run (s)", xlim=(0, overview.times.max()))
        for ax in axes:
            ax.yaxis.set_label_coords(-0.055, 0.5)
        handles = [Patch(color=painter.colour(label)) for label in labels]
        sheet.figure.legend(handles, labels, loc="upper center", ncols=max(len(labels), 1))
    numbers = pd.concat(
        pd.DataFrame({"channel": t.name, "unit": t.unit, "time": overview.times, "low": t.low, "high": t.high})
        for t in overview.traces
    )
    numbers = pd.concat(
        [numbers, pd.DataFrame(overview.stimuli, columns=["time", "end", "label"]).assign(channel="stimuli")]
    )
    name = file_name("signals", overview.title.removeprefix("participant "))
    return [figure(name, overview.title, sheet.svg, numbers, "" if is_open else overview.title)]


def cleaning_section(cleaning: dict[str, list[Row]]) -> list[Element]:
    blocks: list[Element] = [Heading("What preprocessing removed")] if cleaning else []
    for modality, rows in cleaning.items():
        numbers = table_of(rows, ())
        shown = table(numbers.drop(columns="run"), file=f"tables/{modality}-cleaning.csv")
        blocks += [Heading(inputs_in_words(modality), 3), shown, data_file(f"{modality}-cleaning", numbers)]
    return blocks


def quality_section(reports: list[QualityReport]) -> list[Element]:
    """List the operator's notes, and then the data quality of each session."""
    notes = pd.DataFrame({"session": report.name} | note for report in reports for note in report.operator_notes)
    blocks: list[Element] = []
    if len(notes):
        blocks += [Heading("The operator's notes"), table(notes), data_file("notes", notes)]
    blocks.append(Heading("Sessions"))
    for report in reports:
        lines = list(map(list, report.lines()[1:]))
        if report.delays:
            lines.append(["device delays", "; ".join(f"{device}: {delay}" for device, delay in report.delays.items())])
        blocks.append(Table([], lines, [False, False], f"{report.name}: {report.trials_text()}"))
    return blocks


def left_out_section(left_out: pd.DataFrame) -> list[Element]:
    if not len(left_out):
        return [Heading("Left out"), Paragraph("Nothing was left out, apart from any practice trials.")]
    # Causes that differ only in their counts are listed together.
    causes = left_out.assign(why=left_out["reason"].str.replace(r"^\d+ of \d+ windows", "some windows", regex=True))
    causes = (
        causes.astype({"block": object})
        .fillna({"block": ""})
        .groupby(["block", "what", "why"], sort=False)["participant"]
    )
    summary = causes.agg(times="size", who=lambda names: first_few(list(names.dropna().unique()), 8)).reset_index()
    shown = left_out[["participant", "session", "block", "trial", "stimulus", "what", "reason"]]
    return [Heading("Left out"), table(summary.head(CAUSES_LISTED)), table(shown, "Individual entries", "left_out.csv")]
