"""Pictures to a Track."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from affectrig.data.recording import Samples
from affectrig_analysis.features.face.cuts import Cut
from affectrig_analysis.features.face.expression_net import built_in_net, own_net
from affectrig_analysis.features.face.mesh import LEFT_EYE, RIGHT_EYE, Follower, landmarker_part
from affectrig_analysis.features.face.shape import angles, superimpose
from affectrig_analysis.features.face.track import POSE, Track
from affectrig_analysis.features.face.weights import CANONICAL

# fmt: off
MESH_POINTS = [
    70, 63, 105, 66, 107, 336, 296, 334, 293, 300, 33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380,
    37, 0, 267, 314, 17, 84, 13, 14, 61, 40, 91, 78, 81, 291, 270, 321, 308, 311, 1,
]
RIGID_POINTS = [
    33, 133, 362, 263, 10, 151, 168, 6, 197, 195, 5, 4, 109, 338, 67, 297, 54, 284, 21, 251, 127, 356, 234, 454,
]
BLENDSHAPE_POINTS = [
    0, 1, 4, 5, 6, 7, 8, 10, 13, 14, 17, 21, 33, 37, 39, 40, 46, 52, 53, 54, 55, 58, 61, 63, 65, 66, 67, 70, 78, 80, 81,
    82, 84, 87, 88, 91, 93, 95, 103, 105, 107, 109, 127, 132, 133, 136, 144, 145, 146, 148, 149, 150, 152, 153, 154,
    155, 157, 158, 159, 160, 161, 162, 163, 168, 172, 173, 176, 178, 181, 185, 191, 195, 197, 234, 246, 249, 251, 263,
    267, 269, 270, 276, 282, 283, 284, 285, 288, 291, 293, 295, 296, 297, 300, 308, 310, 311, 312, 314, 317, 318, 321,
    323, 324, 332, 334, 336, 338, 356, 361, 362, 365, 373, 374, 375, 377, 378, 379, 380, 381, 382, 384, 385, 386, 387,
    388, 389, 390, 397, 398, 400, 402, 405, 409, 415, 454, 466, *range(468, 478),
]
"""What MediaPipe's blendshape model takes."""
PROXIES = {
    "AU01": [3], "AU02": [4, 5], "AU04": [1, 2], "AU05": [21, 22], "AU07": [19, 20], "AU10": [48, 49], "AU12": [44, 45],
    "AU14": [28, 29], "AU15": [30, 31], "AU16": [34, 35], "AU17": [42], "AU18": [38], "AU20": [46, 47], "AU22": [32],
    "AU24": [36, 37], "AU26": [25], "AU28": [40, 41], "AU45": [9, 10],
}
"""The blendshapes whose mean stands in for an action unit. Those for AU6 and AU9 never leave 0."""
# fmt: on
_EYES = ((33, 133, 468), (362, 263, 473))
EYEBALL, IRIS_HEIGHT = 0.42, 0.08
"""As shares of the eye's width: its radius, and how far above its corners the iris is when it looks ahead."""


@cache
def _canonical(weights: Path) -> Samples:
    """Its y is up and its z towards the viewer, where a picture's are down and away."""
    lines = (weights / CANONICAL).read_text().splitlines()
    return np.asarray(np.array([line.split()[1:] for line in lines if line.startswith("v ")], float) * (1, -1, -1))


def face_cut(mesh: Samples) -> Cut:
    return Cut.around(mesh, mesh[RIGHT_EYE], mesh[LEFT_EYE], 1.0)


def track_pictures(pictures: Iterable[Samples | None], weights: Path, model: Path | None = None) -> Track:
    """RGB frames of one stretch of video. None stands for one that could not be decoded."""
    follower, blend = Follower(weights), landmarker_part(weights, "face_blendshapes")
    # A lab's model may give only valence and arousal, and the emotions must still come from somewhere.
    nets = [own_net(model)] if model else []
    nets = nets if nets and "happiness" in nets[0].model.outputs else [built_in_net(weights), *nets]
    kept, readings = [], list[dict[str, float]]()
    for picture in pictures:
        # The median takes out hot and dead pixels, which throw both networks.
        picture = None if picture is None else cv2.medianBlur(picture, 3)
        mesh = None if picture is None else follower.points(picture)
        if picture is None or mesh is None:
            kept.append(np.full((len(MESH_POINTS) + len(RIGID_POINTS), 3), np.nan, np.float32))
            readings.append({})
            continue
        shapes = blend(mesh[BLENDSHAPE_POINTS, :2].astype(np.float32))[0].tolist()
        found = {name: value for net in nets for name, value in net.read(picture, face_cut(mesh)).items()}
        found |= {f"{unit}_proxy": sum(shapes[i] for i in own) / len(own) for unit, own in PROXIES.items()}
        kept.append(mesh[MESH_POINTS + RIGID_POINTS].astype(np.float32))
        readings.append(found | _gaze(mesh))
    points, anchors = np.split(
        np.reshape(kept, (len(kept), len(MESH_POINTS + RIGID_POINTS), 3)), [len(MESH_POINTS)], axis=1
    )
    track = Track(points, anchors, pd.DataFrame(readings, dtype=np.float32).reindex(range(len(kept))))
    if (seen := track.has_points).any():
        track.readings.loc[seen, list(POSE)] = angles(superimpose(anchors[seen], _canonical(weights)[RIGID_POINTS])[0])
    return track


def _gaze(mesh: Samples) -> dict[str, float]:
    """Degrees from where the head points, towards the picture's right and down, by where each iris lies."""
    offsets = []
    for first, second, iris in _EYES:
        across, off = (mesh[second] - mesh[first])[:2], (mesh[iris] - (mesh[first] + mesh[second]) / 2)[:2]
        offsets.append(np.array([across @ off, across[0] * off[1] - across[1] * off[0]]) / (across @ across) / EYEBALL)
    x, y = np.degrees(np.arcsin(np.clip(np.mean(offsets, axis=0) + np.array([0, IRIS_HEIGHT / EYEBALL]), -1, 1)))
    return {"gaze_x": float(x), "gaze_y": float(y)}
