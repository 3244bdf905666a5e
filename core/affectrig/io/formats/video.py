"""A video's frames as a Recording of their times. A camera file of ours needs no other file for that."""

from contextlib import suppress
from pathlib import Path

import av
import numpy as np

from affectrig.data import timeline
from affectrig.data.channels import Channel
from affectrig.data.recording import Contents, Recording, Times
from affectrig.errors import UserError
from affectrig.io.media.streams import open_video

CLOCK_TAG = "AFFECTRIG_CLOCK_START"
"""The run's clock at the video's time zero."""
DEVICE_TAG = "AFFECTRIG_DEVICE"
SESSION_TAG = "AFFECTRIG_SESSION"


def read_video(path: Path, rate: float | None = None) -> Contents:
    """Any video. Its times count from its first frame."""
    seconds = _stamps(path)[1] if path.is_file() else np.zeros(0)
    if len(seconds) < 2:
        raise UserError("it is no video with frames that can be read.", "Check the file.", file=path)
    return Contents([_as_recording(path.stem, [(path, seconds, -seconds[0])])])


def read_cameras(paths: list[Path]) -> list[Recording]:
    """Our own files, on their run's clock. A camera that was restarted has several."""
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
    segments, videos = (
        timeline.irregular_segments(times),
        tuple((file[0], first) for file, first in zip(files, firsts, strict=False)),
    )
    return Recording(name, times, frames, channels, timeline.measured_rate(times, segments), segments, [], name, videos)


def _stamps(path: Path) -> tuple[dict[str, str], Times]:
    """Without decoding. Of a file that is damaged part of the way, those before that."""
    tags: dict[str, str] = {}
    seconds: list[float] = []
    with suppress(av.FFmpegError, IndexError), open_video(path) as container:
        tags = dict(container.metadata)
        for packet in container.demux(container.streams.video[0]):
            stamp = packet.dts if packet.pts is None else packet.pts
            if stamp is not None and packet.time_base and not packet.is_discard:
                seconds.append(float(stamp * packet.time_base))
    return tags, np.unique(seconds)
