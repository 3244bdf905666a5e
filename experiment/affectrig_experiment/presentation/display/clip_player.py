"""Decodes a clip's frames outside the drawing thread, a little ahead of their time.

Frames are chosen by the clock, so a slow computer drops frames and never falls behind the sound.
"""

import threading
from collections import deque
from pathlib import Path
from typing import Any

from affectrig.io.media.animation import Animation, is_animation
from affectrig.io.media.clip import Clip
from affectrig.io.media.errors import naming_failures
from affectrig_experiment.presentation.display.drawing import RGB

FRAMES_AHEAD = 12


class Video:
    """Plays a clip, or an animated picture whose transparent parts show the `background`."""

    def __init__(self, path: Path, background: RGB = (0, 0, 0)):
        self.path = path
        self.shown = 0
        with naming_failures(path):
            self._source = Animation(path, background) if is_animation(path) else Clip(path)
        self.first_time = self._source.start
        self.size = self._source.size
        self._ready: deque[tuple[int, float, Any]] = deque()
        self._changed = threading.Condition()
        self._current: tuple[int, float, Any] = (-1, 0.0, None)
        self._wanted = 0.0
        self._ended = self._closed = False
        self._error: Exception | None = None
        self._thread: threading.Thread | None = None

    def preload(self, width: int, height: int) -> None:
        """Start decoding at this size, and wait for the first frames."""
        self._thread = threading.Thread(target=self._decode, args=(width, height), daemon=True)
        self._thread.start()
        with self._changed:
            self._changed.wait_for(lambda: self._ended or len(self._ready) >= FRAMES_AHEAD)

    def pixels_at(self, clip_time: float) -> Any:
        """Return the newest frame that is due. This never waits for the decoder."""
        if self._error:
            with naming_failures(self.path):
                raise self._error
        self._wanted = clip_time
        with self._changed:
            before = self._current[0]
            while self._ready and (self._ready[0][1] <= clip_time or self._current[0] < 0):
                self._current = self._ready.popleft()
                self._changed.notify()
        self.shown += self._current[0] != before
        return self._current[2]

    def dropped(self, until: float) -> int:
        """Count the frames before this clip time that never reached the screen."""
        number, time, _ = self._current
        with self._changed:
            waiting = [due for _, due, _ in self._ready]
        undecoded = 0 if self._ended else int(max(until - max([time, *waiting]), 0) / self._source.interval)
        return number + 1 - self.shown + sum(due < until for due in waiting) + undecoded

    def close(self) -> None:
        """Stop decoding, without waiting. The decoding thread closes the file."""
        with self._changed:
            self._closed = True
            self._changed.notify()
        if not self._thread:
            self._source.close()

    def _decode(self, width: int, height: int) -> None:
        last_kept = 0.0
        try:
            for number, (time, frame) in enumerate(self._source.frames()):
                if self._closed:
                    break
                # When behind, catch up by not converting most of the frames that are already too late.
                if time >= self._wanted - 0.1 or time > last_kept + 0.1:
                    pixels = self._source.converter.pixels(frame, width, height)
                    last_kept = time
                    with self._changed:
                        self._ready.append((number, time, pixels))
                        self._changed.notify()
                        self._changed.wait_for(lambda: self._closed or len(self._ready) < FRAMES_AHEAD)
        except Exception as error:  # raised in the drawing thread, so that a clip never freezes unnoticed
            self._error = error
        finally:
            with self._changed:
                self._ended = True
                self._changed.notify()
            self._source.close()
