"""The contrasts of a design: each pair of a factor's levels, and those that the study planned."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from affectrig.config.scoring import Contrasts
from affectrig.data.recording import Samples
from affectrig.io.tables import column_name
from affectrig_analysis.stats.effects.design import Factor
from affectrig_analysis.tables.named_columns import factor_name

MOST_LEVELS_PAIRED = 8


@dataclass(frozen=True)
class Contrast:
    name: str
    weights: dict[str, Samples]
    """For each of its factors, the weight of each level."""
    is_planned: bool = False

    @property
    def term(self) -> str:
        return ":".join(self.weights)


def contrasts_of(factors: Sequence[Factor], planned: Contrasts) -> list[Contrast]:
    """List the pairwise contrasts, and then each planned one whose factors and levels this design has."""
    contrasts = []
    for factor in factors:
        levels, identity = factor.levels, np.eye(len(factor.levels))
        for first, second in combinations(range(len(levels)), 2) if len(levels) <= MOST_LEVELS_PAIRED else ():
            name = f"{levels[first]} - {levels[second]}"
            contrasts.append(Contrast(name, {factor.name: identity[first] - identity[second]}))
    for name, by_factor in planned.items():
        wanted = {_name_among(factors, factor): levels for factor, levels in by_factor.items()}
        weights = {f.name: _weights(f, wanted[f.name]) for f in factors if f.name in wanted}
        if len(weights) == len(wanted) and all(levels.any() for levels in weights.values()):
            contrasts.append(Contrast(name, weights, is_planned=True))
    return contrasts


def _name_among(factors: Sequence[Factor], written: str) -> str:
    names, wanted = {column_name(factor.name): factor.name for factor in factors}, column_name(written)
    return names.get(wanted) or names.get(factor_name(wanted), written)


def _weights(factor: Factor, by_level: dict[str, float]) -> Samples:
    """Levels that the contrast does not name get 0. All do if it names one that the factor lacks."""
    weights, levels = np.zeros(len(factor.levels)), np.array(factor.levels)
    for name, weight in scaled(by_level).items():
        is_named = (
            levels == name if name in factor.levels else np.array([x.casefold() == name.casefold() for x in levels])
        )
        if weight and is_named.sum() != 1:
            return 0 * weights
        weights[is_named] += weight
    return weights


def scaled(by_level: dict[str, float]) -> dict[str, float]:
    """Make a contrast a difference between two weighted means. As they stand, 1, 1 and -2 would double it and its d."""
    size = max(sum(abs(w) for w in by_level.values() if sign * w > 0) for sign in (1, -1))
    return {level: weight / size for level, weight in by_level.items()}
