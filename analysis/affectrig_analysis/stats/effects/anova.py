"""The repeated-measures or mixed ANOVA on participants' means, with type III sums of squares as in afex."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg, special, stats

from affectrig.data.recording import Samples
from affectrig_analysis.features.trials import Row
from affectrig_analysis.models.evaluation.splitters import LEAST_PARTICIPANTS
from affectrig_analysis.stats.effects.design import Design, Factor, UntestableError, cell_weights, count_cells


@dataclass(frozen=True)
class Anova:
    design: Design
    means: Samples
    """Groups × within-participant cells."""
    residuals: Samples
    """Participants × within-participant cells."""
    group_sizes: Samples
    participants: list[str]
    """Those with a value in every cell. The others are left out."""

    @classmethod
    def of(cls, design: Design) -> "Anova":
        """Raises UntestableError if too few participants have a value in every cell."""
        rows = design.rows.assign(cell=design.cells(design.within), group=design.cells(design.between))
        table = rows.groupby(["group", "participant", "cell"])["value"].mean().unstack().dropna()
        groups = table.index.get_level_values("group")
        sizes = np.bincount(groups, minlength=count_cells(design.between))
        if len(table) < max(LEAST_PARTICIPANTS, len(sizes) + 1) or not sizes.all():
            raise UntestableError("There is no ANOVA, because too few participants have a value in every condition.")
        means = table.groupby("group").mean().to_numpy()
        return cls(design, means, table.to_numpy() - means[groups], sizes, list(table.index.get_level_values(1)))

    @property
    def df(self) -> int:
        return len(self.residuals) - len(self.means)

    def f_test(self, term: Sequence[Factor]) -> Row:
        """The degrees of freedom are uncorrected. p has the Greenhouse–Geisser correction, by `epsilon`."""
        between, within = self._weights({factor.name: linalg.helmert(len(factor.levels)) for factor in term})
        effect, errors = between @ self.means @ within.T, self.residuals @ within.T
        explained = np.trace(effect.T @ np.linalg.solve(between / self.group_sizes @ between.T, effect))
        if (unexplained := np.sum(errors**2)) <= self._rounding_error:
            return {}
        df1, df2 = len(between) * len(within), self.df * len(within)
        statistic = explained / df1 / (unexplained / df2)
        epsilon = unexplained**2 / (len(within) * np.sum((errors.T @ errors) ** 2))
        p = stats.f.sf(statistic, epsilon * df1, epsilon * df2)
        size = {"effect_size": explained / (explained + unexplained), "effect_size_name": "partial eta squared"}
        return {"statistic": statistic, "df1": df1, "df2": df2, "p": p, "epsilon": epsilon} | size

    def t_test(self, weights: Mapping[str, Samples]) -> Row:
        """Test a contrast against its own error. The effect size is in SDs of the participants' contrast scores."""
        (between,), (within,) = self._weights(weights)
        if (squares := np.sum((self.residuals @ within) ** 2)) <= self._rounding_error:
            return {}
        estimate, sd = between @ self.means @ within, np.sqrt(squares / self.df)
        relative_error = np.sqrt(np.sum(between**2 / self.group_sizes))
        row = t_columns(estimate, sd * relative_error, self.df)
        ends = special.nctdtrinc(self.df, [0.975, 0.025], row["statistic"]) * relative_error
        name = "d" if np.isclose(between.sum(), 0) else "dz"  # a change within one group compares no groups
        sizes = {"effect_size": estimate / sd, "effect_size_low": ends[0], "effect_size_high": ends[1]}
        return row | sizes | {"effect_size_name": name}

    @property
    def _rounding_error(self) -> float:
        return float(1e-20 * np.sum(self.means**2))

    def _weights(self, weights: Mapping[str, Samples]) -> tuple[Samples, Samples]:
        return cell_weights(self.design.between, weights), cell_weights(self.design.within, weights)


def t_columns(estimate: float, error: float, df: float) -> Row:
    """The columns of effects.csv for a two-sided t-test with its 95% confidence interval."""
    margin, statistic = stats.t.ppf(0.975, df) * error, estimate / error
    interval = {"estimate": estimate, "low": estimate - margin, "high": estimate + margin, "se": error}
    return interval | {"statistic": statistic, "df2": df, "p": 2 * stats.t.sf(abs(statistic), df)}
