"""Scores any video, picture or tracker's table frame by frame."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from affectrig.data.face_points import EMOTIONS, POINT_CHANNELS
from affectrig.data.recording import Times
from affectrig.errors import UserError
from affectrig.io.files import require_file
from affectrig.io.formats.reading import read
from affectrig.people.identifying import VIDEO
from affectrig_analysis.execution.workers import Progress, no_progress
from affectrig_analysis.features.video.decoding import track_video
from affectrig_analysis.features.video.tracks import Trackers, Tracks
from affectrig_analysis.file_tools.pictures import in_pieces, is_picture, read_picture, reduction
from affectrig_signals.face.frames import score_frames
from affectrig_signals.face.track import POSE, Track
from affectrig_signals.face.tracking import ACTION_UNIT_PROXIES
from affectrig_signals.face.trained import TrainedModels, load_trained
from affectrig_signals.weights import require_weights, weights_fault

FIRST_COLUMNS = ["file", "time", "found", *EMOTIONS, "valence", "arousal", *POSE]


def score_files(
    paths: list[Path],
    *,
    model: Path | None = None,
    trained: list[Path] | None = None,
    rate: float | None = None,
    points: bool = False,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> pd.DataFrame:
    """Returns a table with a row for each frame of each file. This is `affectrig face`."""
    for path in paths:
        require_file(path)
    models, tables = load_trained(trained or []), []
    for path in paths:
        track, times = track_file(path, rate, model, models, jobs, progress)
        frames = score_frames(track, times, None, models).assign(file=str(path), time=times)
        if points:
            scale = reduction(path) if is_picture(path) or VIDEO.includes(path) else 1
            landmarks = pd.DataFrame(scale * track.points.reshape(len(track), -1), columns=list(POINT_CHANNELS))
            frames = frames.join(landmarks[frames["found"]])
        tables.append(frames)
    table = pd.concat(tables, ignore_index=True)
    proxies = [] if table.columns.str.startswith("AU").any() else [f"{unit}_proxy" for unit in ACTION_UNIT_PROXIES]
    return table.reindex(columns=list(dict.fromkeys([*FIRST_COLUMNS, *proxies, *table]))).astype({"found": int})


def track_file(
    path: Path,
    rate: float | None = None,
    model: Path | None = None,
    trained: TrainedModels | None = None,
    jobs: int | None = 1,
    progress: Progress = no_progress,
) -> tuple[Track, Times]:
    """Returns the track of a whole video, picture or tracker's table, and the times of its frames."""

    def trackers() -> Trackers:
        return Trackers(require_weights("face"), not weights_fault("pose"), model, trained or TrainedModels())

    if is_picture(path):
        return trackers().track([read_picture(path)], np.zeros(1)).face, np.zeros(1)
    recording = read(path, rate)[0]
    if not any(channel.kind == "face" for channel in recording.channels):
        cause = "it is not a video, a picture, or a table from OpenFace or py-feat."
        raise UserError(cause, "Check the path.", file=path)
    if not recording.videos:
        return Track.from_recording(recording), recording.times
    parts = in_pieces(partial(track_video, path, trackers()), recording, jobs, progress)
    return Tracks.concatenate(parts).face, recording.times
