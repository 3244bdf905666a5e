"""Audits how much a video's valence and arousal change under distortions. This is `affectrig face-audit`."""

from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from affectrig.data.recording import Recording, Samples
from affectrig.errors import UserError
from affectrig.io.formats.video import read_video
from affectrig_analysis.execution.workers import Progress, affordable_jobs, no_progress
from affectrig_analysis.features.video.decoding import pictures_at
from affectrig_analysis.features.video.tracks import Trackers
from affectrig_analysis.models.evaluation.agreement import concordance
from affectrig_signals.face.frames import score_frames
from affectrig_signals.face.sensors import with_sensors
from affectrig_signals.face.tracking import MeshTracker
from affectrig_signals.face.trained import load_trained
from affectrig_signals.weights import require_weights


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
SENSORS = "sensors"
"""The condition in which an fNIRS band and EMG electrodes are drawn on the face."""


def audit_videos(
    paths: list[Path],
    seconds: float,
    model: Path | None,
    trained: list[Path],
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> pd.DataFrame:
    """Scores the first `seconds` of each video under the five distortions of Jirak et al. (2022), and with sensors.

    Returns a row for each video, distortion and dimension, which compares the scores with the undistorted ones. This is
    `affectrig face-audit`.
    """
    trackers = Trackers(require_weights("face"), model=model, trained=load_trained(trained))
    videos, names = [read_video(path)[0] for path in paths], [*DISTORTIONS, SENSORS]
    tasks = [delayed(_score_distorted)(video, name, seconds, trackers) for video in videos for name in names]
    parallel = Parallel(jobs or affordable_jobs(), return_as="generator")
    finished, rows = iter(progress(parallel(tasks), "Distortions", len(tasks))), []
    for path in paths:
        tables = {name: next(finished) for name in names}
        original = tables.pop("original")
        if original["found"].sum() < 2:
            raise UserError("no face was found in it.", "Give a video of a participant.", file=path)
        for name, distorted in tables.items():
            rows += [{"file": str(path), "distortion": name} | row for row in _agreement(original, distorted)]
    return pd.DataFrame(rows)


def _score_distorted(video: Recording, distortion: str, seconds: float, trackers: Trackers) -> pd.DataFrame:
    rng, chosen, undistorted = np.random.default_rng(0), video.times < seconds, MeshTracker(trackers.weights)

    def distort(picture: Samples) -> Samples:
        if distortion != SENSORS:
            return DISTORTIONS[distortion](picture, rng)
        return picture if (mesh := undistorted.process(picture)) is None else with_sensors(picture, mesh)

    pictures, times = pictures_at(video.videos[0][0], video.channel("video_time")[chosen]), video.times[chosen]
    tracks = trackers.track((None if picture is None else distort(picture) for picture in pictures), times)
    return score_frames(tracks.face, times, None, trackers.trained)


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
