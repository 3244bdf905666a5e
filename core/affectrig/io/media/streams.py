"""Opens a clip, chooses the tracks that a player would, and decodes their frames and sound with times."""

import shutil
from collections.abc import Iterable, Iterator
from heapq import heappop, heappush
from pathlib import Path
from typing import Any

import av
from av.sidedata.sidedata import SideDataContainer
from av.stream import Disposition


def open_video(path: Path) -> Any:
    """Open a file with PyAV, also if its title is not in UTF-8, as in many older files."""
    return av.open(str(path), metadata_errors="replace")


def picture_track(container: Any) -> Any:
    """Return the default video track, or else the first. Cover art does not count."""
    track = _default(stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic)
    if track is None:
        raise ValueError("it has no picture")
    return track


def sound_track(container: Any) -> Any:
    """Return the default sound track, or else the first, or None if there is no sound."""
    return _default(container.streams.audio)


def _default(streams: Iterable[Any]) -> Any:
    return max(streams, key=lambda stream: bool(stream.disposition & Disposition.default), default=None)


def side_data(frame: av.VideoFrame) -> Any:
    """Return a frame's side data. `frame.side_data` would create a reference cycle that keeps the pixels in memory."""
    return SideDataContainer(frame)  # type: ignore[call-arg]


def timed_frames(container: Any, stream: Any) -> Iterator[tuple[float | None, av.VideoFrame]]:
    """Yield each frame with its time on the file's clock, or with None if it has no timestamp.

    H.264 and H.265 in AVI are stamped in the order of decoding, so there a frame takes the earliest stamp left.
    """
    stamps: list[float] = []
    is_reordered = container.format.name == "avi" and stream.codec_context.name in ("h264", "hevc")
    for packet in container.demux(stream):
        if is_reordered and (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
            heappush(stamps, float(stamp * packet.time_base))
        for frame in packet.decode():
            yield heappop(stamps) if stamps else frame.time, frame


def copy_without_sound(path: Path, target: Path) -> None:
    """Copy a video without its sound tracks. The pictures are not encoded again."""
    with open_video(path) as source:
        if not source.streams.audio:
            shutil.copyfile(path, target)
            return
        with av.open(str(target), "w") as copy:
            stream = copy.add_stream_from_template(track := picture_track(source))
            for packet in source.demux(track):
                if packet.size:
                    packet.stream = stream
                    copy.mux(packet)
