"""Runs video frames through FFmpeg's filters."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any

import av

Filter = tuple[str, dict[str, str]]
"""An FFmpeg filter's name and options."""
TIME_BASE = Fraction(1, 1000)


def frame_layout(frame: av.VideoFrame) -> tuple[int | str, ...]:
    """What a filter graph is set up for. Any of it can change in the middle of a file."""
    colours = frame.colorspace, frame.color_range, frame.color_trc, frame.color_primaries
    return frame.width, frame.height, frame.format.name, *colours


class FilterChain:
    """Filters in a row, for frames of the same layout as `template`."""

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
        """The frames that are ready after this one. None ends the stream, and gives those that were held back."""
        if frame is not None:
            # Filters need rising timestamps, which not every file has. Callers keep the true times.
            frame.time_base, frame.pts = TIME_BASE, self._count
            self._count += 1
        self._source.push(frame)
        with suppress(av.BlockingIOError, av.EOFError):
            while True:
                yield self._graph.pull()
