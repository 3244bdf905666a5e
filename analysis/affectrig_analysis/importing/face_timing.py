"""Places a video or a face table, which holds no markers, on the clock of a session."""

from itertools import pairwise

import numpy as np

from affectrig.data.recording import Recording
from affectrig.errors import UserError
from affectrig.session import Session
from affectrig.store.imports import Piece
from affectrig_analysis.importing.alignment.recognition import Alignment

FRAMES_BETWEEN_KNOTS = 15


def by_first_onset(stream: Recording, session: Session, first_onset: float) -> Alignment:
    shown = [attempt for attempt in session.attempts() if attempt.onset is not None]
    start, end = float(stream.times[0]), float(stream.times[-1])
    if not shown or shown[0].onset is None or not -3600 < first_onset < end:
        raise UserError(
            f"it lasts {end:.0f} s, so --first-onset cannot be {first_onset:g}.", "Give seconds from its start."
        )
    piece = Piece(run=shown[0].run, start=start, end=end, offset=shown[0].onset - first_onset)
    return Alignment([piece], [f"Placed by --first-onset, on run {piece.run}. Its drift is not measured."])


def by_camera(table: Recording, session: Session) -> Alignment:
    """A table that was made from the session's own video takes that video's times, frame by frame."""
    numbers = np.round(table.times / np.median(np.diff(table.times))).astype(int)
    found = [
        (run.name, path.name, times)
        for run, contents in ([] if table.videos else session.recordings())
        for camera in contents
        if camera.videos and camera.device in run.info.rig.devices
        for (path, _), times in zip(
            camera.videos, np.split(camera.times, [row for _, row in camera.videos[1:]]), strict=True
        )
        if len(times) in (len(table.times), numbers[-1] + 1)
    ]
    if len(found) != 1:
        cause = f"it holds no markers, and is no table of a video of {session}, frame for frame."
        raise UserError(cause, "Give --first-onset: the second in it at which the session's first stimulus appeared.")
    ((run, name, times),) = found
    times = times if len(times) == len(table.times) else times[numbers]
    uneven = np.flatnonzero(np.abs(np.diff(times) - np.median(np.diff(times))) > 0.01)
    pieces = []
    for first, last in pairwise(
        np.unique([*range(0, len(times), FRAMES_BETWEEN_KNOTS), *uneven, *uneven + 1, len(times) - 1])
    ):
        start, end = table.times[[first, last]]
        slope = (times[last] - times[first]) / (end - start)
        pieces.append(Piece(run=run, start=start, end=end, offset=times[first] - slope * start, slope=slope))
    return Alignment(pieces, [f"It has a row for each frame of {name} in run {run}, and takes that video's times."])
