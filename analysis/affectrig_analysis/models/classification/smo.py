"""Refits a two-class support vector machine to many permutations of the labels.

A permutation test refits thousands of small SVMs, and scikit-learn's input checks then take several times as long as
its solver. This module runs LIBSVM's algorithm without those checks: sequential minimal optimisation with second-order
working set selection and shrinking (Fan, Chen and Lin, 2005). It serves the null distribution only. Every score that
is reported comes from scikit-learn's SVC, and the tests compare the margins of the two.
"""

import numba
import numpy as np

from affectrig.data.recording import Samples
from affectrig.data.timeline import Indices

TOLERANCE = 1e-3
"""The stopping criterion, which is also the default of SVC."""


def refit_margins(kernel: Samples, test_kernel: Samples, labellings: Indices, costs: Samples) -> Samples:
    """Return the margins, as labellings × test trials. As in SVC, a positive margin stands for class 1.

    `labellings` (0 or 1) and `costs` (each trial's C) are labellings × training trials. Each must have both classes.
    """
    rounded, diagonal = kernel.astype(np.float32), kernel.diagonal().copy()  # LIBSVM rounds the kernel in the same way
    upper, lower = np.where(labellings, 0.0, costs), np.where(labellings, -costs, 0.0)
    duals, residuals = np.zeros(labellings.shape), 1.0 - 2 * labellings
    problems = (np.ascontiguousarray(array) for array in (upper, lower, residuals))
    intercepts = [_solve(rounded, diagonal, *rows) for rows in zip(duals, *problems, strict=True)]
    return np.asarray(-(duals @ test_kernel.T + np.array(intercepts)[:, None]))


@numba.njit(cache=True, error_model="numpy")
def _solve(
    kernel: Samples, diagonal: Samples, duals: Samples, upper: Samples, lower: Samples, residuals: Samples
) -> float:
    """Optimise the signed dual coefficients in place, between their bounds, and return the intercept."""
    count = size = len(duals)
    # Adding these to the residuals hides the coefficients that are at a bound, which is faster than testing each.
    at_upper, at_lower = np.zeros(count), np.zeros(count)
    order = np.arange(count)  # the first `size` of these trials are candidates for the next step
    for k in range(count):
        at_upper[k], at_lower[k] = (0.0, np.inf) if upper[k] else (-np.inf, 0.0)
    steps_to_shrinking = min(count, 1000)
    while True:
        i, highest, lowest = 0, -np.inf, np.inf
        for k in order[:size]:
            lowest = min(lowest, residuals[k] + at_lower[k])
            if residuals[k] + at_upper[k] >= highest:
                i, highest = k, residuals[k] + at_upper[k]
        if not highest - lowest >= TOLERANCE:
            if size == count:
                break
            size, steps_to_shrinking = count, 0
            continue
        j, best = 0, 0.0
        for k in order[:size]:
            violation = max(highest - residuals[k] - at_lower[k], 0.0)
            gain = violation * violation / max(diagonal[i] + diagonal[k] - 2 * kernel[i, k], 1e-12)
            if gain >= best:
                j, best = k, gain
        if not steps_to_shrinking:
            steps_to_shrinking = min(count, 1000)
            for place in range(size - 1, -1, -1):
                k = order[place]
                if residuals[k] > highest or residuals[k] < lowest:  # it is at a bound, and likely to stay there
                    size -= 1
                    order[place], order[size] = order[size], k
        steps_to_shrinking -= 1
        room_above, room_below = upper[i] - duals[i], duals[j] - lower[j]
        curvature = max(diagonal[i] + diagonal[j] - 2 * kernel[i, j], 1e-12)
        step = min((highest - residuals[j]) / curvature, room_above, room_below)
        duals[i], duals[j] = duals[i] + step, duals[j] - step
        at_upper[i], at_lower[i] = -np.inf if step == room_above else 0.0, 0.0
        at_upper[j], at_lower[j] = 0.0, np.inf if step == room_below else 0.0
        for k in range(count):
            residuals[k] -= step * kernel[i, k] - step * kernel[j, k]
    total, free = 0.0, 0
    for k in range(count):
        if at_upper[k] == 0 and at_lower[k] == 0:
            total, free = total + residuals[k], free + 1
    return total / free if free else (highest + lowest) / 2
