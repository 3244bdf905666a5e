"""Infers emotions from the movements of four regions of the face, with a hidden Markov model (HMM) for each region.

Each region's HMM estimates its state, such as raised brows. Prototypes from the Facial Action Coding System (FACS)
then say which combinations of states make up each emotion. This needs no training data.
"""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from affectrig.data.face_points import EMOTIONS
from affectrig.data.recording import Samples


@dataclass(frozen=True)
class Region:
    """A region of the face. Values are changes from the neutral face, in outer-eye distances of about 90 mm."""

    distances: tuple[str, ...]
    """The columns of `geometry.facial_distances` that describe it."""
    states: dict[str, tuple[float, ...]]
    """The initial mean of each state."""
    sd: tuple[float, ...]


REGIONS = {
    "brows": Region(("brow_height",), {"neutral": (0,), "raise": (0.05,), "fall": (-0.04,)}, (0.012,)),
    "eyes": Region(("eye_opening",), {"neutral": (0,), "open": (0.025,), "close": (-0.04,)}, (0.009,)),
    "mouth": Region(("mouth_opening",), {"neutral": (0,), "open": (0.1,), "close": (-0.05,)}, (0.02,)),
    "corners": Region(
        ("corner_height", "mouth_width"),
        {"neutral": (0, 0), "up": (0.035, 0.06), "down": (-0.045, 0), "pull": (-0.025, 0.09), "pucker": (0, -0.08)},
        (0.011, 0.02),
    ),
}
PROTOTYPES = {
    "neutral": ("neutral", "neutral close open", "neutral open close", "neutral pucker"),
    "happiness": ("neutral raise fall", "neutral close open", "neutral open close", "up"),  # AU 6, 12
    "sadness": ("neutral raise fall", "neutral close", "neutral close", "down"),  # AU 1, 4, 15
    "anger": ("fall", "neutral open close", "neutral close", "neutral pucker"),  # AU 4, 5, 7, 23
    "fear": ("raise fall neutral", "open neutral", "open neutral", "pull"),  # AU 1, 2, 4, 5, 20, 26
    "disgust": ("fall", "close neutral", "open", "neutral down"),  # AU 9, 15, 16
    "surprise": ("raise", "open neutral", "open neutral", "neutral pucker"),  # AU 1, 2, 5, 26
}
"""The states that each emotion allows in each region, in the order of REGIONS."""
SD_BETWEEN_PEOPLE = 0.04
"""How much the width and the place of the resting mouth differ between people, which is about 3.5 mm."""
DWELL_SECONDS = 2.0
"""How long a state is expected to last."""
PRIOR_SECONDS = 5.0
"""A state's initial mean has the weight of this many seconds of data."""
MEAN_LIMITS = (0.8, 2.5)
"""A fitted mean stays between these multiples of the initial one. Otherwise an unused state would settle on noise."""


def emotions_from_prototypes(changes: pd.DataFrame, segments: list[slice], rate: float) -> pd.DataFrame:
    """Returns frames × emotions: the probability that every region is in a state that the emotion allows.

    `changes` holds the facial distances minus the neutral face's. Whatever fits no prototype counts as neutral.
    """
    lengths = [segment.stop - segment.start for segment in segments]
    emotions = pd.DataFrame(1.0, changes.index, list(EMOTIONS))
    for index, region in enumerate(REGIONS.values()):
        states = _state_probabilities(region, changes[list(region.distances)].to_numpy(), lengths, rate)
        for emotion, allowed in PROTOTYPES.items():
            emotions[emotion] *= states[:, np.isin(list(region.states), allowed[index].split())].sum(axis=1)
    emotions["neutral"] += (1 - emotions.sum(axis=1)).clip(lower=0)
    return emotions.div(emotions.sum(axis=1), axis=0)


def smile_probability(changes: pd.DataFrame) -> Samples:
    """The probability that the lip corners are up, given the facial distances minus those of the average face.

    This is for a face whose own neutral look is unknown. Beforehand, happiness is as likely as each other emotion.
    """
    corners = REGIONS["corners"]
    values, up = changes[list(corners.distances)].to_numpy(), np.array(corners.states["up"])
    return np.asarray(expit((values - up / 2) @ up / SD_BETWEEN_PEOPLE**2 - np.log(len(EMOTIONS) - 1)))


def _state_probabilities(region: Region, changes: Samples, lengths: list[int], rate: float) -> Samples:
    """Adapts the region's HMM to these frames, and returns the posterior probabilities as frames × states."""
    from hmmlearn.hmm import GaussianHMM

    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    means, count = np.array(list(region.states.values()), float), len(region.states)
    leaving = min(1 / (DWELL_SECONDS * rate), 0.5)
    transitions = np.where(np.eye(count), 1 - leaving, leaving / (count - 1))
    priors = {"means_prior": means, "means_weight": PRIOR_SECONDS * rate, "transmat_prior": 1 + transitions * 60 * rate}
    model = GaussianHMM(count, "diag", n_iter=3, params="mt", init_params="", **priors)
    model.startprob_ = np.r_[0.9, np.full(count - 1, 0.1 / (count - 1))]
    model.transmat_, model.means_ = transitions, means
    jitter = 1.4826 * np.median(np.abs(np.diff(changes, axis=0, prepend=changes[:1])), axis=0) / np.sqrt(2)
    model.covars_ = np.tile(np.square(region.sd) + jitter**2, (count, 1))
    model.fit(changes, lengths)
    multiples = np.sum(model.means_ * means, axis=1) / np.maximum(np.sum(means**2, axis=1), 1e-12)
    model.means_ = means * np.clip(multiples, *MEAN_LIMITS)[:, None]
    return np.asarray(model.predict_proba(changes, lengths))
