"""The rig test's check that the camera shows a face that is large enough, well lit and in focus."""

import cv2
import numpy as np

from affectrig.checks.rig_findings import Finding
from affectrig.data.recording import Recording, Samples
from affectrig_analysis.features.video.decoding import pictures_at
from affectrig_signals.face.tracking import MeshTracker, face_crop
from affectrig_signals.vision.crop import Crop
from affectrig_signals.weights import weights_fault, weights_folder, weights_remedy

CHECKED_FRAMES = 30
MIN_FOUND_SHARE, MIN_FACE_PIXELS = 0.9, 90
MIN_LIGHT, MAX_LIGHT = 45, 215
"""The face's mean grey level, from 0 to 255."""
MIN_SHARPNESS = 0.16
"""The SD of the face's Laplacian divided by the SD of the face, at a size of 112 pixels."""


def check_camera(camera: Recording) -> list[Finding]:
    """Judges the last frames, in which the exposure has settled."""
    name, (path, first) = camera.device, camera.videos[-1]
    if fault := weights_fault("face"):
        return [Finding(name, "not tested", f"Face in {name}: unmeasured, since {fault}.", weights_remedy("face"))]
    tracker, seconds = MeshTracker(weights_folder()), camera.channel("video_time")[first:][-CHECKED_FRAMES:]
    faces, levels = [], []
    for picture in pictures_at(path, seconds):
        if picture is not None:
            levels.append(picture.mean())
            if (mesh := tracker.process(picture)) is not None:
                faces.append(_size_light_and_sharpness(picture, face_crop(mesh)))
    if len(faces) < MIN_FOUND_SHARE * len(seconds):
        is_dark = np.mean(levels or [0]) < MIN_LIGHT
        advice = "It is too dark: add light." if is_dark else "Seat someone, and aim the camera at them."
        text = f"Face in {name}: NOT FOUND in {len(seconds) - len(faces)} of {len(seconds)} frames."
        return [Finding(name, "failed", text, advice)]
    pixels, light, sharpness = np.median(faces, axis=0)
    lit = "TOO DARK: add light from the front." if light < MIN_LIGHT else "TOO BRIGHT: dim the light."
    checks = [
        (
            pixels >= MIN_FACE_PIXELS,
            f"Face in {name}: found, {pixels:.0f} pixels high.",
            "TOO SMALL: move the camera closer.",
        ),
        (MIN_LIGHT <= light <= MAX_LIGHT, f"Light on the face: {light:.0f} of 255.", lit),
        (sharpness >= MIN_SHARPNESS, f"Sharpness: {sharpness:.2f}.", "BLURRED: focus the camera."),
    ]
    return [Finding.judged(name, *check) for check in checks]


def _size_light_and_sharpness(picture: Samples, face: Crop) -> tuple[float, float, float]:
    # Only the middle of the crop is used, since its corners show the room.
    grey = cv2.cvtColor(face.extract(picture, 112), cv2.COLOR_RGB2GRAY)[20:92, 24:88].astype(np.float32)
    edges = cv2.Laplacian(cv2.GaussianBlur(grey, (0, 0), 0.7), cv2.CV_32F)  # smoothed, or noise would look sharp
    return face.side, float(grey.mean()), float(edges.std() / max(grey.std(), 1))
