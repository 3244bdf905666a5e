"""Chooses a design's random effects, and simplifies them if the fit is singular.

1. The full model has correlated intercepts and slopes: by participant for each within-participant factor, and by
   stimulus for each factor that varies within stimuli. Each interaction among those has a variance of its own.
2. If its fit is singular, each factor's slopes are replaced by one variance, as in (1 | participant:label).
3. In either model, a variance that is estimated as zero is dropped.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import linalg

from affectrig.data.recording import Samples
from affectrig_analysis.stats.effects.design import Design, Factor, UntestableError, cell_weights, count_cells, subsets
from affectrig_analysis.stats.effects.reml import Fit, RandomFactor, RemlProblem

SINGULAR_SHARE = 1e-6
"""A covariance matrix is singular if an eigenvalue is under this share of the residual variance."""


@dataclass(frozen=True)
class RandomTerm:
    group: str
    """`participant` or `stimulus`."""
    factors: tuple[Factor, ...]
    is_correlated: bool = False
    """Whether it is an intercept with correlated slopes, or else one variance for each combination of the levels."""

    def formula(self, name_of: Callable[[str], str] = str) -> str:
        """The term as lme4 writes it."""
        names = [name_of(factor.name) for factor in self.factors]
        return (
            f"({' + '.join(['1', *names])} | {self.group})"
            if self.is_correlated
            else f"(1 | {':'.join([self.group, *names])})"
        )

    def columns(self, all_factors: Sequence[Factor]) -> Samples:
        """Cells × the effects that it has for each participant or stimulus."""
        ones = {factor.name: np.ones(len(factor.levels)) for factor in all_factors}
        if not self.is_correlated:
            return cell_weights(all_factors, ones | {f.name: np.eye(len(f.levels)) for f in self.factors}).T
        slopes = [ones | {f.name: linalg.helmert(len(f.levels))} for f in self.factors]
        return np.vstack([cell_weights(all_factors, weights) for weights in (ones, *slopes)]).T

    def bases(self, all_factors: Sequence[Factor]) -> Samples:
        """Its parameters × cells × cells."""
        columns = self.columns(all_factors)
        if not self.is_correlated:
            return np.asarray((columns @ columns.T)[None])
        products = np.array(
            [np.outer(columns[:, a], columns[:, b]) for a, b in zip(*np.triu_indices(columns.shape[1]), strict=True)]
        )
        return np.asarray((products + products.swapaxes(1, 2)) / 2)


@dataclass(frozen=True)
class MixedModel:
    fit: Fit
    terms: list[RandomTerm]
    """The random terms that were kept."""
    covariances: dict[str, Samples]
    """For `participant` and `stimulus`, the covariance of their effects in their cells."""
    was_simplified: bool

    @property
    def residual_variance(self) -> float:
        return float(self.fit.parameters[-1])

    @property
    def total_sd(self) -> float:
        """The SD of a trial around its condition's mean, from all sources (Westfall et al., 2014)."""
        return float(
            np.sqrt(self.residual_variance + sum(each.diagonal().mean() for each in self.covariances.values()))
        )


def varying_factors(design: Design) -> dict[str, tuple[Factor, ...]]:
    """The factors that vary within participants, and those that vary within stimuli."""
    return {"participant": design.within, "stimulus": tuple(f for f in design.factors if f.varies_within_stimuli)}


def fit_mixed_model(design: Design) -> MixedModel:
    """Raises UntestableError if no model can be fitted."""
    factors, values = varying_factors(design), design.rows["value"].to_numpy(float)
    members = {"participant": pd.factorize(design.rows["participant"])[0]}
    members["stimulus"] = pd.factorize(design.rows["stimulus"])[0] * design.has_stimuli
    simple = [
        RandomTerm(group, term)
        for group in (members if design.has_stimuli else ["participant"])
        for term in subsets(factors[group], 0)
        # A variance can be told from the residual only if some trials share all of its levels.
        if pd.Series(members[group] * count_cells(term) + design.cells(term)).duplicated().any()
    ]

    def random_factors(terms: list[RandomTerm]) -> list[RandomFactor]:
        parts = {g: [t.bases(factors[g]) for t in terms if t.group == g] for g in members}
        empty = {g: np.zeros((0, count_cells(factors[g]), count_cells(factors[g]))) for g in members}
        return [
            RandomFactor(members[g], design.cells(factors[g]), np.concatenate([empty[g], *parts[g]])) for g in members
        ]

    def covariances(terms: list[RandomTerm], parameters: Samples) -> dict[str, Samples]:
        first, second = random_factors(terms)
        parts = np.split(parameters[:-1], [len(first.bases)])
        return {g: np.tensordot(part, f.bases, 1) for g, part, f in zip(members, parts, (first, second), strict=True)}

    def attempt(terms: list[RandomTerm], start: Samples) -> tuple[RemlProblem, Samples] | None:
        model = RemlProblem(values, design.cells(design.factors), *random_factors(terms))
        sizes = [len(term.bases(factors[term.group])) for term in terms]
        is_variance = np.r_[np.repeat([not term.is_correlated for term in terms], sizes), False].astype(bool)
        found: Samples | None = start
        for tolerance in (0.01, 1e-10):  # a singular fit shows long before it has converged
            if found is None or (found := model.estimate(found, is_variance, tolerance)) is None:
                return None
            parts = np.split(found[:-1], np.cumsum(sizes)[:-1]) if terms else []
            margin = SINGULAR_SHARE if tolerance < 0.01 else -0.01
            if any(
                t.is_correlated and _least_eigenvalue(p) < margin * found[-1] for t, p in zip(terms, parts, strict=True)
            ):
                return None
        assert found is not None
        return model, found

    def finished(
        terms: list[RandomTerm], estimated: tuple[RemlProblem, Samples] | None, simplified: bool
    ) -> MixedModel | None:
        if not estimated or not (fit := estimated[0].fit(estimated[1])):
            return None
        firsts = np.cumsum([0, *(len(term.bases(factors[term.group])) for term in terms)])
        kept = [term for term, first in zip(terms, firsts, strict=False) if fit.parameters[first]]
        return MixedModel(fit, kept, covariances(terms, fit.parameters), simplified)

    simple_fit = attempt(simple, values.var() * np.r_[np.full(len(simple), 0.3 / max(len(simple), 1)), 0.6])
    full = _with_correlations(simple, members)
    if simple_fit and full != simple:
        # The simple model is a special case of the full one, and a good place to start.
        targets, start = covariances(simple, simple_fit[1]), []
        shared = {term: value for term, value in zip(simple, simple_fit[1], strict=False) if term in full}
        for term in full:
            if term.is_correlated:
                rest = sum(v * t.bases(factors[t.group])[0] for t, v in shared.items() if t.group == term.group)
                bases = term.bases(factors[term.group])
                start += list(np.linalg.lstsq(bases.reshape(len(bases), -1).T, (targets[term.group] - rest).ravel())[0])
            else:
                start.append(shared[term])
        if model := finished(full, attempt(full, np.r_[start, simple_fit[1][-1]]), False):
            return model
    if model := finished(simple, simple_fit, full != simple):
        return model
    raise UntestableError("The mixed model could not be fitted, because these data do not determine its variances.")


def _with_correlations(simple: list[RandomTerm], members: dict[str, Samples]) -> list[RandomTerm]:
    """Replace each group's intercept and main effects by correlated slopes, where it has enough members for them."""
    terms = []
    for group in members:
        in_group = [term for term in simple if term.group == group]
        slopes = tuple(term.factors[0] for term in in_group if len(term.factors) == 1)
        if slopes and members[group].max() + 1 > 1 + sum(len(factor.levels) - 1 for factor in slopes):
            in_group = [RandomTerm(group, slopes, True), *(term for term in in_group if len(term.factors) > 1)]
        terms += in_group
    return terms


def _least_eigenvalue(parameters: Samples) -> float:
    size = int(np.sqrt(2 * len(parameters)))
    matrix = np.zeros((size, size))
    matrix[np.triu_indices(size)] = parameters
    return float(np.linalg.eigvalsh((matrix + matrix.T) / 2).min())
