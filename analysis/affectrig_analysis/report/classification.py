"""How well a block's classes were decoded."""

import numpy as np
import pandas as pd
from scipy import stats

from affectrig_analysis.models.classification.analysis import VOTE, Decoded
from affectrig_analysis.models.classification.scores import CVScores
from affectrig_analysis.models.evaluation.class_scores import ROC_GRID
from affectrig_analysis.models.evaluation.folds import HELD_OUT_WORDS
from affectrig_analysis.models.evaluation.inference import WIDENING
from affectrig_analysis.report.document import (
    Block,
    Heading,
    Paragraph,
    data_file,
    estimate,
    figure,
    file_name,
    listed,
    saved_table,
    table,
)
from affectrig_analysis.report.painter import GREY, SERIES, Painter, draw_people

_WORDS = {"eeg": "EEG", "fnirs": "fNIRS", "emg": "EMG", "eda": "skin conductance", "ecg": "heart rate"}
_WHY_THEY_DIFFER = (
    "The paper's split holds out one stimulus but trains on every person, so it tells how well a model does for people "
    "whom it already knows, and can profit from their individual traits and habits of answering."
)


def inputs_in_words(inputs: str) -> str:
    return " + ".join(_WORDS.get(part, part) for part in inputs.split("+"))


def _title(one: CVScores) -> str:
    return inputs_in_words(one.name.inputs) + " (vote)" * one.name.model.endswith(VOTE)


def classes_part(painter: Painter, result: Decoded) -> list[Block]:
    labelled, first_model = result.labelled, result.judged[0].name.model
    name = file_name("classes", labelled.block, labelled.target)
    main = [one for one in result.judged if one.is_main and one.name.model.removesuffix(VOTE) == first_model]
    main.sort(key=lambda one: (one.name.inputs.count("+"), one.name.model.endswith(VOTE)))
    headline = [one for one in main if one.name.held_out == result.headline]
    colours = {_title(one): SERIES[place % len(SERIES)] for place, one in enumerate(headline)}
    blocks: list[Block] = [
        Heading(f"Decoding {labelled.target}: {labelled.block}"),
        Paragraph(_in_words(result, headline)),
        table(_overview(result)),
        Paragraph(_how_to_read(result), quiet=True),
        _accuracies(painter, name, result, main, colours),
    ]
    if result.paired:
        paired = pd.DataFrame(result.paired).astype({"p": float})
        blocks += [
            Heading("Fusion against each signal", 3),
            table(
                paired[paired["held_out"] == result.headline].drop(columns="held_out"), file=f"tables/{name}-fusion.csv"
            ),
        ]
        blocks += [data_file(f"{name}-fusion", paired)]
    trials = labelled.trials.assign(stimulus=labelled.trials["stimulus_id"]).drop(columns="stimulus_id")
    predictions = (
        trials.assign(**{key: getattr(one.name, key) for key in ("inputs", "features", "model", "held_out")}).assign(
            predicted=np.array([*labelled.classes, ""])[one.predicted]
        )
        for one in result.judged
    )
    return [
        *blocks,
        Heading("ROC curves and confusions", 3),
        *_roc(painter, name, result, main, colours),
        _confusions(painter, name, result, headline),
        data_file(f"{name}-predictions", pd.concat(predictions)),
    ]


def _in_words(result: Decoded, headline: list[CVScores]) -> str:
    trials, counts = result.labelled.trials, result.labelled.trials["class"].value_counts().sort_index()
    each = [_accuracy_in_words(result, judged) for judged in headline]
    comparison = [inputs_in_words(one.name.inputs) for one in headline if one.name.inputs in ("emg", "face")]
    has_brain = any(one.name.inputs in ("eeg", "fnirs") for one in headline)
    return (
        f"The classes are {result.labelled.rule}: {listed([f'{n} {name}' for name, n in counts.items()])} trials from "
        f"{trials['participant'].nunique()} participants. With "
        f"{HELD_OUT_WORDS[result.headline]} held out, the {headline[0].name.model}'s balanced accuracy was: "
        f"{'; '.join(each)}."
        + f" Note that {result.caution}." * bool(result.caution)
        + f" Where {' or '.join(comparison)} alone does as well, frontal sensors may merely have seen the face move."
        * (has_brain and bool(comparison))
    )


def _accuracy_in_words(result: Decoded, judged: CVScores) -> str:
    trials, row = result.labelled.trials, judged.summary[0]
    text = f"{_title(judged)} {estimate(row, 1 / len(result.labelled.classes))}"
    if judged.confused.sum() < len(trials) or row["participants"] < trials["participant"].nunique():
        scored = np.isfinite(judged.by_participant["balanced_accuracy"])[pd.factorize(trials["participant"])[0]]
        text += f" (over {np.sum(scored & (judged.predicted >= 0))} trials of {row['participants']} participants)"
    return text


def _how_to_read(result: Decoded) -> str:
    text = (
        "Balanced accuracy by what is held out: means over participants, with approximate 95% intervals. Chance is "
        f"{1 / len(result.labelled.classes):.2f}. Each p tests the number in its cell against chance, and that "
        "interval also allows for the luck of these stimuli. An interval with no p shows only the spread over "
        "participants, and is no evidence of an effect. The paper's split has no p, further features have one only "
        "in the first column, and left_out.csv has any other reason."
    )
    return f"{text} {_WHY_THEY_DIFFER}" if "paper" in result.folds else text


def _overview(result: Decoded) -> pd.DataFrame:
    rows: dict[tuple[str, str, str], dict[str, object]] = {}
    for one in result.judged:
        features = one.name.features.replace("+", " + ")
        keys = {"inputs": inputs_in_words(one.name.inputs), "features": features, "model": one.name.model}
        row = rows.setdefault((one.name.inputs, one.name.features, one.name.model), dict(keys))
        row[HELD_OUT_WORDS[one.name.held_out]] = estimate(one.summary[0], 1 / len(result.labelled.classes))
    return pd.DataFrame(rows.values())


def _accuracies(painter: Painter, name: str, result: Decoded, main: list[CVScores], colours: dict[str, str]) -> Block:
    people, numbers = result.labelled.trials["participant"].unique(), []
    shown = [held_out for held_out in result.folds if held_out != "stimulus" or len(result.folds) < 4]
    with painter.grid(len(shown), 3, 3.3) as sheet:
        for ax, held_out in zip(sheet.axes, shown, strict=True):
            own = [one for one in main if one.name.held_out == held_out]
            values = pd.DataFrame({_title(one): one.by_participant["balanced_accuracy"] for one in own}, people)
            ends = [(one.summary[0]["low"], one.summary[0]["high"]) for one in own]
            draw_people(ax, values, [colours[title] for title in values], ends)
            ax.axhline(1 / len(result.labelled.classes), color=GREY, linewidth=0.8, linestyle=":")
            title = HELD_OUT_WORDS[held_out] + " held out" * (held_out != "paper")
            ax.set(title=title, ylabel="balanced accuracy", ylim=(-0.02, 1.02))
    for one in result.judged:
        keys = {key: getattr(one.name, key) for key in ("inputs", "features", "model", "held_out")}
        numbers += [
            pd.DataFrame({"participant": people} | keys | {"metric": m, "value": v})
            for m, v in one.by_participant.items()
        ]
    caption = (
        "Grey is each participant. Colour is the mean, with its approximate 95% interval. The dotted line is chance."
    )
    return figure(f"{name}-participants", caption, sheet.svg, pd.concat(numbers))


def _roc(painter: Painter, name: str, result: Decoded, main: list[CVScores], colours: dict[str, str]) -> list[Block]:
    shown = list(dict.fromkeys([result.headline, *(["paper"] if "paper" in result.folds else [])]))
    curves, areas = [], []
    with painter.grid(len(shown), 2, 4.8) as sheet:
        for ax, held_out in zip(sheet.axes, shown, strict=True):
            for one in (one for one in main if one.name.held_out == held_out):
                row, curve = one.summary[2], np.nanmean(one.curves, axis=0)
                label = f"{_title(one)}: {estimate(row)}"
                ax.plot([0, *ROC_GRID], [0, *curve], color=colours[_title(one)], linewidth=1.6, label=label)
                keys = {"held_out": held_out, "inputs": one.name.inputs, "model": one.name.model}
                curves.append(pd.DataFrame(keys | {"false_positive_rate": ROC_GRID, "true_positive_rate": curve}))
                error = WIDENING * stats.sem(one.by_participant["auc"], nan_policy="omit")
                areas.append(
                    keys | {"auc": row["value"], "standard_error": error, "low": row["low"], "high": row["high"]}
                )
            ax.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, linestyle=":")
            title = HELD_OUT_WORDS[held_out] + " held out" * (held_out != "paper")
            ax.set(title=title, xlabel="false positive rate", ylabel="true positive rate")
            ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=2, fontsize=8)
    caption = "The mean of the participants' own curves, with its area and approximate 95% interval."
    caption += " Each class is taken against the rest." * (len(result.labelled.classes) > 2)
    return [
        figure(f"{name}-roc", caption, sheet.svg, pd.concat(curves)),
        *saved_table(f"{name}-areas", pd.DataFrame(areas), "Areas and their standard errors"),
    ]


def _confusions(painter: Painter, name: str, result: Decoded, headline: list[CVScores]) -> Block:
    classes, numbers = result.labelled.classes, []
    places = np.arange(len(classes)) + 0.5
    with painter.grid(len(headline), 5 if len(classes) < 4 else 3, 1.5 + 0.35 * len(classes)) as sheet:
        for ax, one in zip(sheet.axes, headline, strict=True):
            shares = one.confused / one.confused.sum(axis=1, keepdims=True).clip(1)
            ax.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1)
            for (row, column), count in np.ndenumerate(one.confused):
                colour = "white" if shares[row, column] > 0.55 else "black"
                ax.text(column + 0.5, row + 0.5, count, ha="center", va="center", color=colour)
            ax.set(title=_title(one), xlabel="predicted", ylim=(len(classes), 0))
            ax.set_xticks(places, classes, rotation=40 * (len(classes) > 2))
            ax.set_yticks(places, classes if ax.get_subplotspec().is_first_col() else [""] * len(classes))
            cells = pd.DataFrame(one.confused, classes, classes).stack().rename_axis(["true", "predicted"])
            numbers.append(cells.reset_index(name="trials").assign(inputs=one.name.inputs, model=one.name.model))
    caption = f"Trials by their true class (rows), with {HELD_OUT_WORDS[result.headline]} held out."
    return figure(f"{name}-confusions", caption, sheet.svg, pd.concat(numbers))
