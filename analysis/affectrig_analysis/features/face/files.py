"""Frame-by-frame scores for any video, picture or tracker's table."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from PIL import Image

from affectrig.data.face_points import EMOTIONS, POINT_CHANNELS
from affectrig.data.recording import Samples, Times
from affectrig.errors import UserError
from affectrig.io.files import require_file, write_atomically
from affectrig.io.formats.reading import read
from affectrig.io.media import load_picture
from affectrig.io.suffixes import PICTURE_SUFFIXES
from affectrig_analysis.execution.workers import Progress, affordable_jobs, no_progress
from affectrig_analysis.features.face.frames import read_frames
from affectrig_analysis.features.face.track import POSE, Track, track_of
from affectrig_analysis.features.face.tracking import PROXIES, track_pictures
from affectrig_analysis.features.face.trained import load_trained
from affectrig_analysis.features.face.video import LONGEST_SIDE, pictures_at
from affectrig_analysis.features.face.weights import require_weights
from affectrig_analysis.tables.result_files import csv_bytes

FRAMES_IN_A_PIECE = 600
_ALWAYS = ["file", "time", "found", *EMOTIONS, "valence", "arousal", *POSE]


def track_video(path: Path, seconds: Times, weights: Path, model: Path | None) -> Track:
    return track_pictures(pictures_at(path, seconds), weights, model)


def tracked_file(
    path: Path, rate: float | None = None, model: Path | None = None, jobs: int = 1, progress: Progress = no_progress
) -> tuple[Track, Times]:
    if path.suffix.lower() in PICTURE_SUFFIXES:
        return track_pictures([_picture(path)], require_weights(), model), np.zeros(1)
    recording = read(path, rate)[0]
    if not any(channel.kind == "face" for channel in recording.channels):
        raise UserError("it is no video, picture, or table of OpenFace or py-feat.", "Check the path.", file=path)
    if not recording.videos:
        return track_of(recording, np.arange(len(recording.times))), recording.times
    pieces = np.array_split(recording.channel("video_time"), 1 + len(recording.times) // FRAMES_IN_A_PIECE)
    weights = require_weights()
    work = Parallel(jobs if len(pieces) > 1 else 1, return_as="generator")
    done = work(delayed(track_video)(path, piece, weights, model) for piece in pieces)
    return Track.joined(list(progress(done, path.name, len(pieces)))), recording.times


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
    """Writes a row for each frame, and returns the table."""
    require_table_name(output, paths)
    for path in paths:
        require_file(path)
    models = load_trained(trained or [])

    def tables() -> Iterator[pd.DataFrame]:
        for path in paths:
            track, times = tracked_file(path, rate, model, jobs or affordable_jobs(), progress)
            frames = read_frames(track, times, None, models).assign(file=str(path), time=times)
            places = pd.DataFrame(track.points.reshape(len(track), -1), columns=list(POINT_CHANNELS))
            yield frames.join(places[frames["found"]]) if points else frames

    table = pd.concat(tables(), ignore_index=True)
    proxies = [] if table.columns.str.startswith("AU").any() else [f"{unit}_proxy" for unit in PROXIES]
    table = table.reindex(columns=list(dict.fromkeys([*_ALWAYS, *proxies, *table]))).astype({"found": int})
    write_atomically(output, csv_bytes(table))
    return table


def require_table_name(output: Path, inputs: list[Path]) -> None:
    if output.suffix.lower() != ".csv" or output.resolve() in map(Path.resolve, inputs):
        raise UserError("the table needs a name of its own that ends in .csv.", "Give another with -o.", file=output)


def _picture(path: Path) -> Samples:
    require_file(path, limit_mb=200)
    try:
        upright = load_picture(path, draft=LONGEST_SIDE).convert("RGB")
    except (OSError, ValueError, Image.DecompressionBombError):
        raise UserError("it is no picture that can be read.", "Check the file.", file=path) from None
    upright.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    return np.asarray(upright)
