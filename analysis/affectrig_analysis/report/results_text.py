"""The Results paragraphs in APA style, and the tables of all tests."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from affectrig.config.scoring import Contrasts
from affectrig.phrases import counted, listed
from affectrig_analysis.models.evaluation.inference import ALPHA
from affectrig_analysis.report import apa
from affectrig_analysis.report.document import Element, Heading, Paragraph, statistics_table, table
from affectrig_analysis.report.summary import decimals_of, plain_unit, term_in_words, with_levels
from affectrig_analysis.stats.comparison import Statistics
from affectrig_analysis.stats.effects.design import NO_LEVEL
from affectrig_analysis.stats.effects.study import StudyEffects
from affectrig_analysis.stats.effects.testing import TIME, VariableTests
from affectrig_analysis.stats.effects.variables import VISIT, DependentVariable

_TEST_COLUMNS = ["model", "term", "contrast", "estimate", "low", "high", "statistic", "df1", "df2", "epsilon", "p"]
_TEST_COLUMNS += ["p_adjusted", "effect_size", "effect_size_name", "participants"]


def results_section(effects: StudyEffects) -> list[Element]:
    """Write a paragraph on each dependent variable."""
    paragraphs = [
        Paragraph(" ".join(_sentences(variable, tests, rows, effects.planned)), is_apa=True)
        for variable, tests, rows in effects.tested()
    ]
    note = Paragraph(
        "p-values are corrected as the Methods describe. Confidence intervals are uncorrected.", quiet=True
    )
    return [Heading("Results text"), note, *paragraphs] if paragraphs else []


def tests_section(effects: StudyEffects, statistics: Statistics) -> list[Element]:
    blocks: list[Element] = []
    for variable, tests, rows in effects.tested():
        shown = table(rows[_TEST_COLUMNS].dropna(axis=1, how="all"), f"{variable.block}: {variable.title}")
        model = f"Mixed model: {model_formula(tests)}. " if tests.terms is not None else ""
        shown.note = f"{model}statistic is F for a term and t for a contrast. An ANOVA's p is corrected by epsilon."
        blocks.append(shown)
    reliability = statistics_table(statistics, "reliability", "Split-half reliability of each participant's mean")
    return [Heading("All tests"), *blocks, *reliability] if blocks or reliability else []


def model_formula(tests: VariableTests) -> str:
    fixed = " * ".join(factor.name for factor in tests.factors)
    return " + ".join([f"y ~ {fixed}", *(term.formula() for term in tests.terms or ())])


def _sentences(
    variable: DependentVariable, tests: VariableTests, rows: pd.DataFrame, planned: Contrasts
) -> Iterator[str]:
    leading = rows[rows["model"] == rows["model"].iloc[0]]
    terms = leading[(leading["contrast"] == "") & ~leading["term"].str.split(":").map(lambda names: TIME in names)]
    contrasts, first = with_levels(leading[leading["contrast"] != ""], tests), leading.iloc[0]
    unit, decimals = plain_unit(variable), decimals_of(contrasts)
    stimuli = f", {counted(first['stimuli'], 'stimulus', 'stimuli')}" if first["stimuli"] else ""
    sample = f"{first['participants']} participants{stimuli} and {first['trials']:,} trials"
    yield (
        f"For {variable.title} in the block '{variable.block}', the "
        f"{'mixed model' if first['model'] == 'mixed' else 'ANOVA'} included {sample}."
    )
    for row in contrasts[contrasts["contrast"].isin(list(planned))].itertuples():
        verdict = "was significant" if row.p_adjusted < ALPHA else "was not significant"
        yield f"The planned contrast '{row.contrast}' {verdict}, {_difference(row, unit, decimals)}."
    for row in terms.itertuples():
        is_found, is_interaction = row.p_adjusted < ALPHA, ":" in row.term
        if is_interaction and not is_found:
            continue
        effect = f"{term_in_words(row.term)} interaction" if is_interaction else f"effect of {row.term}"
        yield f"The {effect} was {'' if is_found else 'not '}significant, {_f_test(row)}."
        if is_found and row.term.count(":") < 2:
            yield _means(variable, row.term, tests)
            pairs = contrasts[(contrasts["term"] == row.term) & ~contrasts["contrast"].isin(list(planned))]
            yield from (_pair(pair, unit, decimals) for pair in pairs.itertuples())
    if len(others := terms[terms["term"].str.contains(":") & (terms["p_adjusted"] >= ALPHA)]):
        further = "other " if len(others) < terms["term"].str.contains(":").sum() else ""
        smallest = apa.p_value(math.floor(others["p_adjusted"].min() * 1000) / 1000).removeprefix("= ")
        yield f"No {further}interaction was significant (smallest p = {smallest})."
    yield from _over_time(rows)
    yield from tests.notes


def _over_time(rows: pd.DataFrame) -> Iterator[str]:
    timed = rows[rows["term"].str.split(":").map(lambda names: TIME in names and len(names) > 1)]
    for row in timed[timed["p_adjusted"] < ALPHA].itertuples():
        yield (
            f"In the ANOVA over time bins, the {term_in_words(str(row.term))} interaction was significant, "
            f"{_f_test(row)}."
        )
    if len(timed) and not (timed["p_adjusted"] < ALPHA).any():
        yield "In the ANOVA over time bins, no factor interacted significantly with time."


def _f_test(row: Any) -> str:
    epsilon = f", ε = {apa.fixed(row.epsilon).removeprefix('0')}" if row.epsilon < 0.995 else ""
    size = apa.fixed(row.effect_size).removeprefix("0")
    test = f"F({apa.degrees(row.df1)}, {apa.degrees(row.df2)}) = {apa.fixed(row.statistic)}"
    return f"{test}, p {apa.p_value(row.p_adjusted)}{epsilon}, ηp² = {size}"


def _difference(row: Any, unit: str, decimals: int) -> str:
    estimate, low, high = (apa.fixed(v, decimals) for v in (row.estimate, row.low, row.high))
    test = f"t({apa.degrees(row.df2)}) = {apa.fixed(row.statistic)}, p {apa.p_value(row.p_adjusted)}"
    size = f"{row.effect_size_name.split()[0]} = {apa.fixed(row.effect_size)}"
    return f"b = {f'{estimate} {unit}'.strip()}, 95% CI [{low}, {high}], {test}, {size}"


def _pair(row: Any, unit: str, decimals: int) -> str:
    first, second = (f"visit {level}" if row.term == VISIT else level for level in (row.first, row.second))
    if row.p_adjusted >= ALPHA:
        return f"Values did not differ significantly between {first} and {second}, {_difference(row, unit, decimals)}."
    return (
        f"Values were {'higher' if row.estimate > 0 else 'lower'} for {first} than for {second}, "
        f"{_difference(row, unit, decimals)}."
    )


def _means(variable: DependentVariable, term: str, tests: VariableTests) -> str:
    """The mean and SD of the participants' means at each level, or in each cell of an interaction."""
    columns = [column for factor in tests.factors if factor.name in term.split(":") for column in factor.columns]
    names = [name for name, column in variable.factors.items() if column in columns]
    rows = variable.rows.replace({name: {"": NO_LEVEL} for name in names})
    rows = rows.assign(**{VISIT: "visit " + rows[VISIT]})
    means = rows.groupby([*names, "participant"])["value"].mean().groupby(level=names).agg(["mean", "std"])
    decimals = apa.decimals_for(means["std"].max())
    parts = [
        f"{'/'.join(np.atleast_1d(level))} (M = {apa.fixed(mean, decimals)}, "
        + ("n = 1)" if np.isnan(sd) else f"SD = {apa.fixed(sd, decimals)})")
        for level, mean, sd in means.itertuples()
    ]
    return f"The means were as follows: {listed(parts)}."
