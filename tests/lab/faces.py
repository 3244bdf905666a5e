"""Makes webcam-like sequences from the portraits of the Face Research Lab London set."""

import cv2
import numpy as np

from affectrig_signals.face.frames import score_frames
from affectrig_signals.face.responses import classify_response
from affectrig_signals.face.tracking import track_pictures
from affectrig_signals.face.trained import TrainedModels
from tests.lab import DATA, MODELS

LONDON = DATA / "faces" / "london"
RATE = 15


def people():
    return sorted(path.stem for path in (LONDON / "smiling").glob("*.jpg"))


def portrait(person, look="neutral"):
    return cv2.imread(str(LONDON / look / f"{person}.jpg"))[..., ::-1].copy()


def corner_errors(person):
    """The tracking error at the four eye corners and the two mouth corners, as shares of the outer-eye distance."""
    reference = np.loadtxt(LONDON / "neutral" / f"{person}.tem", skiprows=1, max_rows=189)[[18, 22, 23, 27, 87, 93]] / 2
    found = track_pictures([portrait(person)], MODELS).points[0, [10, 13, 16, 19, 30, 35], :2]
    return np.linalg.norm(found - reference, axis=1) / np.linalg.norm(reference[0] - reference[3])


def framed(picture, scale=0.7, shift=(0, 0), degrees=0.0, onto=None):
    """Places a portrait in a frame of 640 × 480 pixels."""
    affine = cv2.getRotationMatrix2D((337, 337), degrees, scale)
    affine[:, 2] += np.subtract((320, 240), 337) + shift
    canvas = np.full((480, 640, 3), 225, np.uint8) if onto is None else onto.copy()
    return cv2.warpAffine(picture, affine, (640, 480), canvas, borderMode=cv2.BORDER_TRANSPARENT)


def filmed(pictures, seed):
    """Yields frames with sensor noise, flicker, and a head that sways by a few pixels and degrees."""
    rng = np.random.default_rng(seed)
    phases, noise = rng.uniform(0, 6.3, 4), rng.normal(0, 4, (520, 680, 3)).astype(np.float32)
    for number, picture in enumerate(pictures):
        x, y, turn, zoom = np.sin(number / RATE * np.array([1.3, 0.9, 1.1, 0.6]) + phases)
        frame = framed(picture, 0.7 * (1 + 0.02 * zoom), (8 * x, 5 * y), 3 * turn) * np.float32(rng.normal(1, 0.01))
        top, left = rng.integers(40, size=2)
        yield (frame + noise[top : top + 480, left : left + 640]).clip(0, 255).astype(np.uint8)


def verdicts(person, seconds=2):
    """Classifies a smile and a neutral face by both sources together, by the network alone and by the HMMs alone."""
    count, neutral = seconds * RATE, portrait(person)
    pictures = [neutral] * 2 * count + [portrait(person, "smiling")] * count
    track, times = track_pictures(filmed(pictures, int(person)), MODELS), np.arange(3 * count) / RATE
    found = {}
    for name, rows in (("neutral", np.r_[: 2 * count]), ("smiling", np.r_[count : 3 * count])):
        frames = score_frames(track.select(rows), times[rows], np.arange(2 * count) < count, TrainedModels())
        for source in ("", "net_", "hmm_"):
            table = frames.filter(regex=f"^{source}").rename(columns=lambda c, source=source: c.removeprefix(source))
            found[name, source[:-1] or "default"] = classify_response(table[:count], table[count:])["verdict"]
    return found
