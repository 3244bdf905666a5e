"""Runs video frames through FFmpeg's filters, including the deinterlacer."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any

import av

Filter = tuple[str, dict[str, str]]
"""An FFmpeg filter's name and options."""
TimedFrame = tuple[float, av.VideoFrame]
TIME_BASE = Fraction(1, 1000)


def frame_layout(frame: av.VideoFrame) -> tuple[int | str, ...]:
    """Return the properties that a filter graph is set up for. Any of them can change in the middle of a file."""
    colours = frame.colorspace, frame.color_range, frame.color_trc, frame.color_primaries
    return frame.width, frame.height, frame.format.name, *colours


class FilterChain:
    """A series of filters for frames of the same layout as `template`."""

    def __init__(self, template: av.VideoFrame, filters: Sequence[Filter], threads: int = 1):
        self._graph: Any = av.filter.Graph()
        # PyAV frees a graph only in a garbage collection, so FFmpeg's default of a thread per core would pile up.
        self._graph.threads = threads
        self._source = self._graph.add(
            "buffer",
            video_size=f"{template.width}x{template.height}",
            pix_fmt=template.format.name,
            time_base=str(TIME_BASE),
            pixel_aspect="1",
            colorspace=str(int(template.colorspace)),
            range=str(int(template.color_range)),
        )
        nodes = [self._graph.add(name, **options) for name, options in filters]
        self._graph.link_nodes(self._source, *nodes, self._graph.add("buffersink")).configure()
        self._count = 0

    def process(self, frame: av.VideoFrame | None) -> Iterator[av.VideoFrame]:
        """Push a frame, and yield the frames that are ready. None ends the stream and flushes the filters."""
        if frame is not None:
            # Filters need rising timestamps, which not every file has. Callers keep the true times.
            frame.time_base, frame.pts = TIME_BASE, self._count
            self._count += 1
        self._source.push(frame)
        with suppress(av.BlockingIOError, av.EOFError):
            while True:
                yield self._graph.pull()


def deinterlaced(frames: Iterable[TimedFrame]) -> Iterator[TimedFrame]:
    """Deinterlace the frames that are marked as interlaced, keeping their number and their times."""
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
