"""The report's section on how well the classes of one block were decoded."""

import numpy as np
import pandas as pd

from affectrig.phrases import listed
from affectrig_analysis.models.classification.analysis import VOTE, ClassificationResult
from affectrig_analysis.models.classification.scores import ROC_GRID, CVScores
from affectrig_analysis.models.evaluation.splitters import HELD_OUT_WORDS
from affectrig_analysis.report.document import (
    Element,
    Heading,
    Paragraph,
    data_file,
    estimate,
    figure,
    inputs_in_words,
    statistics_table,
    table,
)
from affectrig_analysis.report.painter import GREY, SERIES, Painter, draw_participants, draw_reference
from affectrig_analysis.stats.comparison import Statistics, roc_schemes

_HOW_TO_READ = (
    "The table gives the mean balanced accuracy over participants, with an approximate 95% confidence interval (CI), "
    "by what was held out in cross-validation. Chance is {chance:.2f}. Each p tests the value in its cell against "
    "chance, and the CI beside it also allows for the sampling of stimuli. A CI without a p reflects only the spread "
    "over participants, and is not evidence of an effect. Additional feature sets have a p only in the first column, "
    "and left_out.csv explains any other missing p."
)
_PUBLISHED_SPLIT = (
    " The split of Sun et al. (2020) has no p. It holds out one stimulus but trains on every participant, so it shows "
    "how well a model does for people it has already seen, and it can profit from their traits and response habits."
)


def classification_section(painter: Painter, result: ClassificationResult, statistics: Statistics) -> list[Element]:
    labelled, name = result.labelled, result.labelled.file_name("classes")
    primary, chance = result.main_scores(result.primary), 1 / len(labelled.classes)
    colours = {_title(scores): SERIES[place % len(SERIES)] for place, scores in enumerate(primary)}
    blocks: list[Element] = [
        Heading(f"Decoding {labelled.target}: {labelled.block}"),
        Paragraph(_in_words(result, primary, chance)),
        table(_overview(result, chance)),
        Paragraph(_HOW_TO_READ.format(chance=chance) + (_PUBLISHED_SPLIT if "paper" in result.folds else ""), True),
        _accuracy_figure(painter, name, result, colours, chance),
    ]
    if (gains := statistics.get(f"{name}-fusion")) is not None:
        shown = gains[gains["held_out"] == result.primary].drop(columns="held_out")
        blocks += [Heading("Gain of each fusion over its parts", 3), table(shown, file=f"tables/{name}-fusion.csv")]
    trials = labelled.trials.assign(stimulus=labelled.trials["stimulus_id"]).drop(columns="stimulus_id")
    predictions = (trials.assign(**_keys(s), predicted=result.predicted_classes(s)) for s in result.cv_scores)
    return [
        *blocks,
        Heading("ROC curves and confusion matrices", 3),
        _roc_figure(painter, name, result, colours),
        *statistics_table(statistics, f"{name}-areas", "Areas under the curves, with standard errors"),
        _confusion_figure(painter, name, result, primary),
        data_file(f"{name}-predictions", pd.concat(predictions)),
    ]


def _title(scores: CVScores) -> str:
    signals = inputs_in_words(scores.name.inputs)
    return f"{signals} (vote)" if scores.name.model.endswith(VOTE) else signals


def _keys(scores: CVScores) -> dict[str, str]:
    return {key: getattr(scores.name, key) for key in ("inputs", "features", "model", "held_out")}


def _in_words(result: ClassificationResult, primary: list[CVScores], chance: float) -> str:
    trials, counts = result.labelled.trials, result.labelled.trials["class"].value_counts().sort_index()
    text = (
        f"The classes were {result.labelled.rule}. There were {listed([f'{n} {name}' for name, n in counts.items()])} "
        f"trials from {trials['participant'].nunique()} participants. With {HELD_OUT_WORDS[result.primary]} held out, "
        f"the balanced accuracy of the model '{primary[0].name.model}' was: "
        f"{'; '.join(_accuracy_in_words(trials, scores, chance) for scores in primary)}."
    )
    if result.why_no_p:
        text += f" Note that {result.why_no_p}."
    controls = [inputs_in_words(scores.name.inputs) for scores in primary if scores.name.inputs in ("emg", "face")]
    if controls and any(scores.name.inputs in ("eeg", "fnirs") for scores in primary):
        text += f" If {' or '.join(controls)} alone does as well, frontal sensors may merely reflect facial movement."
    return text


def _accuracy_in_words(trials: pd.DataFrame, scores: CVScores, chance: float) -> str:
    row = scores.metric("balanced_accuracy")
    text = f"{_title(scores)} {estimate(row, chance)}"
    if scores.confusion.sum() < len(trials) or row["participants"] < trials["participant"].nunique():
        scored = np.isfinite(scores.by_participant["balanced_accuracy"])[pd.factorize(trials["participant"])[0]]
        text += f" (over {np.sum(scored & (scores.predicted >= 0))} trials of {row['participants']} participants)"
    return text


def _overview(result: ClassificationResult, chance: float) -> pd.DataFrame:
    rows: dict[tuple[str, str, str], dict[str, str]] = {}
    for scores in result.cv_scores:
        name = scores.name
        keys = {"inputs": inputs_in_words(name.inputs), "features": name.features.replace("+", " + ")}
        row = rows.setdefault((name.inputs, name.features, name.model), keys | {"model": name.model})
        row[HELD_OUT_WORDS[name.held_out]] = estimate(scores.metric("balanced_accuracy"), chance)
    return pd.DataFrame(rows.values())


def _accuracy_figure(
    painter: Painter, name: str, result: ClassificationResult, colours: dict[str, str], chance: float
) -> Element:
    participants = result.labelled.trials["participant"].unique()
    shown = [held_out for held_out in result.folds if held_out != "stimulus" or len(result.folds) < 4]
    with painter.grid(len(shown), 3, 3.3) as sheet:
        for ax, held_out in zip(sheet.axes, shown, strict=True):
            main = result.main_scores(held_out)
            values = pd.DataFrame({_title(s): s.by_participant["balanced_accuracy"] for s in main}, participants)
            rows = [scores.metric("balanced_accuracy") for scores in main]
            draw_participants(ax, values, [colours[title] for title in values], [(r["low"], r["high"]) for r in rows])
            draw_reference(ax, chance)
            ax.set(title=f"{HELD_OUT_WORDS[held_out]} held out", ylabel="balanced accuracy", ylim=(-0.02, 1.02))
    numbers = pd.concat(
        pd.DataFrame({"participant": participants} | _keys(scores) | {"metric": metric, "value": values})
        for scores in result.cv_scores
        for metric, values in scores.by_participant.items()
    )
    caption = (
        "Grey lines show each participant. Coloured points show the mean with its approximate 95% CI. The dotted line "
        "marks chance."
    )
    return figure(f"{name}-participants", caption, sheet.svg, numbers)


def _roc_figure(painter: Painter, name: str, result: ClassificationResult, colours: dict[str, str]) -> Element:
    shown, curves = roc_schemes(result), []
    with painter.grid(len(shown), 2, 4.8) as sheet:
        for ax, held_out in zip(sheet.axes, shown, strict=True):
            for scores in result.main_scores(held_out):
                curve, label = np.nanmean(scores.curves, axis=0), f"{_title(scores)}: {estimate(scores.metric('auc'))}"
                ax.plot([0, *ROC_GRID], [0, *curve], color=colours[_title(scores)], linewidth=1.6, label=label)
                keys = {"held_out": held_out, "inputs": scores.name.inputs, "model": scores.name.model}
                curves.append(pd.DataFrame(keys | {"false_positive_rate": ROC_GRID, "true_positive_rate": curve}))
            ax.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, linestyle=":")
            title = f"{HELD_OUT_WORDS[held_out]} held out"
            ax.set(title=title, xlabel="false positive rate", ylabel="true positive rate")
            ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=2, fontsize=8)
    caption = "The mean of the participants' ROC curves. The legend gives the area with its approximate 95% CI."
    if len(result.labelled.classes) > 2:
        caption += " Each class is compared with all the others (one against the rest)."
    return figure(f"{name}-roc", caption, sheet.svg, pd.concat(curves))


def _confusion_figure(painter: Painter, name: str, result: ClassificationResult, primary: list[CVScores]) -> Element:
    classes, numbers = result.labelled.classes, []
    places = np.arange(len(classes)) + 0.5
    with painter.grid(len(primary), 5 if len(classes) < 4 else 3, 1.5 + 0.35 * len(classes)) as sheet:
        for ax, scores in zip(sheet.axes, primary, strict=True):
            shares = scores.confusion / scores.confusion.sum(axis=1, keepdims=True).clip(1)
            ax.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1)
            for (row, column), count in np.ndenumerate(scores.confusion):
                colour = "white" if shares[row, column] > 0.55 else "black"
                ax.text(column + 0.5, row + 0.5, count, ha="center", va="center", color=colour)
            ax.set(title=_title(scores), xlabel="predicted", ylim=(len(classes), 0))
            ax.set_xticks(places, classes, rotation=40 if len(classes) > 2 else 0)
            ax.set_yticks(places, classes if ax.get_subplotspec().is_first_col() else [""] * len(classes))
            cells = pd.DataFrame(scores.confusion, classes, classes).stack().rename_axis(["true", "predicted"])
            numbers.append(cells.reset_index(name="trials").assign(inputs=scores.name.inputs, model=scores.name.model))
    caption = f"Numbers of trials by true class (rows), with {HELD_OUT_WORDS[result.primary]} held out."
    return figure(f"{name}-confusions", caption, sheet.svg, pd.concat(numbers))
