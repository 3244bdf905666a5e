"""The simulated participant's affective state, which drives both their ratings and their physiology."""

import hashlib
from dataclasses import dataclass

import numpy as np

from affectrig.data.recording import Times

LEVELS = {"positive": 1.0, "neutral": 0.0, "negative": -1.0, "safe": 0.0, "threat": -1.0}
FULL_SCALE = 1.8
"""The strength of feeling that reaches the end of a rating scale."""


def seeded(*keys: object) -> np.random.Generator:
    """Return a random generator that depends only on the keys."""
    return np.random.default_rng(list(hashlib.sha256(repr(keys).encode()).digest()))


@dataclass(frozen=True)
class Feelings:
    """One simulated participant's reproducible responses to stimuli."""

    seed: int
    person: int
    effect: float = 1.0
    """The size of the effect of valence on physiology. Ratings do not depend on it."""
    visit: int = 1

    def trace(self, dimension: str, stimulus: str, label: str, clip_times: Times, norm: float | None = None) -> Times:
        """Return the felt value over time. Valence varies around +1 for positive and −1 for negative stimuli.

        With a `norm`, which runs from −1 to 1, it follows that instead, by this person's own offset and gain.
        """
        level = LEVELS.get(label, seeded(self.seed, "level", label or stimulus).choice([-1.0, 1.0]))
        if dimension.lower() == "arousal":
            level = abs(level) * 1.1 - 0.6
        if norm is not None:
            temperament = seeded(self.seed, "temperament", self.person)
            level = FULL_SCALE * (temperament.normal(0, 0.2) + temperament.uniform(0.6, 1.4) * norm)
        shared, individual = (seeded(self.seed, dimension, stimulus, who) for who in ("everyone", self.person))
        return (
            level + individual.normal(0, 0.2) + 0.45 * _wave(shared, clip_times) + 0.3 * _wave(individual, clip_times)
        )

    def position(
        self, dimension: str, stimulus: str, label: str, clip_times: Times, norm: float | None = None
    ) -> Times:
        """Return this participant's rating over time, as a position on the scale from 0 to 1."""
        style = seeded(self.seed, "rating style", self.person)
        felt = self.trace(dimension, stimulus, label, clip_times, norm) * style.uniform(0.8, 1.2) + style.normal(0, 0.1)
        return np.clip(0.5 + felt / FULL_SCALE / 2, 0, 1)


def _wave(rng: np.random.Generator, times: Times) -> Times:
    """Return a slow random fluctuation, as the sum of four sine waves."""
    periods, weights = rng.uniform((5, 25, 25, 25), (14, 120, 120, 120)), rng.normal(0, (0.3, 0.55, 0.55, 0.55))
    return np.asarray(np.sin(2 * np.pi * times[:, None] / periods) @ weights)
