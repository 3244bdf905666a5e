"""A clip's frames, decoded a little ahead by a thread of their own, and chosen by the clock."""

import threading
from collections import deque
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.reformatter import Colorspace, VideoReformatter

from affectrig.errors import UserError

FRAMES_AHEAD = 12
_UNSPECIFIED_COLOURS = 2


class Video:
    def __init__(self, path: Path):
        self.path = path
        self.shown = 0
        self._container: Any = av.open(str(path))
        self._stream = self._container.streams.video[0]
        self._stream.thread_type = "AUTO"
        self._frames: Any = self._container.decode(self._stream)
        self._first: Any = next(self._frames)
        self.first_time = float(self._first.time or 0)
        self._interval = 1 / float(self._stream.average_rate or 25)
        self._turns = round(self._first.rotation / 90) % 4  # phones store upright video on its side
        width = self._first.width * float(self._stream.sample_aspect_ratio or 1)
        self.size = (self._first.height, width) if self._turns % 2 else (width, self._first.height)
        self._ready: deque[tuple[int, float, Any]] = deque()
        self._changed = threading.Condition()
        self._current: tuple[int, float, Any] = (-1, 0.0, None)
        self._wanted = 0.0
        self._ended = self._closed = False
        self._error: Exception | None = None
        self._thread: threading.Thread | None = None

    def preload(self, width: int, height: int) -> None:
        """Begin decoding at this size, and wait for the first frames."""
        self._thread = threading.Thread(target=self._decode, args=(width, height), daemon=True)
        self._thread.start()
        with self._changed:
            self._changed.wait_for(lambda: self._ended or len(self._ready) >= FRAMES_AHEAD)

    def pixels_at(self, clip_time: float) -> Any:
        """The newest frame that is due. Never waits for the decoder."""
        if self._error:
            raise UserError(f"the clip cannot be decoded: {self._error}.", "Run 'affectrig check'.", file=self.path)
        self._wanted = clip_time
        with self._changed:
            before = self._current[0]
            while self._ready and (self._ready[0][1] <= clip_time or self._current[0] < 0):
                self._current = self._ready.popleft()
                self._changed.notify()
        self.shown += self._current[0] != before
        return self._current[2]

    def dropped(self, until: float) -> int:
        """The frames before this clip time that never reached the screen."""
        number, time, _ = self._current
        with self._changed:
            waiting = [due for _, due, _ in self._ready]
        undecoded = 0 if self._ended else int(max(until - max([time, *waiting]), 0) / self._interval)
        return number + 1 - self.shown + sum(due < until for due in waiting) + undecoded

    def close(self) -> None:
        """Does not wait: the decoding thread lets go of the file."""
        with self._changed:
            self._closed = True
            self._changed.notify()
        if not self._thread:
            self._container.close()

    def _decode(self, width: int, height: int) -> None:
        reformatter = VideoReformatter()
        if self._turns % 2:
            width, height = height, width
        # Players read untagged HD video as BT.709; FFmpeg alone would take BT.601, and shift its colours.
        untagged_hd = self._first.colorspace == _UNSPECIFIED_COLOURS and self._first.height >= 720
        colours = Colorspace.ITU709 if untagged_hd else None
        frame, number, last_kept = self._first, 0, 0.0
        try:
            while frame is not None and not self._closed:
                time = number * self._interval if frame.time is None else frame.time - self.first_time
                # When behind, catch up by not converting most of the frames that are already too late.
                if time >= self._wanted - 0.1 or time > last_kept + 0.1:
                    converted = reformatter.reformat(frame, width, height, "bgra", colours, threads=1).to_ndarray()
                    pixels = np.ascontiguousarray(np.rot90(converted, self._turns)) if self._turns else converted
                    last_kept = time
                    with self._changed:
                        self._ready.append((number, time, pixels))
                        self._changed.notify()
                        self._changed.wait_for(lambda: self._closed or len(self._ready) < FRAMES_AHEAD)
                frame, number = next(self._frames, None), number + 1
        except Exception as error:  # raised in the drawing thread, so that a clip never freezes unnoticed
            self._error = error
        finally:
            with self._changed:
                self._ended = True
                self._changed.notify()
            self._frames.close()
            self._container.close()
