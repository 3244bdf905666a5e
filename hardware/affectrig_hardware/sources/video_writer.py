"""Writes camera frames to an MKV file with their own timestamps. If the process is killed, only 0.1 s is lost."""

from fractions import Fraction
from pathlib import Path
from typing import Any

import av

from affectrig.io.durable_file import DurableFile
from affectrig.io.formats.video import CLOCK_TAG, DEVICE_TAG, SESSION_TAG

_MILLISECOND = Fraction(1, 1000)
_MUXING = {"cluster_time_limit": "100", "flush_packets": "1"}
_ENCODING = {"preset": "ultrafast", "tune": "zerolatency", "crf": "21", "g": "60"}


class VideoWriter:
    """An H.264 video whose metadata give the time of its start on the run's clock."""

    def __init__(self, path: Path, size: tuple[int, int], fps: float, start: float, device: str, session_uuid: str):
        self.file = DurableFile(path)
        self._start = start
        self._last_pts = -1
        self._container: Any = av.open(self.file, "w", format="matroska", container_options=_MUXING)
        self._container.metadata.update({CLOCK_TAG: repr(start), DEVICE_TAG: device, SESSION_TAG: session_uuid})
        self._stream = self._container.add_stream("libx264", Fraction(fps).limit_denominator(1001), _ENCODING)
        self._stream.width, self._stream.height = (side - side % 2 for side in size)
        self._stream.time_base = self._stream.codec_context.time_base = _MILLISECOND
        self._stream.codec_context.thread_count = 1

    def add(self, time: float, bgr: Any) -> None:
        frame = av.VideoFrame.from_ndarray(bgr, format="bgr24")
        self._last_pts = max(round((time - self._start) * 1000), self._last_pts + 1)
        frame.pts, frame.time_base = self._last_pts, _MILLISECOND
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        self._container.mux(self._stream.encode())
        self._container.close()
        self.file.close()
