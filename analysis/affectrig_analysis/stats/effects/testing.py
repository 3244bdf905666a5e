"""Tests each variable by a mixed model and an ANOVA, and builds effects.csv with the corrections for multiple tests."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy import stats

from affectrig.config.scoring import Contrasts
from affectrig.data.recording import Samples
from affectrig.phrases import first_few
from affectrig_analysis.features.trials import Row
from affectrig_analysis.stats.effects.anova import Anova, t_columns
from affectrig_analysis.stats.effects.contrasts import Contrast, contrasts_of
from affectrig_analysis.stats.effects.design import (
    Design,
    Factor,
    UntestableError,
    cell_weights,
    count_cells,
    design_of,
)
from affectrig_analysis.stats.effects.mixed import MixedModel, RandomTerm, fit_mixed_model
from affectrig_analysis.stats.effects.variables import VISIT, DependentVariable

COLUMNS = ["block", "measure", "model", "term", "contrast", "estimate", "low", "high", "statistic", "df1", "df2", "p"]
COLUMNS += ["p_adjusted", "effect_size", "effect_size_name", "participants", "stimuli", "trials", "se", "epsilon"]
COLUMNS += ["effect_size_low", "effect_size_high"]
TIME, MOST_TIME_BINS = "time", 24


@dataclass(frozen=True)
class VariableTests:
    """All tests of one variable."""

    rows: list[Row] = field(default_factory=list)
    factors: tuple[Factor, ...] = ()
    terms: list[RandomTerm] | None = None
    """The random terms of its mixed model, or None if it has none."""
    was_simplified: bool = False
    has_stimuli: bool = False
    """Whether the stimuli were a random effect, before any variance of zero was dropped."""
    notes: list[str] = field(default_factory=list)
    """Sentences on what could not be tested, and on what limits the tests."""
    has_equal_means: bool = False
    """Whether the terms that lie wholly between participants were left out, since standardising has made them zero."""


def run_tests(job: tuple[DependentVariable, pd.DataFrame], planned: Contrasts) -> VariableTests:
    """Test one variable. The table has its time bins, with the columns of the variable's rows and `time`."""
    variable, bins = job
    try:
        design = design_of(variable)
    except UntestableError as error:
        return VariableTests(notes=[str(error)])
    if not design:
        return VariableTests()
    tests = VariableTests(
        [],
        design.factors,
        has_stimuli=design.has_stimuli,
        notes=list(design.notes),
        has_equal_means=design.has_equal_means,
    )
    contrasts = [each for each in contrasts_of(design.factors, planned) if design.can_test(each.weights)]
    try:
        model = fit_mixed_model(design)
        tests = replace(
            tests, rows=_mixed_rows(design, model, contrasts), terms=model.terms, was_simplified=model.was_simplified
        )
    except UntestableError as error:
        tests.notes.append(str(error))
    try:
        tests.rows.extend(rows := _anova_rows(design, contrasts, bins))
        done = {row["term"] for row in rows if not row["contrast"]}
        if lacking := [name for term in design.terms if (name := str(_of_term(term)["term"])) not in done]:
            tests.notes.append(
                f"The ANOVA cannot test {first_few(lacking, 4)}, where participants do not differ at all."
            )
    except UntestableError as error:
        tests.notes.append(str(error))
    for row in tests.rows:
        row.update(block=variable.block, measure=variable.name)
    return tests


def effects_table(variables: list[DependentVariable], tests: list[VariableTests]) -> pd.DataFrame:
    """Join the rows, and adjust p.

    Holm's correction is made within each variable and model, for three kinds of family: the terms, the pairs of one
    factor, and the planned contrasts. A pair's p is at least its factor's, since a pair of a factor with two levels
    would otherwise escape all correction. For the automatic features, each resulting p is then also corrected for the
    false discovery rate over the block's features.
    """
    rows = [row | {"role": variable.role} for variable, each in zip(variables, tests, strict=True) for row in each.rows]
    table = pd.DataFrame(rows, columns=[*COLUMNS, "family", "role"])
    table["p_adjusted"] = table.groupby(["block", "measure", "model", "family"])["p"].transform(holm).astype(float)
    is_pair, keys = (table["contrast"] != "") & (table["family"] != "planned"), ["block", "measure", "model", "term"]
    of_term = table["p_adjusted"].where(table["contrast"] == "").groupby([table[key] for key in keys]).transform("max")
    table.loc[is_pair, "p_adjusted"] = np.fmax(table["p_adjusted"], of_term)
    features = table[table["role"] == "feature"].groupby(["block", "model", "term", "contrast"])["p_adjusted"]
    table.loc[table["role"] == "feature", "p_adjusted"] = features.transform(stats.false_discovery_control)
    numbers = dict.fromkeys(COLUMNS[5:], float) | dict.fromkeys(["participants", "stimuli", "trials"], int)
    return table[COLUMNS].astype(numbers | {"effect_size_name": str})


def holm(p: Samples) -> Samples:
    order, adjusted = np.argsort(p := np.asarray(p, float)), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)


def _mixed_rows(design: Design, model: MixedModel, contrasts: list[Contrast]) -> list[Row]:
    rows = []
    for term in design.terms:
        weights = {factor.name: _coding(design, factor) for factor in term}
        statistic, df1, df2, p = model.fit.f_test(cell_weights(design.factors, weights))
        size = {"effect_size": statistic * df1 / (statistic * df1 + df2), "effect_size_name": "partial eta squared"}
        rows.append(_of_term(term) | {"statistic": statistic, "df1": df1, "df2": df2, "p": p} | size)
    for contrast in contrasts:
        row = t_columns(*model.fit.t_test(cell_weights(design.factors, contrast.weights)[0]))
        sizes = {
            f"effect_size{end}": row[name] / model.total_sd
            for end, name in (("", "estimate"), ("_low", "low"), ("_high", "high"))
        }
        rows.append(_of_contrast(contrast) | row | sizes | {"effect_size_name": "d (total SD)"})
    counts = _counts(design.rows)
    return [row | counts | {"model": "mixed"} for row in rows]


def _coding(design: Design, factor: Factor) -> Samples:
    """A factor's contrasts as lmerTest takes them. The choice affects Satterthwaite's df a little, but not F."""
    identity = np.eye(len(factor.levels))
    if len(design.factors) > 1:
        return np.asarray(identity[1:] - identity[0])
    # A single factor gets sequential contrasts of its sum-coded columns.
    columns = np.column_stack([np.ones(len(identity)), (identity[:-1] - identity[-1]).T])
    root = np.linalg.cholesky(columns.T * np.bincount(design.cells([factor])) @ columns).T
    return np.asarray(root / root.diagonal()[:, None] @ np.linalg.inv(columns))[1:]


def _anova_rows(design: Design, contrasts: list[Contrast], bins: pd.DataFrame) -> list[Row]:
    anova = Anova.of(design)
    tested = [(_of_term(term), anova.f_test(term)) for term in design.terms]
    tested += [(_of_contrast(contrast), anova.t_test(contrast.weights)) for contrast in contrasts]
    counts = _counts(design.rows[design.rows["participant"].isin(anova.participants)])
    rows = [keys | test | counts for keys, test in tested if test]
    if not rows:
        raise UntestableError("There is no ANOVA, because all participants show exactly the same differences.")
    if 1 < bins[TIME].nunique() <= MOST_TIME_BINS:
        with suppress(UntestableError):
            rows += _time_rows(design, bins)
    return [row | {"model": "anova"} for row in rows]


def _time_rows(design: Design, bins: pd.DataFrame) -> list[Row]:
    """The terms with the time bin. Only the ANOVA has them, since its correction allows for correlated bins."""
    keys = ["participant", VISIT, "trial"]
    trials = design.rows.drop(columns="value").drop_duplicates(keys).merge(bins.dropna(subset="value"), on=keys)
    time = Factor(TIME, tuple(map(str, sorted(bins[TIME].unique()))), (TIME,), is_within=True)
    timed = replace(design, factors=(*design.factors, time), rows=trials.astype({TIME: str}))
    if len(trials.groupby([factor.name for factor in timed.within])) < count_cells(timed.within):
        return []
    anova = Anova.of(timed)
    counts = _counts(design.rows[design.rows["participant"].isin(anova.participants)])
    tested = ((term, anova.f_test(term)) for term in timed.terms if time in term)
    return [_of_term(term) | test | counts | {"family": TIME} for term, test in tested if test]


def _of_term(term: tuple[Factor, ...]) -> Row:
    return {"term": ":".join(factor.name for factor in term), "contrast": "", "family": "terms"}


def _of_contrast(contrast: Contrast) -> Row:
    family = "planned" if contrast.is_planned else f"pairs of {contrast.term}"
    return {"term": contrast.term, "contrast": contrast.name, "family": family}


def _counts(rows: pd.DataFrame) -> Row:
    stimuli = rows.loc[rows["stimulus"] != "", "stimulus"]
    trials = int(rows["trials"].sum()) if "trials" in rows else len(rows)
    return {"participants": rows["participant"].nunique(), "stimuli": stimuli.nunique(), "trials": trials}
