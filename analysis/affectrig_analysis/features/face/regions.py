"""Four regions of the face, each with a hidden Markov model of its states, and the emotions that those spell."""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd

from affectrig.data.face_points import EMOTIONS, POINTS
from affectrig.data.recording import Samples


@dataclass(frozen=True)
class Region:
    measures: tuple[str, ...]
    states: dict[str, tuple[float, ...]]
    """Where each starts, as a change from the neutral face in outer-eye distances, which are about 90 mm."""
    spread: tuple[float, ...]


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
"""The states of each region that an emotion allows."""
STAY_SECONDS = 2.0
PRIOR_SECONDS = 5.0
"""A state's starting place counts as much as seeing it for this long."""
FURTHEST = (0.8, 2.5)
"""Times its starting distance from neutral. Otherwise, a state that never occurs would settle on noise."""


def measures(shapes: Samples) -> pd.DataFrame:
    """Of frames × 41 × 3 with the head held still."""

    def down(*names: str) -> Samples:
        chosen = [place for place, point in enumerate(POINTS) if point.startswith(names)]
        return np.asarray(shapes[:, chosen, 1].mean(axis=1))

    eyes = down("eye_right_1", "eye_right_4", "eye_left_1", "eye_left_4")
    upper, lower = (down(*(f"eye_{side}_{n}" for side in ("right", "left") for n in lid)) for lid in ((2, 3), (5, 6)))
    corners = shapes[:, [POINTS.index("corner_right_1"), POINTS.index("corner_left_1")]]
    return pd.DataFrame(
        {
            "brow_height": eyes - down("brow"),
            "eye_opening": lower - upper,
            "mouth_opening": down("mouth_4", "mouth_5", "mouth_6") - down("mouth_1", "mouth_2", "mouth_3"),
            "corner_height": eyes - corners[..., 1].mean(axis=1),
            "mouth_width": np.abs(corners[:, 1, 0] - corners[:, 0, 0]),
        }
    )


def state_probabilities(region: Region, changes: Samples, lengths: list[int], rate: float) -> Samples:
    """Frames × states. The states start from geometry, and are refined on these very frames."""
    from hmmlearn.hmm import GaussianHMM

    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    start, count = np.array(list(region.states.values()), float), len(region.states)
    leave = min(1 / (STAY_SECONDS * rate), 0.5)
    moves = np.where(np.eye(count), 1 - leave, leave / (count - 1))
    priors = {"means_prior": start, "means_weight": PRIOR_SECONDS * rate, "transmat_prior": 1 + moves * 60 * rate}
    model = GaussianHMM(count, "diag", n_iter=3, params="mt", init_params="", **priors)
    model.startprob_, model.transmat_, model.means_ = np.r_[0.9, np.full(count - 1, 0.1 / (count - 1))], moves, start
    jitter = 1.4826 * np.median(np.abs(np.diff(changes, axis=0, prepend=changes[:1])), axis=0) / np.sqrt(2)
    model.covars_ = np.tile(np.square(region.spread) + jitter**2, (count, 1))
    model.fit(changes, lengths)
    along = np.sum(model.means_ * start, axis=1) / np.maximum(np.sum(start**2, axis=1), 1e-12)
    model.means_ = start * np.clip(along, *FURTHEST)[:, None]
    return np.asarray(model.predict_proba(changes, lengths))


def emotions_by_prototype(changes: pd.DataFrame, lengths: list[int], rate: float) -> pd.DataFrame:
    """Each one's chance that all regions are in a state that it allows. What fits none counts as neutral."""
    fits = pd.DataFrame(1.0, changes.index, list(EMOTIONS))
    for place, region in enumerate(REGIONS.values()):
        states = state_probabilities(region, changes[list(region.measures)].to_numpy(), lengths, rate)
        for emotion, allowed in PROTOTYPES.items():
            fits[emotion] *= states[:, np.isin(list(region.states), allowed[place].split())].sum(axis=1)
    fits["neutral"] += (1 - fits.sum(axis=1)).clip(lower=0)
    return fits.div(fits.sum(axis=1), axis=0)
