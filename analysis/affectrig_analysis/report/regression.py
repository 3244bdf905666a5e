"""How well a continuous rating was predicted."""

import numpy as np
import pandas as pd

from affectrig.phrases import counted
from affectrig_analysis.models.evaluation.comparison import TEST_COLUMNS
from affectrig_analysis.models.evaluation.folds import HELD_OUT_WORDS
from affectrig_analysis.models.regression.analysis import Dynamics
from affectrig_analysis.models.regression.scores import BASELINE
from affectrig_analysis.report.document import (
    Block,
    Heading,
    Paragraph,
    estimate,
    figure,
    file_name,
    number,
    p_text,
    saved_table,
    table,
)
from affectrig_analysis.report.painter import GREY, INK, SERIES, Painter, draw_people

CLIPS_PLOTTED = 12
_METRICS = {"r": "r", "r_within": "r within clips", "r_partial": "partial r", "ccc": "CCC", "mse": "MSE"}
_HOW_TO_READ = (
    "Means over participants, with approximate 95% intervals. Each p tests the number in its cell against 0, and that "
    "interval also allows for the luck of these clips. With only participants held out, r has no p, because a model "
    "can score by recognising the clip. The partial r is within clips, after the others' mean rating and mean "
    "prediction are taken out; it is small wherever everyone responds alike. The others' mean trace uses no signal: "
    "it is what knowing the clip alone predicts."
)
_WORDS = {BASELINE: "others' mean trace", "lstm": "LSTM"}
INPUT_WORDS = {"emg": "facial EMG", "face": "the face", "emg+face": "facial EMG and the face"}
INPUT_WORDS |= {"eda": "skin conductance", "ecg": "heart rate", "eda+ecg": "skin conductance and heart rate"}
INPUT_WORDS |= {"emg+eda": "facial EMG and skin conductance", "emg+ecg": "facial EMG and heart rate"}
INPUT_WORDS |= {"emg+eda+ecg": "facial EMG, skin conductance and heart rate"}


def name_of(result: Dynamics, *more: str) -> str:
    return file_name("dynamics", result.name.block, result.name.target, result.name.inputs.replace("+", "_"), *more)


def dynamics_part(painter: Painter, result: Dynamics) -> list[Block]:
    summary, name = pd.DataFrame(result.summary), result.name
    models = list(summary["model"].unique())
    colours = {model: GREY if model == BASELINE else SERIES[i % len(SERIES)] for i, model in enumerate(models)}
    tests = pd.DataFrame(result.tests, columns=["metric", *TEST_COLUMNS])
    differences = pd.DataFrame(result.differences)
    return [
        Heading(f"Predicting {name.target} from {INPUT_WORDS[name.inputs]}: {name.block}"),
        Paragraph(_data_in_words(result)),
        Paragraph(_same_clips_in_words(summary, tests)),
        *map(Paragraph, _new_clips_in_words(result)),
        table(_overview(summary)),
        Paragraph(_HOW_TO_READ, quiet=True),
        _people(painter, result, summary, colours),
        *(saved_table(name_of(result, "tests"), tests, "Tests with participants held out") if len(tests) else []),
        *(
            saved_table(name_of(result, "differences"), differences, "Differences between models with clips held out")
            if len(differences)
            else []
        ),
        Heading("Predicted over rated", 3),
        *_traces(painter, result, colours),
    ]


def _data_in_words(result: Dynamics) -> str:
    units = result.rows.units
    text = (
        f"The models saw {len(result.rows.rated):,} windows from {units.people} participants and "
        f"{counted(len(units.strata), 'clip')}. Viewings left out in whole or in part: {result.viewings_touched}."
    )
    if result.movement != "not marked":
        text += f" Seconds that looked like movement and were {result.movement}: {result.artefacts}."
    with_r = result.summary[0]["participants"]
    if with_r < units.people:
        text += f" The ratings of {counted(units.people - with_r, 'participant')} never vary, and have no correlation."
    return text


def _same_clips_in_words(summary: pd.DataFrame, tests: pd.DataFrame) -> str:
    rows = summary[summary["held_out"] == "participant"].to_dict("records")
    found = {(row["model"], row["metric"]): estimate(row) for row in rows}
    models = {model: _WORDS.get(model, model) for model in summary["model"].unique() if model != BASELINE}
    each = [
        f"{word} {found[model, 'r']}, and within clips {found[model, 'r_within']}" for model, word in models.items()
    ]
    partial = [f"{word} {found[model, 'r_partial']}" for model, word in models.items()]
    text = [
        f"For new participants watching the same clips, r was: {'; '.join(each)}.",
        f"The other participants' mean trace, with no signal at all, reached r = {found[BASELINE, 'r']}.",
        f"With the others' means taken out, the partial r was: {'; '.join(partial)}.",
    ]
    for test in tests[tests["test"] == "ANOVA"].itertuples():
        degrees = ", ".join(f"{round(df, 1):g}" for df in (test.df, test.df2))
        text.append(
            f"On these clips, comparing the models' {_METRICS.get(test.metric, test.metric)} gave F({degrees}) = "
            f"{number(test.statistic)}, p {p_text(test.p)}, partial η² = {number(test.effect)}."
        )
    return " ".join(text)


def _new_clips_in_words(result: Dynamics) -> list[str]:
    """One paragraph, or none if participants and clips could not both be held out."""
    rows = [row for row in result.summary if (row["held_out"], row["metric"]) == ("both", "r_within")]
    if not rows:
        return []
    words = {row["model"]: _WORDS.get(row["model"], row["model"]) for row in rows}
    each = [f"{words[row['model']]} {estimate(row)}" for row in rows]
    text = f"For new participants watching new clips, r within clips was: {'; '.join(each)}."
    if differences := [row for row in result.differences if row["held_out"] == "both"]:
        each = [f"{words[row['model']]} − {words[row['against']]} {estimate(row)}" for row in differences]
        text += f" The models differed in it by: {'; '.join(each)}."
    return [text]


def _overview(summary: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for held_out in summary["held_out"].unique():
        for model, scores in summary[summary["held_out"] == held_out].groupby("model", sort=False):
            values = {row["metric"]: estimate(row) for row in scores.to_dict("records")}
            row = {"held out": HELD_OUT_WORDS[held_out], "model": _WORDS.get(model, model)}
            rows.append(row | {word: values.get(metric, "") for metric, word in _METRICS.items()})
    return pd.DataFrame(rows)


def _people(painter: Painter, result: Dynamics, summary: pd.DataFrame, colours: dict[str, str]) -> Block:
    each = result.by_participant[result.by_participant["held_out"] == "participant"]
    ends = summary[summary["held_out"] == "participant"].set_index(["metric", "model"])
    with painter.grid(3, 3, 3.2) as sheet:
        for ax, metric in zip(sheet.axes, ("r", "r_within", "mse"), strict=True):
            values = each[each["metric"] == metric].pivot(index="participant", columns="model", values="value")
            intervals = [tuple(ends.loc[(metric, model), ["low", "high"]]) for model in colours]
            draw_people(ax, values[list(colours)].rename(columns=_WORDS), list(colours.values()), intervals)
            ax.set(ylabel=_METRICS[metric])
            ax.axhline(0, color=GREY, linewidth=0.6, linestyle=":")
    caption = "Grey is each participant when held out. Colour is the mean, with its approximate 95% interval."
    return figure(name_of(result, "participants"), caption, sheet.svg, result.by_participant)


def _traces(painter: Painter, result: Dynamics, colours: dict[str, str]) -> list[Block]:
    models = [model for model in colours if model != BASELINE]
    predicted = result.predictions("participant", slice(None))
    predicted["stimulus"] = np.array(result.clips, object)[result.rows.viewings]
    each = result.by_participant.query("held_out == 'participant' and metric == 'r'")
    ranked = each[each["model"] != BASELINE].groupby("participant")["value"].mean().sort_values()
    median = ranked.index[ranked.count() // 2]
    views = (
        ("traces", "The mean over participants, each predicted while held out.", predicted),
        (
            "example",
            f"One participant, {median}, whose r is the median.",
            predicted[predicted["participant"] == median],
        ),
    )
    blocks: list[Block] = []
    for name, caption, rows in views:
        means = rows.groupby(["stimulus", "time"])[["rated", *models]].mean()
        clips = means.index.unique("stimulus")
        # A linear model can predict beyond the scale's ends.
        limits = min(result.rows.limits.min(), means.min().min()), max(result.rows.limits.max(), means.max().max())
        with painter.grid(min(len(clips), CLIPS_PLOTTED), 5 if len(clips) == 5 else 4, 2.3) as sheet:
            for ax, clip in zip(sheet.axes, clips, strict=False):
                own = means.loc[clip].reindex(range(means.loc[clip].index.max() + 1))  # so that a gap shows
                ax.plot(own["rated"], color=INK, linewidth=1.8, label="rated")
                for model in models:
                    ax.plot(own[model], color=colours[model], linewidth=1.2, label=_WORDS.get(model, model))
                ax.set(title=clip, xlabel="clip time (s)", ylabel=result.name.target, xlim=(0, None), ylim=limits)
            sheet.legend()
        caption += f" The first {CLIPS_PLOTTED} clips are drawn; the numbers hold all." * (len(clips) > CLIPS_PLOTTED)
        numbers = means.reset_index().melt(["stimulus", "time"], var_name="trace")
        blocks.append(figure(name_of(result, name), caption, sheet.svg, numbers))
    return blocks
