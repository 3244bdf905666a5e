"""Tests all of a study's dependent variables."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from affectrig.config.scoring import Contrasts
from affectrig.phrases import first_few, listed
from affectrig_analysis.execution.workers import Workers
from affectrig_analysis.stats.effects.contrasts import contrasts_of
from affectrig_analysis.stats.effects.testing import MOST_TIME_BINS, VariableTests, effects_table, run_tests
from affectrig_analysis.stats.effects.variables import VISIT, DependentVariable, variables_of


@dataclass(frozen=True)
class StudyEffects:
    variables: list[DependentVariable]
    tests: list[VariableTests]
    """One for each variable."""
    table: pd.DataFrame
    """effects.csv."""
    planned: Contrasts
    without_values: tuple[str, ...] = ()
    """The named measures that lost every trial that they apply to."""

    def tested(self) -> Iterator[tuple[DependentVariable, VariableTests, pd.DataFrame]]:
        """Yield each variable that has tests, with its rows of the table."""
        rows = dict(list(self.table.groupby(["block", "measure"], sort=False)))
        for variable, tests in zip(self.variables, self.tests, strict=True):
            if tests.rows:
                yield variable, tests, rows[variable.block, variable.name]

    def title_of(self, variable: DependentVariable) -> str:
        """The variable's title, with its block if it was tested in several."""
        pairs = zip(self.variables, self.tests, strict=True)
        blocks = {other.block for other, tests in pairs if tests.rows and other.title == variable.title}
        return f"{variable.title} ({variable.block})" if len(blocks) > 1 else variable.title

    def random_effects(self) -> str:
        """What the mixed models took as random effects, in words."""
        mixed = [(variable, tests) for variable, tests, _ in self.tested() if tests.terms is not None]
        if not any(tests.has_stimuli for _, tests in mixed):
            return "participants as the only random effect"
        crossed = {variable.block for variable, tests in mixed if tests.has_stimuli}
        others = {
            self.title_of(variable) if variable.block in crossed else f"the block '{variable.block}'": None
            for variable, tests in mixed
            if not tests.has_stimuli
        }
        exception = f" (only participants for {listed(list(others))})" if others else ""
        return f"participants and stimuli as crossed random effects{exception}"

    def limits(self) -> list[str]:
        """The sentences on what limits the tests, each with the variables that it applies to."""
        names: dict[tuple[str, str], list[str]] = {}
        for variable, tests in zip(self.variables, self.tests, strict=True):
            for note in tests.notes:
                names.setdefault((variable.block, note), []).append(variable.title)
        in_block = Counter(variable.block for variable in self.variables)
        return [f"{name} has no value in any trial. left_out.csv says why." for name in self.without_values] + [
            f"In '{block}'{'' if len(titles) == in_block[block] else f', for {first_few(titles, 5)}'}: {note}"
            for (block, note), titles in names.items()
        ]

    def unused_contrasts(self) -> Iterator[str]:
        for name in self.planned:
            if (self.table["contrast"] == name).any():
                continue
            fitting = (contrast.name for tests in self.tests for contrast in contrasts_of(tests.factors, self.planned))
            if self.table.empty or name in fitting:
                yield f"The contrast '{name}' was not tested, because the data allow no test. The report says why."
            else:
                known = {f"{f.name} ({', '.join(f.levels)})": None for tests in self.tests for f in tests.factors}
                hint = f" The factors are: {'; '.join(known)}." if known else ""
                yield (f"The contrast '{name}' was not tested, because no analysed block has all of its levels.{hint}")


def study_effects(
    data: pd.DataFrame,
    codebook: pd.DataFrame,
    averages: pd.DataFrame,
    timecourses: pd.DataFrame,
    planned: Contrasts,
    workers: Workers,
) -> StudyEffects:
    """The arguments are the tables of these names."""
    variables, jobs = variables_of(data, codebook, averages), []
    binned = dict(list(timecourses.groupby(["block", "measure"], sort=False)))
    for variable in variables:
        bins = binned.get((variable.block, variable.name), timecourses.iloc[:0])
        if variable.is_averaged or bins["time"].nunique() > MOST_TIME_BINS:
            bins = bins.iloc[:0]
        jobs.append(
            (variable, bins[["participant", "trial", "time", "value"]].assign(**{VISIT: bins["session"].astype(str)}))
        )
    tests = workers.map("Tests", run_tests, jobs, planned)
    with_values, applied = {variable.name for variable in variables}, set(averages["measure"])
    measures = codebook.loc[codebook["role"] == "measure", "column"]
    lost = tuple(name for name in measures if name in applied - with_values)
    return StudyEffects(variables, tests, effects_table(variables, tests), planned, lost)
