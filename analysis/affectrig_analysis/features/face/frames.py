"""A Track to a row for each frame: pose, behaviour, action units, emotions, valence and arousal."""

from itertools import pairwise

import numpy as np
import pandas as pd

from affectrig.data.face_points import EMOTIONS
from affectrig.data.recording import Samples, Times
from affectrig_analysis.features.face.behaviour import blinks, swings
from affectrig_analysis.features.face.regions import emotions_by_prototype, measures
from affectrig_analysis.features.face.shape import fit_shapes
from affectrig_analysis.features.face.track import POSE, Track
from affectrig_analysis.features.face.trained import Trained

CIRCUMPLEX = pd.DataFrame(
    [(0, 0), (0.9, 0.4), (-0.8, -0.4), (-0.7, 0.7), (-0.7, 0.8), (-0.8, 0.4), (0.1, 0.8)],
    list(EMOTIONS),
    ["valence", "arousal"],
)
LONGEST_BREAK = 0.5
"""Seconds without a face after which a new stretch begins."""
LEAST_FRAMES = 5
EVENTS = ("blink", "nod", "shake")


def read_frames(
    track: Track, times: Times, resting: Samples | None, trained: Trained, hmms_alone: bool = False
) -> pd.DataFrame:
    """`resting` marks the frames that show the person's neutral face. Without it, the net picks them."""
    track = track.without_bystanders()
    table, seen = track.readings.astype(float), track.has_points
    sources = {"net": table[list(EMOTIONS)]} if set(EMOTIONS) <= set(table) else {}
    table = table.drop(columns=list(EMOTIONS), errors="ignore")
    if seen.sum() >= LEAST_FRAMES and track.has_depth:
        neutral = _neutral_frames(resting, sources.get("net"), seen)
        geometry, sources["hmm"] = _from_points(track.rows(np.flatnonzero(seen)), times[seen], neutral[seen], trained)
        geometry.index = sources["hmm"].index = table.index[seen]
        table = table.drop(columns=geometry.columns, errors="ignore").join(geometry)
    if trained.emotions and (from_units := trained.emotions.predict(table)) is not None:
        sources["units"] = from_units
    disturbed = table.pop("blinking").eq(True) if "blinking" in table else pd.Series(False, table.index)
    sources = {name: _bridged(values.reindex(table.index), disturbed) for name, values in sources.items()}
    used = [sources["hmm"]] if hmms_alone and "hmm" in sources else list(sources.values())
    emotions = pd.concat(used).groupby(level=0).mean() if used else pd.DataFrame(np.nan, table.index, list(EMOTIONS))
    for name in CIRCUMPLEX:
        table[name] = table[name] if name in table else emotions @ CIRCUMPLEX[name]
    found = (emotions.notna().all(axis=1) if used else table.notna().any(axis=1) | seen).rename("found")
    apart = [values.add_prefix(f"{name}_") for name, values in sources.items()]
    return pd.concat([found, emotions, table[list(CIRCUMPLEX)], table.drop(columns=list(CIRCUMPLEX)), *apart], axis=1)


def _neutral_frames(resting: Samples | None, net: pd.DataFrame | None, seen: Samples) -> Samples:
    if resting is not None and (resting & seen).sum() >= LEAST_FRAMES:
        return resting
    if net is None or net["neutral"][seen].isna().any():
        return seen
    return np.asarray(net["neutral"] >= net["neutral"][seen].quantile(0.75))


def stretches(times: Times) -> list[slice]:
    return [slice(*ends) for ends in pairwise([0, *np.flatnonzero(np.diff(times) > LONGEST_BREAK) + 1, len(times)])]


def _from_points(track: Track, times: Times, neutral: Samples, trained: Trained) -> tuple[pd.DataFrame, pd.DataFrame]:
    shapes, parts = fit_shapes(track.points, track.anchors), stretches(times)
    rate, absolute = 1 / max(float(np.median(np.diff(times))), 1e-3), measures(shapes.points)
    own_pose = track.readings.reindex(columns=list(POSE)).to_numpy(float)
    pose = np.where(np.isfinite(own_pose), own_pose, shapes.pose)
    marks = np.zeros((len(times), 4), bool)
    for part in parts:
        pitch, yaw = pose[part, 0], pose[part, 1]
        begun, disturbed = blinks(absolute["eye_opening"].to_numpy()[part], times[part], rate)
        marks[part] = np.column_stack(
            [begun, swings(pitch, yaw, times[part]), swings(yaw, pitch, times[part]), disturbed]
        )
    changes = _bridged(absolute - absolute[neutral].median(), pd.Series(marks[:, 3]))
    lengths = [part.stop - part.start for part in parts]
    emotions = (
        trained.hmms.predict(changes, parts, rate) if trained.hmms else emotions_by_prototype(changes, lengths, rate)
    )
    table = changes.join(pd.DataFrame(pose, columns=list(POSE))).join(
        pd.DataFrame(marks * 1.0, columns=[*EVENTS, "blinking"])
    )
    if trained.units:
        table = table.join(trained.units.predict(shapes.points))
    return table, emotions


def _bridged(values: pd.DataFrame, disturbed: pd.Series) -> pd.DataFrame:
    """A blink is no emotion, so its frames take the values on either side. A frame with no face stays missing."""
    known = values.notna().all(axis=1)
    if not (known & ~disturbed).any():
        return values
    return values.mask(disturbed, axis=0).interpolate(limit_direction="both").where(known, axis=0)
