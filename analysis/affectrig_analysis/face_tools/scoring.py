"""Scores any video, picture or tracker's table frame by frame, and audits how robust those scores are."""

from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from PIL import Image

from affectrig.data.face_points import EMOTIONS, POINT_CHANNELS
from affectrig.data.recording import Recording, Samples, Times
from affectrig.errors import UserError
from affectrig.io.files import require_file, write_atomically
from affectrig.io.formats.reading import read
from affectrig.io.formats.video import read_video
from affectrig.io.media.pictures import load_picture
from affectrig.io.suffixes import PICTURE_SUFFIXES
from affectrig_analysis.execution.result_files import csv_bytes, require_table_name
from affectrig_analysis.execution.workers import Progress, affordable_jobs, no_progress
from affectrig_analysis.features.video.decoding import MAX_PICTURE_SIDE, pictures_at, track_video
from affectrig_analysis.models.evaluation.agreement import concordance
from affectrig_signals.face.frames import score_frames
from affectrig_signals.face.track import POSE, Track
from affectrig_signals.face.tracking import ACTION_UNIT_PROXIES, track_pictures
from affectrig_signals.face.trained import TrainedModels, load_trained
from affectrig_signals.weights import require_weights

FRAMES_PER_JOB = 600
FIRST_COLUMNS = ["file", "time", "found", *EMOTIONS, "valence", "arousal", *POSE]


def score_files(
    paths: list[Path],
    output: Path,
    *,
    model: Path | None = None,
    trained: list[Path] | None = None,
    rate: float | None = None,
    points: bool = False,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> pd.DataFrame:
    """Writes a table with a row for each frame of each file, and returns it. This is `affectrig face`."""
    require_table_name(output, paths)
    for path in paths:
        require_file(path)
    models, tables = load_trained(trained or []), []
    for path in paths:
        track, times = track_file(path, rate, model, jobs or affordable_jobs(), progress)
        frames = score_frames(track, times, None, models).assign(file=str(path), time=times)
        if points:
            landmarks = pd.DataFrame(track.points.reshape(len(track), -1), columns=list(POINT_CHANNELS))
            frames = frames.join(landmarks[frames["found"]])
        tables.append(frames)
    table = pd.concat(tables, ignore_index=True)
    proxies = [] if table.columns.str.startswith("AU").any() else [f"{unit}_proxy" for unit in ACTION_UNIT_PROXIES]
    table = table.reindex(columns=list(dict.fromkeys([*FIRST_COLUMNS, *proxies, *table]))).astype({"found": int})
    write_atomically(output, csv_bytes(table))
    return table


def track_file(
    path: Path, rate: float | None = None, model: Path | None = None, jobs: int = 1, progress: Progress = no_progress
) -> tuple[Track, Times]:
    """Returns the track of a whole video, picture or tracker's table, and the times of its frames."""
    if path.suffix.lower() in PICTURE_SUFFIXES:
        return track_pictures([_read_picture(path)], require_weights(), model), np.zeros(1)
    recording = read(path, rate)[0]
    if not any(channel.kind == "face" for channel in recording.channels):
        cause = "it is not a video, a picture, or a table from OpenFace or py-feat."
        raise UserError(cause, "Check the path.", file=path)
    if not recording.videos:
        return Track.from_recording(recording), recording.times
    pieces = np.array_split(recording.channel("video_time"), 1 + len(recording.times) // FRAMES_PER_JOB)
    weights, parallel = require_weights(), Parallel(jobs if len(pieces) > 1 else 1, return_as="generator")
    tracks = parallel(delayed(track_video)(path, piece, weights, model) for piece in pieces)
    return Track.concatenate(list(progress(tracks, path.name, len(pieces)))), recording.times


def _read_picture(path: Path) -> Samples:
    require_file(path, limit_mb=200)
    try:
        picture = load_picture(path, draft=MAX_PICTURE_SIDE).convert("RGB")
    except (OSError, ValueError, Image.DecompressionBombError):
        raise UserError("it cannot be read as a picture.", "Check the file.", file=path) from None
    picture.thumbnail((MAX_PICTURE_SIDE, MAX_PICTURE_SIDE))
    return np.asarray(picture)


def _salt_and_pepper(picture: Samples, rng: np.random.Generator) -> Samples:
    draws, noisy = rng.random(picture.shape[:2], np.float32), picture.copy()
    noisy[draws < 0.01] = 0
    noisy[draws < 0.005] = 255
    return noisy


DISTORTIONS: dict[str, Callable[[Samples, np.random.Generator], Samples]] = {
    "original": lambda picture, rng: picture,
    "lighter": lambda picture, rng: cv2.convertScaleAbs(picture, alpha=1.3),
    "darker": lambda picture, rng: cv2.convertScaleAbs(picture, alpha=0.6),
    "blur": lambda picture, rng: cv2.GaussianBlur(picture, (0, 0), 1),
    "noise": _salt_and_pepper,
    "motion": lambda picture, rng: cv2.blur(picture, (10, 1)),
}


def audit_videos(
    paths: list[Path],
    seconds: float,
    model: Path | None,
    trained: list[Path],
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> pd.DataFrame:
    """Scores the first `seconds` of each video under five distortions, as in Jirak et al. (2022).

    Returns a row for each video, distortion and dimension, which compares the scores with the undistorted ones. This is
    `affectrig face-audit`.
    """
    weights, models, videos = require_weights(), load_trained(trained), [read_video(path)[0] for path in paths]
    score = delayed(_score_distorted)
    tasks = [score(video, name, seconds, weights, model, models) for video in videos for name in DISTORTIONS]
    parallel = Parallel(jobs or affordable_jobs(), return_as="generator")
    finished, rows = iter(progress(parallel(tasks), "Distortions", len(tasks))), []
    for path in paths:
        tables = {name: next(finished) for name in DISTORTIONS}
        original = tables.pop("original")
        if original["found"].sum() < 2:
            raise UserError("no face was found in it.", "Give a video of a participant.", file=path)
        for name, distorted in tables.items():
            rows += [{"file": str(path), "distortion": name} | row for row in _agreement(original, distorted)]
    return pd.DataFrame(rows)


def _score_distorted(
    video: Recording, distortion: str, seconds: float, weights: Path, model: Path | None, trained: TrainedModels
) -> pd.DataFrame:
    rng, chosen = np.random.default_rng(0), video.times < seconds
    pictures = pictures_at(video.videos[0][0], video.channel("video_time")[chosen])
    distorted = (None if picture is None else DISTORTIONS[distortion](picture, rng) for picture in pictures)
    return score_frames(track_pictures(distorted, weights, model), video.times[chosen], None, trained)


def _agreement(original: pd.DataFrame, distorted: pd.DataFrame) -> Iterator[dict[str, object]]:
    """Compares valence and arousal over the frames in which both tables have a face."""
    both = original["found"] & distorted["found"]
    for dimension in ("valence", "arousal"):
        before, after = original[dimension][both], distorted[dimension][both]
        ccc = concordance(before.to_numpy(), after.to_numpy(), np.zeros(len(after), np.intp))
        yield {
            "dimension": dimension,
            "ccc": ccc[0] if len(ccc) else np.nan,
            "sd": before.std(),
            "over": (after > before).mean(),
            "under": (after < before).mean(),
            "mean_shift": (after - before).mean(),
            "found": both.sum() / original["found"].sum(),
        }
