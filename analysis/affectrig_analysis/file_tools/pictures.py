"""Reads single pictures, whole videos in pieces, and the frames that a table of labels names."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from PIL import Image

from affectrig.data.recording import Recording, Samples, Times
from affectrig.errors import UserError
from affectrig.io.files import require_file
from affectrig.io.formats.video import read_video
from affectrig.io.media.pictures import load_picture
from affectrig.io.media.streams import open_video, picture_track
from affectrig.io.suffixes import PICTURE_SUFFIXES
from affectrig.io.tables import TableRow
from affectrig_analysis.execution.workers import Progress, affordable_jobs
from affectrig_analysis.features.video.decoding import MAX_PICTURE_SIDE, pictures_at

FRAMES_PER_JOB = 600
LIMIT_LABELLED_FRAMES = 20_000


def read_picture(path: Path) -> Samples:
    """Return a picture in RGB, scaled down as a video's frames are."""
    require_file(path, limit_mb=200)
    try:
        picture = load_picture(path, draft=MAX_PICTURE_SIDE).convert("RGB")
    except (OSError, ValueError, Image.DecompressionBombError):
        raise UserError("it cannot be read as a picture.", "Check the file.", file=path) from None
    picture.thumbnail((MAX_PICTURE_SIDE, MAX_PICTURE_SIDE))
    return np.asarray(picture)


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in PICTURE_SUFFIXES


def reduction(path: Path) -> float:
    """How many of a picture's or a video's own pixels make one of those that are tracked."""
    if is_picture(path):
        with Image.open(path) as picture:
            side = max(picture.size)
    else:
        with open_video(path) as container:
            side = max((track := picture_track(container)).width, track.height)
    return max(side / MAX_PICTURE_SIDE, 1)


def in_pieces(track: Callable[[Times], Any], video: Recording, jobs: int | None, progress: Progress) -> list[Any]:
    """Share a video among the cores, and return what `track` makes of the frame times of each piece."""
    pieces = np.array_split(video.channel("video_time"), 1 + len(video.times) // FRAMES_PER_JOB)
    parallel = Parallel((jobs or affordable_jobs()) if len(pieces) > 1 else 1, return_as="generator")
    return list(progress(parallel(map(delayed(track), pieces)), video.videos[0][0].name, len(pieces)))


def labelled_frames(rows: list[TableRow]) -> Iterator[tuple[TableRow, Path, Samples]]:
    """Yield each row with its `file`, and with that picture or that video's frame at its `time`."""
    if len(rows) > LIMIT_LABELLED_FRAMES:
        raise UserError(
            f"it is over the limit of {LIMIT_LABELLED_FRAMES:,} frames.", "Choose fewer.", file=rows[0].file
        )
    by_file: dict[Path, list[TableRow]] = {}
    for row in rows:
        by_file.setdefault(row.existing_file("file"), []).append(row)
    for path, listed in by_file.items():
        if is_picture(path):
            yield from ((row, path, read_picture(path)) for row in listed)
            continue
        video = read_video(path)[0]
        by_frame = sorted(((_frame_number(row, video), row) for row in listed), key=lambda pair: pair[0])
        pictures = pictures_at(path, video.channel("video_time")[[number for number, _ in by_frame]])
        for (_, row), picture in zip(by_frame, pictures, strict=True):
            if picture is None:
                raise row.error("this frame cannot be decoded.", "Remove the row.")
            yield row, path, picture


def _frame_number(row: TableRow, video: Recording) -> int:
    if (time := row.number("time")) is None or not 0 <= time <= video.times[-1] + 1 / video.rate:
        raise row.error(
            f"a frame of this video needs a time from 0 to {video.times[-1]:.2f} s.", "Give it under 'time'."
        )
    return int(np.abs(video.times - time).argmin())
