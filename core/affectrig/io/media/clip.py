"""Opens the video track of a clip for playing."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import av

from affectrig.io.media.colours import colour_table, require_known_colours
from affectrig.io.media.conversion import FrameConverter
from affectrig.io.media.errors import UnsupportedMedia
from affectrig.io.media.filters import TimedFrame, deinterlaced
from affectrig.io.media.orientation import orientation_of
from affectrig.io.media.streams import open_video, picture_track, sound_track, timed_frames

SOUND_PADDING_SECONDS = 0.1
"""Encoders pad a sound track. Only sound that reaches further than this beyond the picture lengthens a clip."""
_ASPECT_TOLERANCE = 0.03
"""Encoders round a frame's sides, so the same picture at another resolution has a slightly different shape."""


def prepare_colours(path: Path) -> None:
    """Make the colour table that this clip will need, if any. That takes seconds, once for each kind of HDR."""
    with open_video(path) as container:
        codec = picture_track(container).codec_context
        colour_table(codec.color_trc, codec.color_primaries)


class Clip:
    """An open clip.

    Attributes
    ----------
    start
        When the clip begins on the file's clock: with its first frame, or with its sound if that is earlier.
    size
        The upright width and height, in square pixels.
    interval
        The usual seconds from one frame to the next.
    """

    def __init__(self, path: Path):
        self._container = open_video(path)
        try:
            self._read_first_frame()
        except Exception:
            self._container.close()
            raise

    def frames(self) -> Iterator[TimedFrame]:
        """Yield each frame, deinterlaced, with its time in seconds since `start`. The frames can be read only once."""
        return deinterlaced(self._since_start())

    def close(self) -> None:
        self._container.close()

    def _read_first_frame(self) -> None:
        stream = picture_track(self._container)
        stream.thread_type = "AUTO"
        decoded = timed_frames(self._container, stream)
        time, first = next(decoded, (None, None))
        if first is None:
            raise ValueError("no frame can be decoded")
        require_known_colours(first)
        self._codec = stream.codec_context
        self._first_aspect = self._coded_aspect(first)
        self.start = time or 0.0
        self._decoded = chain([(self.start, first)], decoded)
        sound = sound_track(self._container)
        if sound is not None and sound.start_time is not None:
            sound_start = float(sound.start_time * sound.time_base)
            if sound_start < self.start - SOUND_PADDING_SECONDS:
                self.start = sound_start
        self.interval = 1 / float(stream.average_rate or 25)
        self.converter = FrameConverter(orientation_of(first))
        width = first.width * float(stream.sample_aspect_ratio or 1)
        self.size = (first.height, width) if self.converter.orientation.swaps_sides else (width, first.height)

    def _since_start(self) -> Iterator[TimedFrame]:
        seconds = 0.0
        for time, frame in self._decoded:
            seconds = seconds + self.interval if time is None else time - self.start
            if frame.key_frame and abs(self._coded_aspect(frame) / self._first_aspect - 1) > _ASPECT_TOLERANCE:
                cause = f"its aspect ratio changes at {seconds:.1f} s, so the rest would be stretched"
                raise UnsupportedMedia(cause, "Export it again from a video editor, at one size.")
            yield seconds, frame

    def _coded_aspect(self, frame: av.VideoFrame) -> float:
        """Return the aspect ratio of the frame just decoded. It includes the pixels' shape, which can change too."""
        return frame.width * float(self._codec.sample_aspect_ratio or 1) / frame.height
