"""Estimates the participants and stimuli that a difference needs, from the variances of a pilot study.

The variance of a contrast has a part that falls with the participants, one that falls with the stimuli, and one that
falls with both. Power follows from the noncentral t distribution with Satterthwaite's df (Westfall et al., 2014).
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import stats

from affectrig.data.recording import Samples
from affectrig_analysis.models.evaluation.inference import ALPHA
from affectrig_analysis.models.evaluation.splitters import LEAST_PARTICIPANTS
from affectrig_analysis.stats.effects.contrasts import Contrast
from affectrig_analysis.stats.effects.design import Design, Factor, cell_weights, count_cells
from affectrig_analysis.stats.effects.mixed import MixedModel, varying_factors

MOST_PARTICIPANTS = 2000


@dataclass(frozen=True)
class ContrastVariance:
    """The variance of a contrast in a balanced study is by_participant / N + by_stimulus / S + residual / (N × S).

    N and S count all participants and stimuli. Each participant sees the same share of the stimuli as in the pilot.
    """

    by_participant: float
    by_stimulus: float
    residual: float
    groups: int
    labels: int
    stimuli: int
    """The pilot's number of stimuli. It is 1 if they are not a random effect, and S then multiplies the trials."""

    @classmethod
    def of(cls, design: Design, model: MixedModel, contrast: Contrast) -> "ContrastVariance":
        rows, varying = design.rows, varying_factors(design)
        weights, participants = cell_weights(design.factors, contrast.weights)[0], rows["participant"].nunique()

        def from_group(group: str, sorting: list[Factor]) -> float:
            """The group's members are shared equally among the cells of the `sorting` factors."""
            levels = {
                f.name: contrast.weights.get(f.name, np.full(len(f.levels), 1 / len(f.levels))) for f in design.factors
            }
            (across,), (inside,) = (cell_weights(factors, levels) for factors in (sorting, varying[group]))
            # A factor that neither sorts the members nor has a slope cancels their effects if it is contrasted.
            others = math.prod(levels[f.name].sum() for f in design.factors if f not in (*sorting, *varying[group]))
            return float(others**2 * len(across) * np.sum(across**2) * inside @ model.covariances[group] @ inside)

        of_stimuli = [
            f for f in design.factors if design.has_stimuli and rows.groupby("stimulus")[f.name].nunique().max() == 1
        ]
        stimuli = rows["stimulus"].nunique() if design.has_stimuli else 1
        residual = model.residual_variance * np.sum(weights**2 / np.bincount(design.cells(design.factors)))
        return cls(
            from_group("participant", list(design.between)),
            from_group("stimulus", of_stimuli),
            float(residual * participants * stimuli),
            count_cells(design.between),
            count_cells(of_stimuli),
            stimuli,
        )

    def power(self, difference: float, participants: Samples | int, stimuli: int) -> Samples:
        """The power of a two-sided test at ALPHA."""
        residual = self.residual / (np.asarray(participants) * stimuli)
        by_participant, by_stimulus = self.by_participant / np.asarray(participants), self.by_stimulus / stimuli
        variance, df = by_participant + by_stimulus + residual, np.asarray(participants) - self.groups
        if self.by_stimulus:
            df_stimuli = stimuli - self.labels
            squares = (by_participant + residual) ** 2 / df + (by_stimulus + residual) ** 2 / df_stimuli
            df = variance**2 / (squares + residual**2 / (df * df_stimuli))
        critical, shift = stats.t.isf(ALPHA / 2, df), abs(difference) / np.sqrt(variance)
        return np.asarray(
            np.minimum(stats.nct.sf(critical, df, shift) + np.nan_to_num(stats.nct.cdf(-critical, df, shift)), 1)
        )

    def participants_needed(self, difference: float, stimuli: int, power: float) -> int | None:
        """The fewest that reach this power in groups of equal size, or None if MOST_PARTICIPANTS do not."""
        counts = np.arange(LEAST_PARTICIPANTS * self.groups, MOST_PARTICIPANTS + 1, self.groups)
        enough = counts[self.power(difference, counts, stimuli) >= power]
        return int(enough[0]) if len(enough) else None
