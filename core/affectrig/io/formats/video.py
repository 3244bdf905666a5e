"""Reads the times of a video's frames as a Recording. affectrig's own videos carry their start time in a tag."""

from contextlib import suppress
from pathlib import Path

import av
import numpy as np

from affectrig.data import timeline
from affectrig.data.channels import Channel
from affectrig.data.recording import Contents, Recording, Times
from affectrig.errors import UserError
from affectrig.io.media.streams import open_video, picture_track

CLOCK_TAG = "AFFECTRIG_CLOCK_START"
"""The tag that holds the run's clock at the video's time zero."""
DEVICE_TAG = "AFFECTRIG_DEVICE"
SESSION_TAG = "AFFECTRIG_SESSION"


def read_video(path: Path, rate: float | None = None) -> Contents:
    """Read the frame times of any video, in seconds from its first frame."""
    seconds = _stamps(path)[1] if path.is_file() else np.zeros(0)
    if len(seconds) < 2:
        raise UserError("it is no video with frames that can be read.", "Check the file.", file=path)
    return Contents([_as_recording(path.stem, [(path, seconds, -seconds[0])])])


def read_cameras(paths: list[Path]) -> list[Recording]:
    """Read affectrig's own videos on their run's clock. The files of a camera that was restarted are joined."""
    files: dict[str, list[tuple[Path, Times, float]]] = {}
    for path in paths:
        tags, seconds = _stamps(path)
        if len(seconds) and {DEVICE_TAG, CLOCK_TAG} <= tags.keys():
            files.setdefault(tags[DEVICE_TAG], []).append((path, seconds, float(tags[CLOCK_TAG])))
    return [_as_recording(device, parts) for device, parts in files.items()]


def _as_recording(name: str, files: list[tuple[Path, Times, float]]) -> Recording:
    times = np.concatenate([seconds + start for _, seconds, start in files])
    frames = np.vstack([np.column_stack([np.arange(len(seconds)), seconds]) for _, seconds, _ in files])
    firsts = np.cumsum([0, *(len(seconds) for _, seconds, _ in files)]).tolist()
    channels = [Channel("frame", "face"), Channel("video_time", unit="s", auxiliary=True)]
    segments = timeline.irregular_segments(times)
    videos = tuple((file[0], first) for file, first in zip(files, firsts, strict=False))
    return Recording(name, times, frames, channels, timeline.measured_rate(times, segments), segments, [], name, videos)


def _stamps(path: Path) -> tuple[dict[str, str], Times]:
    """Return a video's tags and frame times without decoding it. A damaged file gives the times before the damage."""
    tags: dict[str, str] = {}
    seconds: list[float] = []
    with suppress(av.FFmpegError, ValueError), open_video(path) as container:
        tags = dict(container.metadata)
        for packet in container.demux(picture_track(container)):
            stamp = packet.dts if packet.pts is None else packet.pts
            if stamp is not None and packet.time_base and not packet.is_discard:
                seconds.append(float(stamp * packet.time_base))
    return tags, np.unique(seconds)
