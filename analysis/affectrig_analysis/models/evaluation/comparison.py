"""Tests over participants, each of whom gives one value for each model or condition."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from affectrig.data.recording import Samples
from affectrig_analysis.features.trials import Row

TEST_COLUMNS = ("test", "of", "statistic", "df", "df2", "p", "effect", "participants")


def against_zero(name: str, values: Samples) -> list[Row]:
    """The effect is Cohen's d."""
    values = values[np.isfinite(values)]
    return [_t_row("t against 0", name, values, values.var(ddof=1), len(values) - 1, 1)] if len(values) > 1 else []


def compare(values: pd.DataFrame, assume_sphericity: bool = False) -> list[Row]:
    """A repeated-measures ANOVA over the columns, whose effect is partial eta squared, and Bonferroni pairs.

    With sphericity, the pairs share the ANOVA's error. Without, each has its own, and the degrees of freedom are
    Greenhouse and Geisser's.
    """
    table = values.dropna().to_numpy(float)
    people, levels = table.shape
    if people < 2 or levels < 2:
        return []
    errors = table - table.mean(axis=0) - table.mean(axis=1, keepdims=True) + table.mean()
    between, within = people * levels * table.mean(axis=0).var(), np.sum(errors**2)
    if within < 1e-18:
        return []
    df = np.array([levels - 1, (levels - 1) * (people - 1)])
    statistic = between / df[0] / (within / df[1])
    epsilon = 1.0 if assume_sphericity else within**2 / ((levels - 1) * np.sum((errors.T @ errors) ** 2))
    numbers = (statistic, *(df * epsilon), stats.f.sf(statistic, *(df * epsilon)), between / (between + within))
    rows = [dict(zip(TEST_COLUMNS, ("ANOVA", ", ".join(values.columns), *numbers, people), strict=True))]
    pairs = list(combinations(range(levels), 2))
    for first, second in pairs:
        differences, name = table[:, first] - table[:, second], f"{values.columns[first]} − {values.columns[second]}"
        error = (2 * within / df[1], df[1]) if assume_sphericity else (differences.var(ddof=1), people - 1)
        rows.append(_t_row("paired t, Bonferroni", name, differences, error[0], int(error[1]), len(pairs)))
    return rows


def _t_row(test: str, name: str, values: Samples, variance: float, df: int, tests: int) -> Row:
    effect = values.mean() / np.sqrt(variance) if variance > 1e-18 else np.nan
    statistic = effect * np.sqrt(len(values))
    p = np.minimum(tests * 2 * stats.t.sf(abs(statistic), df), 1.0)
    return dict(zip(TEST_COLUMNS, (test, name, statistic, df, None, p, effect, len(values)), strict=True))


def fisher_z(r: Samples) -> Samples:
    return np.asarray(np.arctanh(np.clip(r, -0.9999, 0.9999)))
