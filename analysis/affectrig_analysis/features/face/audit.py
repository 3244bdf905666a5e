"""Scores a video again under five distortions, to show how far its valence and arousal can be trusted."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from affectrig.data.recording import Recording, Samples
from affectrig.errors import UserError
from affectrig.io.formats.video import read_video
from affectrig_analysis.execution.workers import Progress, affordable_jobs, no_progress
from affectrig_analysis.features.face.frames import read_frames
from affectrig_analysis.features.face.tracking import track_pictures
from affectrig_analysis.features.face.trained import Trained, load_trained
from affectrig_analysis.features.face.video import pictures_at
from affectrig_analysis.features.face.weights import require_weights
from affectrig_analysis.models.evaluation.agreement import concordance


def _salt_and_pepper(picture: Samples, rng: np.random.Generator) -> Samples:
    draws, spoiled = rng.random(picture.shape[:2], np.float32), picture.copy()
    spoiled[draws < 0.01] = 0
    spoiled[draws < 0.005] = 255
    return spoiled


DISTORTIONS: dict[str, Callable[[Samples, np.random.Generator], Samples]] = {
    "original": lambda picture, rng: picture,
    "lighter": lambda picture, rng: cv2.convertScaleAbs(picture, alpha=1.3),
    "darker": lambda picture, rng: cv2.convertScaleAbs(picture, alpha=0.6),
    "blur": lambda picture, rng: cv2.GaussianBlur(picture, (0, 0), 1),
    "noise": _salt_and_pepper,
    "motion": lambda picture, rng: cv2.blur(picture, (10, 1)),
}


def audit(
    paths: list[Path],
    seconds: float,
    model: Path | None,
    trained: list[Path],
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> pd.DataFrame:
    """Of the first `seconds` of each video. The shares are of the frames that have a face both times."""
    weights, models, videos = require_weights(), load_trained(trained), [read_video(path)[0] for path in paths]
    jobs_to_do = [
        delayed(_scored)(video, name, seconds, weights, model, models) for video in videos for name in DISTORTIONS
    ]
    work = Parallel(jobs or affordable_jobs(), return_as="generator")
    done, rows = iter(progress(work(jobs_to_do), "Distortions", len(jobs_to_do))), []
    for path in paths:
        original, *others = (next(done) for _ in DISTORTIONS)
        if original["found"].sum() < 2:
            raise UserError("no face is found in it.", "Give a video of a participant.", file=path)
        for name, frames in zip(list(DISTORTIONS)[1:], others, strict=True):
            both = original["found"] & frames["found"]
            for dimension in ("valence", "arousal"):
                before, after = original[dimension][both], frames[dimension][both]
                ccc = concordance(before.to_numpy(), after.to_numpy(), np.zeros(len(after), np.intp))
                keys = {
                    "file": str(path),
                    "distortion": name,
                    "dimension": dimension,
                    "ccc": ccc[0] if len(ccc) else np.nan,
                }
                shares = {"sd": before.std(), "over": (after > before).mean(), "under": (after < before).mean()}
                rows.append(
                    keys
                    | shares
                    | {"mean_shift": (after - before).mean(), "found": both.sum() / original["found"].sum()}
                )
    return pd.DataFrame(rows)


def _scored(
    video: Recording, name: str, seconds: float, weights: Path, model: Path | None, trained: Trained
) -> pd.DataFrame:
    rng, chosen = np.random.default_rng(0), video.times < seconds
    pictures = pictures_at(video.videos[0][0], video.channel("video_time")[chosen])
    track = track_pictures((None if one is None else DISTORTIONS[name](one, rng) for one in pictures), weights, model)
    return read_frames(track, video.times[chosen], None, trained)
