"""Writes the synthetic clips that the demo and the rig test show."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np

SOUND_RATE = 48_000
_TICK = Fraction(1, 90_000)


def write_video(path: Path, frames: Iterable[tuple[float, Any]], fps: float, sound: Any = None) -> None:
    """Encode an H.264 video.

    `frames` are pairs of a time in seconds and an RGB array. `sound` is mono at `SOUND_RATE`, from −1 to 1.
    """
    with av.open(str(path), "w") as container:
        video = container.add_stream("libx264", Fraction(fps).limit_denominator(1001), {"preset": "veryfast"})
        video.time_base = video.codec_context.time_base = _TICK
        audio = None if sound is None else container.add_stream("aac", SOUND_RATE, layout="mono")
        for number, (time, pixels) in enumerate(frames):
            if not number:
                video.height, video.width = pixels.shape[:2]
            frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
            frame.pts, frame.time_base = round(time / _TICK), _TICK
            for packet in video.encode(frame):
                packet.duration = round(1 / fps / _TICK)
                container.mux(packet)
        for packet in video.encode():
            packet.duration = round(1 / fps / _TICK)
            container.mux(packet)
        if audio:
            track = av.AudioFrame.from_ndarray(np.asarray(sound, np.float32)[None], format="fltp", layout="mono")
            track.rate, track.pts = SOUND_RATE, 0
            container.mux([*audio.encode(track), *audio.encode(None)])
