"""A linear-quadratic regulator on the model of `arx`, which trades error against the use of extreme stimuli.

It minimises the long-run mean of (y − target)² + cost · (u − middle)², with both on the observed scale.
"""

import math

from affectrig_experiment.sequence.policies import arx, norms
from affectrig_experiment.sequence.policies.situation import Choice, Situation


def choose(situation: Situation) -> Choice:
    if situation.lacks_observation:
        return norms.fall_back(situation)
    steering = situation.steering
    c, a, b = dynamics = arx.estimate(situation)
    cost, middle = steering.settings.cost * steering.slope**2, sum(steering.norm_range) / 2
    level, gain = c / (1 - a), b / (1 - a)  # a constant u leads to level + gain · u
    steady_norm = (gain * (situation.target - level) + cost * middle) / (gain**2 + cost)
    feedback = regulator_gain(a, b, cost)
    wanted = steady_norm - feedback * (arx.last_observed(situation) - level - gain * steady_norm)
    reason = f"its norm is nearest {wanted:.2f}, given {dynamics} and a feedback gain of {feedback:.2f}"
    return Choice(situation.nearest(wanted), reason, dynamics._asdict() | {"feedback": feedback})


def regulator_gain(a: float, b: float, cost: float) -> float:
    """Return K of the optimal u = −K·y, from the positive root of the scalar discrete Riccati equation."""
    linear = cost * (1 - a**2) - b**2
    riccati = (math.sqrt(linear**2 + 4 * b**2 * cost) - linear) / (2 * b**2)
    return a * b * riccati / (cost + b**2 * riccati)
