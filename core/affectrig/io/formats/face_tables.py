"""Reads the tables of OpenFace, py-feat and `affectrig face`, which have a row for each face in each frame."""

import re

import numpy as np

from affectrig.data.channels import Channel
from affectrig.data.recording import Contents, Samples
from affectrig.errors import UserError
from affectrig.io.formats.assembly import stamped
from affectrig.io.formats.text import TextFile, split

FASTEST_HZ = 500
LEAST_CONFIDENCE = 0.75
"""Below this confidence, OpenFace is often tracking something other than the face."""
_TEXT = re.compile(r"file|input|approx_time|identity.*|label|", re.I)
_NO_SIGNAL = re.compile(
    r"frame|time(stamp)?|face_id|success|found|confidence|identity.*|eye_lmk.*|p_\w+|unnamed.*|", re.I
)


def is_face_table(file: TextFile) -> bool:
    return any(_is_header(line) for _, line in file.lines()[:6])


def _is_header(line: str) -> bool:
    words = set(re.findall(r"\w+", line.lower()))
    return bool(words & {"frame", "found"} and words & {"x_0", "au12_r", "happiness"})


def _columns(file: TextFile, notes: list[str]) -> tuple[list[str], Samples]:
    """Read the numeric columns. They are chosen by name, since rows without a face are nearly empty."""
    lines = file.lines()
    place = next(place for place, (_, line) in enumerate(lines) if _is_header(line))
    separator, start = (
        max(",;\t", key=lines[place][1].count),
        lines[place + 1][0] if lines[place + 1 :] else len(file.data),
    )
    names = split(lines[place][1], separator)
    sources = [column for column, name in enumerate(names) if name.lower() in ("file", "input")]
    if sources and file.texts(start, separator, sources).nunique().max() > 1:
        raise UserError(
            "it holds the frames of several files.", "Give each person's video a table of its own.", file=file.path
        )
    numeric = [column for column, name in enumerate(names) if not _TEXT.fullmatch(name)]
    return [names[column] for column in numeric], file.numbers(start, separator, numeric, notes)


def read_face_table(file: TextFile, rate: float | None) -> Contents:
    """Read a tracker's table as one Recording, with NaN for the frames in which the face was lost."""
    notes: list[str] = []
    names, values = _columns(file, notes)
    # OpenFace has x_0 in pixels and X_0 in millimetres. A table in capitals has them in that order.
    lowered = [name.strip().lower() for name in names]
    names = [
        f"{name}_3d" if name in lowered[:place] or name[:2] == "z_" else name for place, name in enumerate(lowered)
    ]
    columns = dict(zip(names, values.T, strict=True))
    stamps = columns.get("timestamp", columns.get("time"))
    # OpenFace takes the rate from the video's header, and some give their time base of 1000 there.
    is_timed = stamps is not None and np.nanmax(stamps, initial=0) > len(np.unique(stamps)) / FASTEST_HZ
    if stamps is None or not is_timed or (rate and "frame" in columns):
        if not rate or "frame" not in columns:
            raise UserError(
                "it numbers its frames, but gives no times that a camera could have.",
                "Give the video's rate with --rate.",
                file=file.path,
            )
        if is_timed and stamps is not None and abs(np.nanmax(stamps) * rate / np.nanmax(columns["frame"]) - 1) > 0.02:
            notes.append(f"its frames are timed by --rate {rate:g}, and not by the times that the tracker gave them.")
        stamps = (columns["frame"] - ("success" in columns)) / rate  # OpenFace counts from 1
    lost = (columns.get("success", columns.get("found", 1)) == 0) | (columns.get("confidence", 1) < LEAST_CONFIDENCE)
    values = np.where(np.reshape(lost, (-1, 1)), np.nan, values)
    if np.nanmin(stamps, initial=0) == 0 < np.nanmin(stamps, initial=np.inf):  # its times count from the video's start
        stamps, values = np.r_[0, stamps], np.vstack([np.full(values.shape[1], np.nan), values])
    rows = _largest_faces(stamps, values[:, [bool(re.fullmatch(r"x_\d+", name)) for name in names]])
    if len(rows) < 2:
        raise UserError("it holds under two frames.", "Give the table of a video.", file=file.path)
    kept = [place for place, name in enumerate(names) if not _NO_SIGNAL.fullmatch(name)]
    channels = [Channel(names[place], "face") for place in kept]
    return Contents([stamped(file.path.stem, stamps[rows], values[rows][:, kept], channels, 0, notes)], notes=notes)


def _largest_faces(stamps: Samples, across: Samples) -> Samples:
    """Return the row of the widest face in each frame, since the participant sits nearest to the camera."""
    widths = np.nan_to_num(np.ptp(across, axis=1)) if across.size else np.zeros(len(stamps))
    order = np.lexsort((-widths, stamps))
    order = order[np.isfinite(stamps[order])]
    return np.asarray(order[np.unique(stamps[order], return_index=True)[1]])
