"""Makes webcam-like sequences from the portraits of the Face Research Lab London set."""

import cv2
import numpy as np
import pandas as pd

from affectrig.data.face_points import POINTS
from affectrig_hardware.sources.video_writer import VideoWriter
from affectrig_signals.face.frames import score_frames
from affectrig_signals.face.responses import WindowSummary, classify_response
from affectrig_signals.face.sensors import with_sensors
from affectrig_signals.face.tracking import MeshTracker, track_pictures
from affectrig_signals.face.trained import TrainedModels
from tests.lab import DATA, MODELS

LONDON = DATA / "faces" / "london"
CLIP = DATA / "stimuli" / "clips" / "face_20s.mp4"
TABLES = DATA / "faces" / "tables"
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


def verdict_of(baseline, stimulus, **options):
    summaries = (WindowSummary.of(frames.to_numpy(float), list(frames)) for frames in (baseline, stimulus))
    return classify_response(*summaries, **options)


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
            found[name, source[:-1] or "default"] = verdict_of(table[:count], table[count:])["verdict"]
    return found


TEMPLATE_POINTS = dict(
    zip(
        [name for name in POINTS if not name.startswith(("nose", "corner"))] + ["corner_right_1", "corner_left_1"],
        [
            *(71, 72, 73, 74, 76, 77, 78, 79, 81, 82),
            *(18, 19, 21, 22, 30, 28, 23, 24, 26, 27, 33, 31),
            *(89, 90, 91, 107, 106, 105, 96, 101, 87, 93),
        ],
        strict=True,
    )
)
"""The point of the London set's template that is nearest in meaning to each of ours."""


def wearing_sensors(picture):
    return with_sensors(picture, MeshTracker(MODELS).process(picture))


def marked_frames(folder, chosen, dress=lambda picture: picture):
    """Writes these people's neutral portraits, and a table of the set's reference points for `face-train points`."""
    rows = []
    for person in chosen:
        cv2.imwrite(str(folder / f"{person}.png"), dress(portrait(person))[..., ::-1])
        marks = np.loadtxt(LONDON / "neutral" / f"{person}.tem", skiprows=1, max_rows=189) / 2
        points = {f"{name}_{axis}": marks[n, i] for name, n in TEMPLATE_POINTS.items() for i, axis in enumerate("xy")}
        rows.append({"file": f"{person}.png", "participant": person} | points)
    pd.DataFrame(rows).to_csv(folder / "marks.csv", index=False)
    return folder / "marks.csv"


def camera_video(path, pictures):
    """Writes these frames as the camera's process would."""
    writer = VideoWriter(path, (640, 480), RATE, 0, "camera", "")
    for number, picture in enumerate(pictures):
        writer.add(number / RATE, np.ascontiguousarray(picture[..., ::-1]))
    writer.close()
    return path
