"""Parametric tests over participants, and the tables that compare models.

The ANOVA and t-tests give the same numbers as pingouin, which the tests check. They are computed here because pingouin
takes thirty times as long and has no pairwise tests with a pooled error.
"""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from affectrig.data.recording import Samples
from affectrig_analysis.features.trials import Row
from affectrig_analysis.models.classification.analysis import ClassificationResult
from affectrig_analysis.models.evaluation.inference import WIDENING, fisher_z
from affectrig_analysis.models.recipes import AnalysisRecipe
from affectrig_analysis.models.regression.analysis import RegressionResult
from affectrig_analysis.models.regression.scores import BASELINE

Statistics = dict[str, pd.DataFrame]
"""Tables by their file names in results/tables/, without the extension."""
TEST_COLUMNS = ("test", "of", "statistic", "df", "df2", "p", "effect", "participants")


def against_zero(name: str, values: Samples) -> list[Row]:
    """Return the row of a one-sample t-test with Cohen's d, or no row if there are fewer than two values."""
    values = values[np.isfinite(values)]
    return [_t_row("t against 0", name, values, values.var(ddof=1), len(values) - 1, 1)] if len(values) > 1 else []


def compare(values: pd.DataFrame, assume_sphericity: bool = False) -> list[Row]:
    """Compare the columns by a repeated-measures ANOVA and Bonferroni-corrected paired t-tests.

    The effect sizes are partial eta squared and Cohen's d. If sphericity is assumed, the t-tests use the ANOVA's
    pooled error. Otherwise each uses its own, and the ANOVA has the Greenhouse–Geisser correction.
    """
    table = values.dropna().to_numpy(float)
    participants, levels = table.shape
    if participants < 2 or levels < 2:
        return []
    errors = table - table.mean(axis=0) - table.mean(axis=1, keepdims=True) + table.mean()
    between, within = participants * levels * table.mean(axis=0).var(), np.sum(errors**2)
    if within < 1e-18:
        return []
    df = np.array([levels - 1, (levels - 1) * (participants - 1)])
    statistic = between / df[0] / (within / df[1])
    epsilon = 1.0 if assume_sphericity else within**2 / ((levels - 1) * np.sum((errors.T @ errors) ** 2))
    numbers = (statistic, *(df * epsilon), stats.f.sf(statistic, *(df * epsilon)), between / (between + within))
    rows = [dict(zip(TEST_COLUMNS, ("ANOVA", ", ".join(values.columns), *numbers, participants), strict=True))]
    pairs = list(combinations(range(levels), 2))
    for first, second in pairs:
        differences, name = table[:, first] - table[:, second], f"{values.columns[first]} − {values.columns[second]}"
        error = (2 * within / df[1], df[1]) if assume_sphericity else (differences.var(ddof=1), participants - 1)
        rows.append(_t_row("paired t, Bonferroni", name, differences, error[0], int(error[1]), len(pairs)))
    return rows


def _t_row(test: str, name: str, values: Samples, variance: float, df: int, tests: int) -> Row:
    effect = values.mean() / np.sqrt(variance) if variance > 1e-18 else np.nan
    statistic = effect * np.sqrt(len(values))
    p = np.minimum(tests * 2 * stats.t.sf(abs(statistic), df), 1.0)
    return dict(zip(TEST_COLUMNS, (test, name, statistic, df, None, p, effect, len(values)), strict=True))


def regression_statistics(result: RegressionResult, recipe: AnalysisRecipe) -> Statistics:
    """Compare the regression models: by ANOVA on the same clips, and by the permutation tests on new clips."""
    scores, tests = result.by_participant, []
    scores = scores[(scores["held_out"] == "participant") & (scores["model"] != BASELINE)]
    for metric in ("r", "mse"):
        chosen, rows = scores[scores["metric"] == metric], []
        values = chosen.pivot(index="participant", columns="model", values="value")[chosen["model"].unique()]
        if metric == "r" and recipe.test_r_against_zero:
            rows = [row for model in values for row in against_zero(model, values[model].to_numpy())]
        tests += [{"metric": metric} | row for row in rows]
        if metric == "r" and recipe.compare_fisher_z:
            metric, values = "Fisher z of r", values.apply(fisher_z)
        tests += [{"metric": metric} | row for row in compare(values, recipe.assume_sphericity)]
    tables = {"tests": pd.DataFrame(tests, columns=["metric", *TEST_COLUMNS])}
    tables["differences"] = pd.DataFrame(result.differences)
    return {result.file_name(content): table for content, table in tables.items() if len(table)}


def classification_statistics(result: ClassificationResult) -> Statistics:
    """Return the ROC areas of the main feature sets, and the gain of each fusion over its parts."""
    name, areas = result.labelled.file_name("classes"), []
    for held_out in roc_schemes(result):
        for scores in result.main_scores(held_out):
            row, error = scores.metric("auc"), WIDENING * stats.sem(scores.by_participant["auc"], nan_policy="omit")
            keys = {"held_out": held_out, "inputs": scores.name.inputs, "model": scores.name.model}
            areas.append(keys | {"auc": row["value"], "standard_error": error, "low": row["low"], "high": row["high"]})
    tables = {f"{name}-areas": pd.DataFrame(areas)}
    if result.fusion_gains:
        tables[f"{name}-fusion"] = pd.DataFrame(result.fusion_gains).astype({"p": float})
    return tables


def roc_schemes(result: ClassificationResult) -> list[str]:
    """Return the schemes whose ROC curves are reported: the primary one, and that of Sun et al. (2020)."""
    return [held_out for held_out in result.folds if held_out in (result.primary, "paper")]
