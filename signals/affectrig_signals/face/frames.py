"""Turns a track into a table with a row for each frame: pose, movements, action units, emotions, valence and arousal.

Emotions have up to three sources, which are averaged. Each also keeps its own columns, with a prefix: `net_` for the
tracker's network, `hmm_` for the regional hidden Markov models, and `units_` for a lab's SVM on action units. Without
enough frames for the HMMs, as in a single picture, `shape_` takes their place.
"""

from itertools import pairwise

import numpy as np
import pandas as pd

from affectrig.data.face_points import EMOTIONS
from affectrig.data.recording import Samples, Times
from affectrig_signals.face.geometry import facial_distances, find_blinks, find_oscillations, fit_shape_model
from affectrig_signals.face.regions import emotions_from_prototypes
from affectrig_signals.face.track import EVENTS, POSE, SMILE, TEXTURE, Track
from affectrig_signals.face.trained import TrainedModels

CIRCUMPLEX = pd.DataFrame(
    [(0, 0), (0.9, 0.4), (-0.8, -0.4), (-0.7, 0.7), (-0.7, 0.8), (-0.8, 0.4), (0.1, 0.8)],
    list(EMOTIONS),
    ["valence", "arousal"],
)
"""The weight of each emotion in the derived valence and arousal."""
MAX_GAP_SECONDS = 0.5
"""After a longer time with no face, a new continuous segment begins."""
MIN_FRAMES_FOR_SHAPE = 5


def score_frames(
    track: Track, times: Times, resting: Samples | None, trained: TrainedModels, hmms_only: bool = False
) -> pd.DataFrame:
    """Returns a row for each frame of the track. The column `found` says whether the frame shows the participant's
    face, with no hand over it.

    `resting` is a mask of the frames that show the neutral face. If it is None, the frames that the network finds most
    neutral are used. With `hmms_only`, the other sources of emotions count only if the HMMs cannot be run.
    """
    covered, track = track.outputs.filter(["covered"]), track.without_bystanders()
    if covered.size:
        track = track.without(covered["covered"].to_numpy() > 0)
    table, seen = track.outputs.filter(regex=f"^(?!{TEXTURE}|{SMILE}|covered)").astype(float), track.has_points
    sources = {"net": table[list(EMOTIONS)]} if set(EMOTIONS) <= set(table) else {}
    table = table.drop(columns=list(EMOTIONS), errors="ignore")
    if seen.sum() >= MIN_FRAMES_FOR_SHAPE and track.has_depth:
        neutral = _neutral_frames(resting, sources.get("net"), seen)
        geometry, sources["hmm"] = _score_shape(track.select(np.flatnonzero(seen)), times[seen], neutral[seen], trained)
        geometry.index = sources["hmm"].index = table.index[seen]
        table = table.drop(columns=geometry.columns, errors="ignore").join(geometry)
    elif SMILE in track.outputs:
        smile = track.outputs[SMILE].astype(float)
        sources["shape"] = pd.DataFrame(dict.fromkeys(EMOTIONS, 0 * smile) | {"neutral": 1 - smile, "happiness": smile})
    if trained.emotions and (from_units := trained.emotions.predict(table)) is not None:
        sources["units"] = from_units
    blinking = table.pop("blinking").eq(True) if "blinking" in table else pd.Series(False, table.index)
    sources = {name: _interpolate_blinks(values.reindex(table.index), blinking) for name, values in sources.items()}
    if used := [sources["hmm"]] if hmms_only and "hmm" in sources else list(sources.values()):
        emotions = pd.concat(used).groupby(level=0).mean()
        found = emotions.notna().all(axis=1)
    else:
        emotions = pd.DataFrame(np.nan, table.index, list(EMOTIONS))
        found = table.notna().any(axis=1) | seen
    dimensions = {name: table.pop(name) if name in table else emotions @ CIRCUMPLEX[name] for name in CIRCUMPLEX}
    by_source = [values.add_prefix(f"{name}_") for name, values in sources.items()]
    return pd.concat([found.rename("found"), emotions.assign(**dimensions), table, *by_source, covered], axis=1)


def _neutral_frames(resting: Samples | None, network: pd.DataFrame | None, seen: Samples) -> Samples:
    """The resting frames if there are enough, or else the network's most neutral quarter, or else all with a face."""
    if resting is not None and (resting & seen).sum() >= MIN_FRAMES_FOR_SHAPE:
        return resting
    if network is None or network["neutral"][seen].isna().any():
        return seen
    return np.asarray(network["neutral"] >= network["neutral"][seen].quantile(0.75))


def _score_shape(
    track: Track, times: Times, neutral: Samples, trained: TrainedModels
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Returns the geometric measures and the HMMs' emotions, for a track that has landmarks in every frame."""
    shapes, fitted_pose = fit_shape_model(track.points, track.anchors)
    breaks = np.flatnonzero(np.diff(times) > MAX_GAP_SECONDS) + 1
    segments = [slice(*ends) for ends in pairwise([0, *breaks, len(times)])]
    rate, distances = 1 / max(float(np.median(np.diff(times))), 1e-3), facial_distances(shapes)
    tracker_pose = track.outputs.reindex(columns=list(POSE)).to_numpy(float)
    pose = np.where(np.isfinite(tracker_pose), tracker_pose, fitted_pose)
    events = np.zeros((len(times), 4))
    for segment in segments:
        pitch, yaw = pose[segment, 0], pose[segment, 1]
        blinks, blinking = find_blinks(distances["eye_opening"].to_numpy()[segment], times[segment], rate)
        nods, shakes = find_oscillations(pitch, yaw, times[segment]), find_oscillations(yaw, pitch, times[segment])
        events[segment] = np.column_stack([blinks, nods, shakes, blinking])
    changes = _interpolate_blinks(distances - distances[neutral].median(), pd.Series(events[:, 3] > 0))
    predict_emotions = trained.hmms.predict if trained.hmms else emotions_from_prototypes
    table = changes.join(pd.DataFrame(np.hstack([pose, events]), columns=[*POSE, *EVENTS, "blinking"]))
    if trained.units:
        table = table.join(trained.units.predict(shapes, track.outputs.filter(like=TEXTURE).to_numpy(float)))
    return table, predict_emotions(changes, segments, rate)


def _interpolate_blinks(values: pd.DataFrame, blinking: pd.Series) -> pd.DataFrame:
    """Interpolates across blinks, which would otherwise look like expressions. Frames with no face stay missing."""
    known = values.notna().all(axis=1)
    if not (known & ~blinking).any():
        return values
    return values.mask(blinking, axis=0).interpolate(limit_direction="both").where(known, axis=0)
