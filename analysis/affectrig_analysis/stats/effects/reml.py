"""Fits a linear mixed model with two crossed random factors by restricted maximum likelihood (REML).

General mixed-model libraries take seconds for one fit of a study's size. Here each trial belongs to one cell of its
participant and one of its stimulus, so the larger factor can be eliminated in small blocks. The variances
are found in a few steps of the average-information algorithm (Gilmour et al., 1995).
The tests compare the results with those of lmerTest.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse, stats

from affectrig.data.recording import Samples
from affectrig_analysis.stats.effects.design import UntestableError

MAX_ITERATIONS = 100
MOST_NUMBERS = 60_000_000
"""The largest product of the two factors' sizes that is held in memory."""


@dataclass(frozen=True)
class RandomFactor:
    """The participants or the stimuli. Each of them has a random effect in each of its cells."""

    members: Samples
    """Each trial's participant or stimulus, numbered from 0."""
    cells: Samples
    bases: Samples
    """Parameters × cells × cells. The covariance of the cells' effects is their sum, weighted by the parameters."""

    @property
    def shape(self) -> tuple[int, int]:
        return int(self.members.max()) + 1, self.bases.shape[1]

    def indicators(self) -> sparse.csr_array:
        return _indicators(self.members * self.shape[1] + self.cells, self.shape[0] * self.shape[1])


@dataclass(frozen=True)
class Fit:
    """A fitted model. `parameters` are the first factor's, the second's, and last the residual variance."""

    parameters: Samples
    means: Samples
    covariance: Samples
    """Of `means`."""
    covariance_slopes: Samples
    """The derivative of `covariance` by each parameter that is not fixed at zero."""
    parameter_covariance: Samples

    def t_test(self, weights: Samples) -> tuple[float, float, float]:
        """Return a contrast's estimate, its standard error, and Satterthwaite's degrees of freedom."""
        variance, slopes = weights @ self.covariance @ weights, self.covariance_slopes @ weights @ weights
        df = 2 * variance**2 / (slopes @ self.parameter_covariance @ slopes)
        return float(weights @ self.means), float(np.sqrt(variance)), float(df)

    def f_test(self, weights: Samples) -> tuple[float, int, float, float]:
        """Return F, both degrees of freedom and p for several contrasts at once (Fai and Cornelius, 1996)."""
        independent = np.linalg.eigh(weights @ self.covariance @ weights.T)[1].T @ weights
        estimates, errors, dfs = np.array([self.t_test(row) for row in independent]).T
        count, statistic = len(weights), float(np.mean((estimates / errors) ** 2))
        if np.ptp(dfs) < 1e-8:
            df = float(dfs.mean())
        else:
            expected = np.sum(dfs / (dfs - 2))
            df = 2.0 if dfs.min() <= 2 else float(2 * expected / (expected - count))
        return statistic, count, df, float(stats.f.sf(statistic, count, df))


@dataclass(frozen=True)
class _Evaluation:
    """The REML deviance at some parameters, with its gradient and its average information."""

    deviance: float
    gradient: Samples
    information: Samples
    means: Samples
    covariance: Samples


class RemlProblem:
    """values = the mean of each trial's cell + the effects of two random factors + a residual."""

    def __init__(self, values: Samples, cells: Samples, first: RandomFactor, second: RandomFactor):
        self._factors = first, second
        self._order = (0, 1) if np.prod(first.shape) >= np.prod(second.shape) else (1, 0)
        large, small = (self._factors[index] for index in self._order)
        if np.prod(large.shape) * np.prod(small.shape) > MOST_NUMBERS:
            raise UntestableError("There are too many participants and stimuli for a mixed model.")
        self._mean, self._values = values.mean(), values - values.mean()
        self._large, self._small = large.indicators(), small.indicators()
        self._columns = sparse.hstack([self._small, _indicators(cells, cells.max() + 1)]).tocsr()
        self._counts = self._large.sum(axis=0).reshape(large.shape)
        self._cross = (self._large.T @ self._columns).toarray().reshape(*large.shape, -1)
        self._gram = (self._columns.T @ self._columns).toarray()

    def estimate(self, start: Samples, is_variance: Samples, tolerance: float = 1e-10) -> Samples | None:
        """Return the parameters with the lowest deviance, or None if they are not found.

        Those that `is_variance` marks stay at zero or above. The others are free, so a covariance matrix can come out
        with a negative eigenvalue. That shows that the fit would be singular.
        """
        parameters, current = start, self._evaluate(start)
        for _ in range(MAX_ITERATIONS if current else 0):
            assert current
            free, step = ~(is_variance & (parameters <= 0) & (current.gradient >= 0)), np.zeros(len(start))
            while True:
                step[:], step[free] = 0, -_solve(current.information[np.ix_(free, free)], current.gradient[free])
                if not (blocked := is_variance & (parameters <= 0) & (step < 0)).any():
                    break
                free &= ~blocked
            if -step @ current.gradient < tolerance:
                return parameters
            for share in 0.5 ** np.arange(20):
                trial = np.where(is_variance, np.maximum(parameters + share * step, 0), parameters + share * step)
                if (following := self._evaluate(trial)) and following.deviance < current.deviance + 1e-9:
                    break
            else:
                return None
            parameters, current = trial, following
        return None

    def fit(self, parameters: Samples) -> Fit | None:
        """Add what the tests need to the estimates. None if the data do not determine all of the variances."""
        at, free = self._evaluate(parameters), np.flatnonzero(parameters)
        steps = 1e-5 * np.maximum(np.abs(parameters[free]), 0.01 * parameters[-1])
        moved = [
            self._evaluate(parameters + step * np.eye(len(parameters))[n]) for n, step in zip(free, steps, strict=True)
        ]
        if not at or not all(moved):
            return None
        hessian = np.array([(each.gradient - at.gradient)[free] for each in moved if each]) / steps[:, None]
        slopes = np.array([each.covariance - at.covariance for each in moved if each]) / steps[:, None, None]
        hessian, scale = (hessian + hessian.T) / 2, np.sqrt(np.abs(hessian.diagonal()))
        if not scale.all() or np.linalg.eigvalsh(hessian / np.outer(scale, scale)).min() < 1e-5:
            return None
        return Fit(parameters, at.means + self._mean, at.covariance, slopes, 2 * np.linalg.inv(hessian))

    def _evaluate(self, parameters: Samples) -> _Evaluation | None:
        """None if these parameters give no valid covariance matrix."""
        split, residual = len(self._factors[0].bases), parameters[-1]
        places = [(slice(split), slice(split, -1))[index] for index in self._order]
        large, small = (self._factors[index] for index in self._order)
        large_cov, small_cov = (
            np.tensordot(parameters[p], f.bases, 1) for p, f in zip(places, (large, small), strict=True)
        )
        counts, size, trials = self._counts[..., None], self._small.shape[1], len(self._values)
        blocks = residual * np.eye(large.shape[1]) + counts * large_cov
        signs, log_determinants = np.linalg.slogdet(blocks)
        if residual <= 1e-10 * self._values.var() or (signs <= 0).any():
            return None
        # With the large factor alone, the inverse covariance is (I - Z shrinkage Z') / residual.
        shrinkage = large_cov @ np.linalg.inv(blocks)
        shrunk = shrinkage @ self._cross
        flat = (counts.size, -1)
        normal = (self._gram - self._cross.reshape(flat).T @ shrunk.reshape(flat)) / residual
        # These are Henderson's equations for the small factor and the means, in a form that inverts no covariance.
        system, scaling = (
            normal.copy(),
            linalg.block_diag(np.kron(np.eye(small.shape[0]), small_cov), np.eye(len(normal) - size)),
        )
        system[:, :size] = (normal[:, :size].reshape(-1, small.shape[1]) @ small_cov).reshape(-1, size)
        system[range(size), range(size)] += 1
        sign, log_determinant = np.linalg.slogdet(system)
        if sign <= 0:
            return None
        try:
            inverse = np.linalg.solve(system.T, scaling).T
        except np.linalg.LinAlgError:
            return None

        def whiten(vectors: Samples) -> Samples:
            sums = (self._large.T @ vectors).reshape(*large.shape, -1)
            return np.asarray((vectors - self._large @ (shrinkage @ sums).reshape(flat)) / residual)

        def project(vectors: Samples) -> tuple[Samples, Samples]:
            solution = inverse @ (self._columns.T @ whiten(vectors))
            return whiten(vectors - self._columns @ solution), solution

        projected, solution = project(self._values[:, None])
        whitened_cross = (self._cross - counts * shrunk) / residual
        large_sum = (
            np.diag(self._counts.sum(axis=0)) - (counts * shrinkage * counts.swapaxes(1, 2)).sum(axis=0)
        ) / residual
        large_sum -= (
            (whitened_cross.reshape(flat) @ inverse).reshape(shrunk.shape) @ whitened_cross.swapaxes(1, 2)
        ).sum(axis=0)
        small_rows = normal[:size].reshape(*small.shape, -1)
        small_sum = np.einsum("iaib->ab", normal[:size, :size].reshape(*small.shape, *small.shape))
        small_sum = small_sum - ((normal[:size] @ inverse).reshape(small_rows.shape) @ small_rows.swapaxes(1, 2)).sum(
            axis=0
        )
        traces, working = np.zeros(len(parameters)), np.tile(projected, len(parameters))
        for place, factor, indicators, total in zip(
            places, (large, small), (self._large, self._small), (large_sum, small_sum), strict=True
        ):
            traces[place] = np.tensordot(factor.bases, total, 2)
            effects = (indicators.T @ projected).reshape(factor.shape) @ factor.bases
            working[:, place] = effects[:, factor.members, factor.cells].T
        traces[-1] = (trials - (len(normal) - size) - parameters[:-1] @ traces[:-1]) / residual
        deviance = (trials - counts.size) * np.log(residual) + log_determinants.sum() + log_determinant
        information = working.T @ project(working)[0]
        # A determinant's sign misses an even number of negative eigenvalues.
        if not np.isfinite(information).all() or information.diagonal().min() < -1e-9 * information[-1, -1]:
            return None
        return _Evaluation(
            deviance=float(deviance + self._values @ projected[:, 0]),
            gradient=traces - projected[:, 0] @ working,
            information=information,
            means=solution[size:, 0],
            covariance=inverse[size:, size:],
        )


def _indicators(codes: Samples, count: int) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(codes)), (np.arange(len(codes)), codes)), (len(codes), count))


def _solve(information: Samples, gradient: Samples) -> Samples:
    """The parameters differ greatly in size, and some may not be told apart by the data."""
    scale = np.sqrt(np.where(information.diagonal() > 0, information.diagonal(), np.inf))
    return np.asarray(np.linalg.lstsq(information / np.outer(scale, scale), gradient / scale, rcond=1e-10)[0] / scale)
