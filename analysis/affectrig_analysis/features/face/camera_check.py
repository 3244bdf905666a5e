"""Whether a camera's picture is good enough, before anyone's session depends on it."""

import cv2
import numpy as np

from affectrig.data.recording import Recording, Samples
from affectrig_analysis.features.face.cuts import Cut
from affectrig_analysis.features.face.mesh import Follower
from affectrig_analysis.features.face.tracking import face_cut
from affectrig_analysis.features.face.video import pictures_at
from affectrig_analysis.features.face.weights import REMEDY, weights_fault, weights_folder

FRAMES = 30
LEAST_FOUND, LEAST_PIXELS = 0.9, 90
LIGHT = (45, 215)
"""The face's mean, of 255."""
LEAST_SHARPNESS = 0.16
"""The SD of the Laplacian over that of the face itself, at 112 pixels."""


def check_camera(camera: Recording) -> list[str]:
    """From its last frames, by when its exposure has settled."""
    name, (path, first) = camera.device, camera.videos[-1]
    if fault := weights_fault():
        return [f"Face in {name}: unmeasured, since {fault}. {REMEDY}"]
    follower, faces, frames = Follower(weights_folder()), [], camera.channel("video_time")[first:][-FRAMES:]
    levels = []
    for picture in filter(lambda picture: picture is not None, pictures_at(path, frames)):
        assert picture is not None
        levels.append(picture.mean())
        if (mesh := follower.points(picture)) is not None:
            faces.append(_qualities(picture, face_cut(mesh)))
    if len(faces) < LEAST_FOUND * len(frames):
        advice = (
            "It is too dark: add light."
            if np.mean(levels or [0]) < LIGHT[0]
            else "Seat someone, and aim the camera at them."
        )
        return [f"Face in {name}: NOT FOUND in {len(frames) - len(faces)} of {len(frames)} frames. {advice}"]
    pixels, light, sharpness = np.median(faces, axis=0)
    lit = "TOO DARK: add light from the front" if light < LIGHT[0] else "TOO BRIGHT" if light > LIGHT[1] else "good"
    return [
        f"Face in {name}: found, {pixels:.0f} pixels high"
        + (", TOO SMALL: move the camera closer." if pixels < LEAST_PIXELS else "."),
        f"Light on it: {light:.0f} of 255, {lit}.",
        f"Sharpness: {sharpness:.2f}, " + ("good." if sharpness >= LEAST_SHARPNESS else "BLURRED: focus the camera."),
    ]


def _qualities(picture: Samples, face: Cut) -> tuple[float, float, float]:
    # The middle only, since the cut's corners show the room.
    grey = cv2.cvtColor(face.of(picture, 112), cv2.COLOR_RGB2GRAY)[20:92, 24:88].astype(np.float32)
    edges = cv2.Laplacian(cv2.GaussianBlur(grey, (0, 0), 0.7), cv2.CV_32F)  # smoothed, so that noise is no sharpness
    return face.side, float(grey.mean()), float(edges.std() / max(grey.std(), 1))
