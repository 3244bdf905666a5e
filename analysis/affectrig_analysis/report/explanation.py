"""The four SHAP views of a forest."""

import numpy as np
import pandas as pd

from affectrig.data.recording import Samples
from affectrig_analysis.models.regression.analysis import Dynamics
from affectrig_analysis.models.regression.models import Explanation
from affectrig_analysis.report.document import Block, Heading, Paragraph, figure, listed, number
from affectrig_analysis.report.painter import GREY, SERIES, Painter
from affectrig_analysis.report.regression import name_of

POINTS_PLOTTED = 2000
FEATURES_PLOTTED = 12


def explanation_part(painter: Painter, result: Dynamics) -> list[Block]:
    shap, names = result.explanation, result.rows.names
    assert shap
    importance = pd.Series(np.abs(shap.values).mean(axis=0), names).sort_values(ascending=False, kind="stable")
    strength = np.abs(shap.interactions).mean(axis=0)
    first, second = np.unravel_index(np.triu(strength, 1).argmax(), strength.shape)
    pair = sorted((int(first), int(second)), key=lambda feature: -importance[names[feature]])
    leading = [f"{name} ({number(value)})" for name, value in importance.head(3).items()]
    whose = "the best fold's forest" if result.name.recipe == "paper" else "the forest that held its participant out"
    return [
        Heading("What the forest goes by", 3),
        Paragraph(
            f"By mean absolute SHAP value, in points of the rating scale, the leading features were {listed(leading)}. "
            f"The strongest interaction was between {names[pair[0]]} and {names[pair[1]]}. Each window is explained by "
            f"{whose}. SHAP describes the model: it means little unless the model predicts."
        ),
        _importance(painter, result, importance),
        _dependence(painter, result, shap, list(importance.index[:FEATURES_PLOTTED])),
        _interactions(painter, result, strength),
        _pair(painter, result, shap, *pair),
    ]


def _some(count: int) -> Samples:
    return np.sort(np.random.default_rng(0).permutation(count)[:POINTS_PLOTTED])


def _importance(painter: Painter, result: Dynamics, importance: pd.Series) -> Block:
    with painter.sheet(0.9 + 0.19 * len(importance)) as sheet:
        ax = sheet.figure.add_subplot()
        ax.barh(importance.index[::-1], importance.to_numpy()[::-1], color=SERIES[1])
        ax.set(xlabel="mean |SHAP value|", ylim=(-0.6, len(importance) - 0.4))
    numbers = importance.rename_axis("feature").reset_index(name="mean_abs_shap")
    return figure(name_of(result, "shap-importance"), "How far each feature moves the prediction.", sheet.svg, numbers)


def _dependence(painter: Painter, result: Dynamics, shap: Explanation, features: list[str]) -> Block:
    chosen, numbers = _some(len(shap.rows)), []
    reach = 1.05 * np.abs(shap.values[chosen]).max() or 1
    with painter.grid(len(features), 4, 1.9) as sheet:
        for ax, feature in zip(sheet.axes, features, strict=True):
            column = result.rows.names.index(feature)
            x, y = result.rows.features_of(shap.rows[chosen])[:, column], shap.values[chosen, column]
            ax.axhline(0, color=GREY, linewidth=0.6, linestyle=":")
            ax.scatter(x, y, s=4, color="#9b4a76", alpha=0.35, linewidths=0, rasterized=True)
            ax.set(xlabel=feature, ylabel="SHAP value", ylim=(-reach, reach))
            numbers.append(pd.DataFrame({"feature": feature, "value": x, "shap": y}))
    unit = "as recorded" if result.name.recipe == "paper" else "in units of each person's own spread"
    caption = f"Each point is one of {len(chosen):,} windows. Amplitudes are above the baseline, {unit}."
    return figure(name_of(result, "shap-dependence"), caption, sheet.svg, pd.concat(numbers))


def _interactions(painter: Painter, result: Dynamics, strength: Samples) -> Block:
    names = result.rows.names
    with painter.sheet(2.2 + 0.22 * len(names)) as sheet:
        ax = sheet.figure.add_subplot(sheet.figure.add_gridspec(1, 3, width_ratios=(0.1, 2, 1))[1])
        cells = ax.pcolormesh(np.where(np.eye(len(names)), np.nan, strength), cmap="Purples", vmin=0)
        ax.set(ylim=(len(names), 0))
        ax.set_xticks(np.arange(len(names)) + 0.5, names, rotation=40, ha="right")
        ax.set_yticks(np.arange(len(names)) + 0.5, names)
        sheet.figure.colorbar(cells, label="mean |SHAP interaction value|")
    numbers = pd.DataFrame(strength, names, names).stack().rename_axis(["feature", "other"])
    caption = "Interactions. The diagonal, each feature's own effect, is left blank so that they show."
    return figure(name_of(result, "shap-interactions"), caption, sheet.svg, numbers.reset_index(name="mean_abs"))


def _pair(painter: Painter, result: Dynamics, shap: Explanation, first: int, second: int) -> Block:
    chosen, names = _some(len(shap.paired)), result.rows.names
    values, effect = result.rows.features_of(shap.paired[chosen]), shap.interactions[chosen, first, second]
    with painter.grid(2, 2, 3.0) as sheet:
        for ax, (along, shade) in zip(sheet.axes, ((first, second), (second, first)), strict=True):
            low, high = np.percentile(values[:, shade], (2, 98))
            points = ax.scatter(values[:, along], effect, 6, values[:, shade], vmin=low, vmax=high, rasterized=True)
            ax.set(xlabel=names[along], ylabel="SHAP interaction value")
            sheet.figure.colorbar(points, label=names[shade])
    numbers = pd.DataFrame({names[first]: values[:, first], names[second]: values[:, second], "interaction": effect})
    return figure(name_of(result, "shap-pair"), "The strongest pair, seen from either feature.", sheet.svg, numbers)
