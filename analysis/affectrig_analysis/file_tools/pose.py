"""Tracks the body in any video or picture, frame by frame. This is `affectrig pose`."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from affectrig.data.recording import Samples, Times
from affectrig.io.files import require_file
from affectrig.io.formats.video import read_video
from affectrig_analysis.execution.workers import Progress, no_progress
from affectrig_analysis.features.video.decoding import pictures_at
from affectrig_analysis.file_tools.pictures import in_pieces, is_picture, read_picture, reduction
from affectrig_signals.pose import LANDMARKS
from affectrig_signals.pose.gestures import score_frames
from affectrig_signals.pose.tracking import BodyTracker
from affectrig_signals.weights import require_weights

FIRST_COLUMNS = ["file", "time", "found", "movement"]
POINT_COLUMNS = [f"{landmark}_{value}" for landmark in LANDMARKS for value in ("x", "y", "z", "visibility")]


def track_files(paths: list[Path], jobs: int | None = None, progress: Progress = no_progress) -> pd.DataFrame:
    """Returns a table with a row for each frame of each file."""
    for path in paths:
        require_file(path)
    weights, tables = require_weights("pose"), []
    for path in paths:
        if is_picture(path):
            track, times = BodyTracker(weights).process(read_picture(path))[None], np.zeros(1)
        else:
            video = read_video(path)[0]
            track, times = np.concatenate(in_pieces(partial(_track, path, weights), video, jobs, progress)), video.times
        scale = np.array([reduction(path)] * 3 + [1])
        points = pd.DataFrame((track * scale).reshape(len(track), -1), columns=POINT_COLUMNS)
        about = pd.DataFrame({"file": str(path), "time": times})
        tables.append(about.join(score_frames(track, times).astype({"found": int})).join(points))
    return pd.concat(tables, ignore_index=True)


def _track(path: Path, weights: Path, seconds: Times) -> Samples:
    return np.array(list(map(BodyTracker(weights).process, pictures_at(path, seconds))))
