"""Deinterlaces the frames that are marked as interlaced."""

from collections import deque
from collections.abc import Iterable, Iterator

import av

from affectrig.io.media.filters import FilterChain, frame_layout

TimedFrame = tuple[float, av.VideoFrame]


def deinterlaced(frames: Iterable[TimedFrame]) -> Iterator[TimedFrame]:
    """One frame for each that is given, at the same time. Progressive video passes through no filter."""
    chain: FilterChain | None = None
    layout = None
    times: deque[float] = deque()  # the filter holds a frame back until it has seen the next

    def filtered(frame: av.VideoFrame | None) -> Iterator[TimedFrame]:
        for result in chain.process(frame) if chain else ():
            yield times.popleft(), result

    for time, frame in frames:
        if chain and frame_layout(frame) != layout:
            yield from filtered(None)
            chain = None
        if not chain and frame.interlaced_frame:
            chain = FilterChain(frame, [("bwdif", {"mode": "send_frame", "deint": "interlaced"})])
            layout = frame_layout(frame)
        if chain:
            times.append(time)
            yield from filtered(frame)
        else:
            yield time, frame
    yield from filtered(None)
