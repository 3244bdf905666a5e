"""What a simulated participant feels. Their ratings and their body both follow it."""

import hashlib
from dataclasses import dataclass

import numpy as np

from affectrig.data.recording import Times

LEVELS = {"positive": 1.0, "neutral": 0.0, "negative": -1.0}
FULL_SCALE = 1.8
"""The feeling that reaches the end of a rating scale."""


def seeded(*keys: object) -> np.random.Generator:
    return np.random.default_rng(list(hashlib.sha256(repr(keys).encode()).digest()))


@dataclass(frozen=True)
class Feelings:
    seed: int
    person: int
    effect: float = 1.0
    """How strongly valence reaches the body. Ratings do not depend on it."""
    visit: int = 1

    def trace(self, dimension: str, stimulus: str, label: str, clip_times: Times) -> Times:
        """Valence is about +1 for a positive stimulus and −1 for a negative one, and wanders from there."""
        level = LEVELS.get(label, seeded(self.seed, "level", label or stimulus).choice([-1.0, 1.0]))
        if dimension.lower() == "arousal":
            level = abs(level) * 1.1 - 0.6
        shared, own = (seeded(self.seed, dimension, stimulus, who) for who in ("everyone", self.person))
        return level + own.normal(0, 0.2) + 0.45 * _wave(shared, clip_times) + 0.3 * _wave(own, clip_times)

    def position(self, dimension: str, stimulus: str, label: str, clip_times: Times) -> Times:
        """Where on a scale this person would put it, from 0 to 1."""
        style = seeded(self.seed, "rating style", self.person)
        felt = self.trace(dimension, stimulus, label, clip_times) * style.uniform(0.8, 1.2) + style.normal(0, 0.1)
        return np.clip(0.5 + felt / FULL_SCALE / 2, 0, 1)


def _wave(rng: np.random.Generator, times: Times) -> Times:
    periods, weights = rng.uniform((5, 25, 25, 25), (14, 120, 120, 120)), rng.normal(0, (0.3, 0.55, 0.55, 0.55))
    return np.asarray(np.sin(2 * np.pi * times[:, None] / periods) @ weights)
