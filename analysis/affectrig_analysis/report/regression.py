"""The report's sections on how well a continuous rating was predicted, and on the forest's SHAP values."""

import numpy as np
import pandas as pd

from affectrig.data.recording import Samples
from affectrig.phrases import counted, listed
from affectrig_analysis.models.evaluation.splitters import HELD_OUT_WORDS
from affectrig_analysis.models.recipes import AnalysisRecipe
from affectrig_analysis.models.regression.analysis import RegressionResult
from affectrig_analysis.models.regression.fitting import Explanation
from affectrig_analysis.models.regression.scores import BASELINE
from affectrig_analysis.report.document import (
    SIGNAL_WORDS,
    Element,
    Heading,
    Paragraph,
    estimate,
    figure,
    number,
    p_text,
    statistics_table,
    table,
)
from affectrig_analysis.report.painter import GREY, INK, SERIES, Painter, draw_participants, draw_reference
from affectrig_analysis.stats.comparison import Statistics

CLIPS_PLOTTED, FEATURES_PLOTTED, POINTS_PLOTTED = 12, 12, 2000
_METRICS = {"r": "r", "r_within": "r within clips", "r_partial": "partial r", "ccc": "CCC", "mse": "MSE"}
_HOW_TO_READ = (
    "The table gives means over participants, with approximate 95% confidence intervals (CIs). Each p tests the value "
    "in its cell against 0, and the CI beside it also allows for the sampling of clips. When only participants are "
    "held out, r has no p, because a model can score well by recognising the clip. The partial r is the correlation "
    "within clips after the other participants' mean rating and mean prediction are regressed out, so it is small "
    "wherever everyone responds alike. The others' mean trace uses no signal, and shows what the clip alone predicts."
)
_MODEL_WORDS = {BASELINE: "others' mean trace", "lstm": "LSTM"}
_SIGNAL_WORDS = SIGNAL_WORDS | {"emg": "facial EMG", "face": "facial expression"}


def regression_section(painter: Painter, result: RegressionResult, statistics: Statistics) -> list[Element]:
    summary, name = pd.DataFrame(result.summary), result.name
    models = list(summary["model"].unique())
    colours = {model: GREY if model == BASELINE else SERIES[i % len(SERIES)] for i, model in enumerate(models)}
    signals = listed([_SIGNAL_WORDS.get(part, part) for part in name.inputs.split("+")])
    return [
        Heading(f"Predicting {name.target} from {signals}: {name.block}"),
        Paragraph(_data_in_words(result)),
        Paragraph(_same_clips_in_words(summary, statistics.get(result.file_name("tests")))),
        *map(Paragraph, _new_clips_in_words(result)),
        table(_overview(summary)),
        Paragraph(_HOW_TO_READ, quiet=True),
        _participants_figure(painter, result, summary, colours),
        *statistics_table(statistics, result.file_name("tests"), "Tests with participants held out"),
        *statistics_table(
            statistics, result.file_name("differences"), "Differences between models with clips held out"
        ),
        Heading("Predicted and actual ratings", 3),
        *_trace_figures(painter, result, colours),
    ]


def _word(model: str) -> str:
    return _MODEL_WORDS.get(model, model)


def _data_in_words(result: RegressionResult) -> str:
    groups = result.data.groups
    text = (
        f"The data were {len(result.data.rated):,} windows from {groups.n_participants} participants and "
        f"{counted(groups.n_stimuli, 'clip')}. Viewings left out in whole or in part: {result.viewings_left_out}."
    )
    if result.movement:
        text += f" Seconds that were marked as movement and {result.movement}: {result.movement_seconds}."
    if constant := groups.n_participants - result.summary[0]["participants"]:
        text += f" The ratings of {counted(constant, 'participant')} never vary, so they have no correlation."
    return text


def _same_clips_in_words(summary: pd.DataFrame, tests: pd.DataFrame | None) -> str:
    rows = summary[summary["held_out"] == "participant"].to_dict("records")
    values = {(row["model"], row["metric"]): estimate(row) for row in rows}
    models = [model for model in summary["model"].unique() if model != BASELINE]
    plain = [f"{_word(model)} {values[model, 'r']}, and within clips {values[model, 'r_within']}" for model in models]
    partial = [f"{_word(model)} {values[model, 'r_partial']}" for model in models]
    text = [
        f"For new participants watching the same clips, r was: {'; '.join(plain)}.",
        f"The other participants' mean trace, which uses no signal, reached r = {values[BASELINE, 'r']}.",
        f"With the others' means regressed out, the partial r was: {'; '.join(partial)}.",
    ]
    for test in [] if tests is None else tests[tests["test"] == "ANOVA"].itertuples():
        degrees = ", ".join(f"{round(df, 1):g}" for df in (test.df, test.df2))
        text.append(
            f"For these clips, an ANOVA of the models' {_METRICS.get(test.metric, test.metric)} gave F({degrees}) = "
            f"{number(test.statistic)}, p {p_text(test.p)}, partial η² = {number(test.effect)}."
        )
    return " ".join(text)


def _new_clips_in_words(result: RegressionResult) -> list[str]:
    """Return one paragraph, or none if participants and clips could not be held out together."""
    rows = [row for row in result.summary if (row["held_out"], row["metric"]) == ("both", "r_within")]
    if not rows:
        return []
    phrases = [f"{_word(row['model'])} {estimate(row)}" for row in rows]
    text = f"For new participants watching new clips, r within clips was: {'; '.join(phrases)}."
    if differences := [row for row in result.differences if row["held_out"] == "both"]:
        phrases = [f"{_word(row['model'])} − {_word(row['against'])} {estimate(row)}" for row in differences]
        text += f" The differences between the models were: {'; '.join(phrases)}."
    return [text]


def _overview(summary: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for held_out in summary["held_out"].unique():
        for model, scores in summary[summary["held_out"] == held_out].groupby("model", sort=False):
            values = {row["metric"]: estimate(row) for row in scores.to_dict("records")}
            row = {"held out": HELD_OUT_WORDS[held_out], "model": _word(model)}
            rows.append(row | {word: values.get(metric, "") for metric, word in _METRICS.items()})
    return pd.DataFrame(rows)


def _participants_figure(
    painter: Painter, result: RegressionResult, summary: pd.DataFrame, colours: dict[str, str]
) -> Element:
    scores = result.by_participant[result.by_participant["held_out"] == "participant"]
    ends = summary[summary["held_out"] == "participant"].set_index(["metric", "model"])
    with painter.grid(3, 3, 3.2) as sheet:
        for ax, metric in zip(sheet.axes, ("r", "r_within", "mse"), strict=True):
            values = scores[scores["metric"] == metric].pivot(index="participant", columns="model", values="value")
            intervals = [tuple(ends.loc[(metric, model), ["low", "high"]]) for model in colours]
            draw_participants(ax, values[list(colours)].rename(columns=_word), list(colours.values()), intervals)
            ax.set(ylabel=_METRICS[metric])
            draw_reference(ax)
    caption = "Grey lines show each held-out participant. Coloured points show the mean with its approximate 95% CI."
    return figure(result.file_name("participants"), caption, sheet.svg, result.by_participant)


def _trace_figures(painter: Painter, result: RegressionResult, colours: dict[str, str]) -> list[Element]:
    data, models = result.data, [model for model in colours if model != BASELINE]
    predicted = result.predictions("participant", slice(None))
    predicted["stimulus"] = np.array(data.clips, object)[data.viewings]
    scores = result.by_participant.query("held_out == 'participant' and metric == 'r'")
    ranked = scores[scores["model"] != BASELINE].groupby("participant")["value"].mean().sort_values()
    median = ranked.index[ranked.count() // 2]
    views = (
        ("traces", "The mean over participants, each of whom was predicted while held out.", predicted),
        ("example", f"Participant {median}, who has the median r.", predicted[predicted["participant"] == median]),
    )
    blocks: list[Element] = []
    for name, caption, rows in views:
        means = rows.groupby(["stimulus", "time"])[["rated", *models]].mean()
        clips = means.index.unique("stimulus")
        # A linear model can predict beyond the ends of the scale.
        limits = min(data.limits.min(), means.min().min()), max(data.limits.max(), means.max().max())
        with painter.grid(min(len(clips), CLIPS_PLOTTED), 5 if len(clips) == 5 else 4, 2.3) as sheet:
            for ax, clip in zip(sheet.axes, clips, strict=False):
                traces = means.loc[clip].reindex(range(means.loc[clip].index.max() + 1))  # so that gaps are visible
                ax.plot(traces["rated"], color=INK, linewidth=1.8, label="rated")
                for model in models:
                    ax.plot(traces[model], color=colours[model], linewidth=1.2, label=_word(model))
                ax.set(title=clip, xlabel="clip time (s)", ylabel=result.name.target, xlim=(0, None), ylim=limits)
            sheet.legend()
        if len(clips) > CLIPS_PLOTTED:
            caption += f" Only the first {CLIPS_PLOTTED} clips are drawn, but the CSV file has all of them."
        numbers = means.reset_index().melt(["stimulus", "time"], var_name="trace")
        blocks.append(figure(result.file_name(name), caption, sheet.svg, numbers))
    return blocks


def shap_section(painter: Painter, result: RegressionResult, recipe: AnalysisRecipe) -> list[Element]:
    """Draw the forest's feature importance, dependence plots, interaction matrix and strongest interaction."""
    shap, names = result.explanation, result.data.names
    assert shap
    importance, strength = shap.importance(names), shap.interaction_strength()
    strongest = np.unravel_index(np.triu(strength, 1).argmax(), strength.shape)
    first, second = sorted(map(int, strongest), key=lambda feature: -importance[names[feature]])
    leading = [f"{name} ({number(value)})" for name, value in importance.head(3).items()]
    forest = "of the best fold" if recipe.explain_best_fold else "that was trained without its participant"
    return [
        Heading("Which features the forest relies on", 3),
        Paragraph(
            f"By mean absolute SHAP value, in points of the rating scale, the leading features were {listed(leading)}. "
            f"The strongest interaction was between {names[first]} and {names[second]}. Each window is explained by "
            f"the forest {forest}. SHAP values describe the model, so they mean little unless the model predicts well."
        ),
        _importance_figure(painter, result, importance),
        _dependence_figure(painter, result, shap, list(importance.index[:FEATURES_PLOTTED]), recipe),
        _interactions_figure(painter, result, strength),
        _pair_figure(painter, result, shap, first, second),
    ]


def _sample_of(count: int) -> Samples:
    return np.sort(np.random.default_rng(0).permutation(count)[:POINTS_PLOTTED])


def _importance_figure(painter: Painter, result: RegressionResult, importance: pd.Series) -> Element:
    with painter.sheet(0.9 + 0.19 * len(importance)) as sheet:
        ax = sheet.figure.add_subplot()
        ax.barh(importance.index[::-1], importance.to_numpy()[::-1], color=SERIES[1])
        ax.set(xlabel="mean |SHAP value|", ylim=(-0.6, len(importance) - 0.4))
    numbers = importance.rename_axis("feature").reset_index(name="mean_abs_shap")
    caption = "Feature importance: how far each feature moves the prediction on average."
    return figure(result.file_name("shap-importance"), caption, sheet.svg, numbers)


def _dependence_figure(
    painter: Painter, result: RegressionResult, shap: Explanation, features: list[str], recipe: AnalysisRecipe
) -> Element:
    chosen, numbers = _sample_of(len(shap.rows)), []
    limit = 1.05 * np.abs(shap.values[chosen]).max() or 1
    with painter.grid(len(features), 4, 1.9) as sheet:
        for ax, feature in zip(sheet.axes, features, strict=True):
            column = result.data.names.index(feature)
            x, y = result.data.features_of(shap.rows[chosen])[:, column], shap.values[chosen, column]
            draw_reference(ax)
            ax.scatter(x, y, s=4, color="#9b4a76", alpha=0.35, linewidths=0, rasterized=True)
            ax.set(xlabel=feature, ylabel="SHAP value", ylim=(-limit, limit))
            numbers.append(pd.DataFrame({"feature": feature, "value": x, "shap": y}))
    unit = "each session's SD" if recipe.scale_signals else "the recording"
    caption = f"Each point is one of {len(chosen):,} windows. Amplitudes are baseline-corrected, in units of {unit}."
    return figure(result.file_name("shap-dependence"), caption, sheet.svg, pd.concat(numbers))


def _interactions_figure(painter: Painter, result: RegressionResult, strength: Samples) -> Element:
    names = result.data.names
    with painter.sheet(2.2 + 0.22 * len(names)) as sheet:
        ax = sheet.figure.add_subplot(sheet.figure.add_gridspec(1, 3, width_ratios=(0.1, 2, 1))[1])
        cells = ax.pcolormesh(np.where(np.eye(len(names)), np.nan, strength), cmap="Purples", vmin=0)
        ax.set(ylim=(len(names), 0))
        ax.set_xticks(np.arange(len(names)) + 0.5, names, rotation=40, ha="right")
        ax.set_yticks(np.arange(len(names)) + 0.5, names)
        sheet.figure.colorbar(cells, label="mean |SHAP interaction value|")
    numbers = pd.DataFrame(strength, names, names).stack().rename_axis(["feature", "other"])
    caption = "Interactions between features. The main effects on the diagonal are left blank, as they would dominate."
    return figure(result.file_name("shap-interactions"), caption, sheet.svg, numbers.reset_index(name="mean_abs"))


def _pair_figure(painter: Painter, result: RegressionResult, shap: Explanation, first: int, second: int) -> Element:
    chosen, names = _sample_of(len(shap.interaction_rows)), result.data.names
    values, effect = result.data.features_of(shap.interaction_rows[chosen]), shap.interactions[chosen, first, second]
    with painter.grid(2, 2, 3.0) as sheet:
        for ax, (along, shade) in zip(sheet.axes, ((first, second), (second, first)), strict=True):
            low, high = np.percentile(values[:, shade], (2, 98))
            points = ax.scatter(values[:, along], effect, 6, values[:, shade], vmin=low, vmax=high, rasterized=True)
            ax.set(xlabel=names[along], ylabel="SHAP interaction value")
            sheet.figure.colorbar(points, label=names[shade])
    numbers = pd.DataFrame({names[first]: values[:, first], names[second]: values[:, second], "interaction": effect})
    caption = "The strongest interaction, plotted against each of its two features and coloured by the other."
    return figure(result.file_name("shap-pair"), caption, sheet.svg, numbers)
