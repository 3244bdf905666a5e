"""Chooses the tracks of a file that a player would, and gives their frames with times."""

from collections.abc import Iterable, Iterator
from heapq import heappop, heappush
from pathlib import Path
from typing import Any

import av
from av.sidedata.sidedata import SideDataContainer
from av.stream import Disposition


def open_video(path: Path) -> Any:
    """Older files give their title in a code page, at which PyAV would stop."""
    return av.open(str(path), metadata_errors="replace")


def picture_track(container: Any) -> Any:
    """The default video track, or else the first. Cover art does not count."""
    track = _default(stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic)
    if track is None:
        raise ValueError("it has no picture")
    return track


def sound_track(container: Any) -> Any:
    """The default sound track, or else the first. None if there is no sound."""
    return _default(container.streams.audio)


def _default(streams: Iterable[Any]) -> Any:
    return max(streams, key=lambda stream: bool(stream.disposition & Disposition.default), default=None)


def side_data(frame: av.VideoFrame) -> Any:
    """`frame.side_data` would make a reference cycle, and keep the frame's pixels until a full garbage collection."""
    return SideDataContainer(frame)  # type: ignore[call-arg]


def timed_frames(container: Any, stream: Any) -> Iterator[tuple[float | None, av.VideoFrame]]:
    """Each frame with its time on the file's clock, if it has one.

    H.264 and H.265 in AVI are stamped in the order of decoding, so there a frame takes the earliest stamp left.
    """
    stamps: list[float] = []
    is_reordered = container.format.name == "avi" and stream.codec_context.name in ("h264", "hevc")
    for packet in container.demux(stream):
        if is_reordered and (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
            heappush(stamps, float(stamp * packet.time_base))
        for frame in packet.decode():
            yield heappop(stamps) if stamps else frame.time, frame
