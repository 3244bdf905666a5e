"""Inverts the model y[t] = c + a·y[t−1] + b·u[t], in which y is the observation and u the stimulus's norm."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from affectrig_experiment.sequence.policies import norms
from affectrig_experiment.sequence.policies.situation import Choice, Prior, Showing, Situation, Steering

DRIFT = 0.01
"""The SD by which c may wander in each trial, as a share of the scale. It lets the model follow habituation."""
LEAST_GAIN, MOST_CARRY_OVER = 0.2, 0.9
"""Estimates are kept within these, so that someone who hardly responds is not sent from one extreme to the other."""


class Dynamics(NamedTuple):
    c: float
    a: float
    b: float

    def __str__(self) -> str:
        return f"c = {self.c:.2f}, a = {self.a:.2f} and b = {self.b:.2f}"


def choose(situation: Situation) -> Choice:
    if situation.lacks_observation:
        return norms.fall_back(situation)
    c, a, b = dynamics = estimate(situation)
    wanted = (situation.target - c - a * last_observed(situation)) / b
    return Choice(situation.nearest(wanted), f"its norm is nearest {wanted:.2f}, given {dynamics}", dynamics._asdict())


def last_observed(situation: Situation) -> float:
    """Return the latest observation. Before the first, the participant is taken to be at the scale's middle."""
    observed = (showing.observed for showing in reversed(situation.history) if showing.observed is not None)
    return next(observed, sum(situation.steering.scale) / 2)


def estimate(situation: Situation) -> Dynamics:
    """Update the prior by a Kalman filter, with each trial that was observed and follows one that was."""
    steering = situation.steering
    prior, (low, high) = steering.prior or default_prior(steering), steering.scale
    means, covariance = np.array(prior.means, float), np.array(prior.covariance, float)
    start = Showing(-1, None, "", (low + high) / 2, None)
    for before, showing in pairwise([start, *situation.history]):
        covariance[0, 0] += (DRIFT * (high - low)) ** 2
        if before.observed is not None and showing.observed is not None and showing.norm is not None:
            inputs = np.array([1, before.observed, showing.norm])
            gain = covariance @ inputs / (inputs @ covariance @ inputs + prior.noise**2)
            means = means + gain * (showing.observed - inputs @ means)
            covariance = covariance - np.outer(gain, inputs @ covariance)
    c, a, b = map(float, means)
    kept_a, kept_b = min(max(a, -MOST_CARRY_OVER), MOST_CARRY_OVER), max(b, LEAST_GAIN * steering.slope)
    # c changes with them, so that the prediction for the scales' middles stays the same.
    return Dynamics(c + (a - kept_a) * (low + high) / 2 + (b - kept_b) * sum(steering.norm_range) / 2, kept_a, kept_b)


def default_prior(steering: Steering) -> Prior:
    """Expect someone who rates as the norms do, with no carry-over, and allow for wide differences."""
    (low, high), slope = steering.scale, steering.slope
    # The independent quantities are the offset at the scales' middles, a, and the long-run gain b + a·slope.
    middle, norm_middle = (low + high) / 2, sum(steering.norm_range) / 2
    sds = np.diag([0.1 * (high - low), 0.2, 0.3 * slope])
    to_parameters = np.array([[1, slope * norm_middle - middle, -norm_middle], [0, 1, 0], [0, -slope, 1]])
    spread = to_parameters @ sds
    return Prior([middle - slope * norm_middle, 0, slope], (spread @ spread.T).tolist(), 0.1 * (high - low))
